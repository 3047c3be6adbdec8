import { type Patience, patienceOf } from '../broker/patience.js';
import type { Check } from '../../support/health.js';
import type { Part } from '../part.js';
import { isDataError } from '../../store/codes.js';
import { KeyStreak } from '../../support/gather.js';
import { Loop } from '../../support/loop.js';
import { untilAborted } from '../../support/waiting.js';
import { type Incoming, type Stored, tryReceive } from '../../store/receiving.js';
import { type OwnWorker, receiveFor } from './own-worker.js';
import { type Listeners, reportDead, storeInOrder } from './store.js';
import type { Queryable } from '../../store/queryable.js';
import type { Broker } from '../broker/broker.js';
import type { Registry } from '../handlers/registry.js';
import type { Settings } from '../settings.js';
import type { Inlet, Subscription } from './inlet.js';
import type { OpenDatabase } from '../database.js';

const ROUND_PATIENCE_MS = 25_000;

export interface IntakeNeeds extends Listeners {
  settings: Pick<Settings, 'roles' | 'lease' | 'pollInterval' | 'logger'>;
  /** Read at the start, and no sooner. */
  registry: Pick<Registry, 'handlers'>;
  openDatabase: OpenDatabase;
  worker: OwnWorker;
}

/**
 * Turns RabbitMQ's deliveries into tasks, one batch at a time, and acknowledges them once they are committed.
 *
 * Each time a message is handed back counts against a delivery limit that an operator may have set. So a replica
 * consumes only while it can write, which the others see by its share in the queue of given-up messages. One that
 * fails to store holds what it has, unless there is such another.
 */
export class Intake implements Part {
  private readonly database: Queryable;
  private readonly loop: Loop;
  private readonly patience: Patience;
  /** Undefined in a process that takes nothing in. */
  private inlet: Inlet | undefined;
  /** The batch being stored. It outlives its subscription, as the test of whether this replica may consume again. */
  private unstored: Incoming[] = [];
  private readonly streak = new KeyStreak();
  private writableAt = 0;
  private failingSince: number | undefined;

  constructor(
    private readonly needs: IntakeNeeds,
    private readonly broker: Pick<Broker, 'inlet'> | undefined,
  ) {
    const { settings } = needs;
    this.patience = patienceOf(settings);
    this.database = needs.openDatabase('intake', 1, this.patience.statementMs);
    this.loop = new Loop({
      name: 'The intake',
      logger: settings.logger,
      interval: settings.pollInterval,
      round: (stopping) => this.round(stopping),
    });
  }

  start(): void {
    const { settings, registry } = this.needs;
    const subscribes = registry.handlers.some(({ contract }) => contract.kind === 'event');
    if (!this.broker || !settings.roles.includes('worker') || !subscribes) return;
    const wake = (): void => this.loop.wake();
    const isFailing = (): boolean => this.failingSince !== undefined;
    this.inlet = this.broker.inlet({ database: this.database, isFailing, onChange: wake });
    this.inlet.start(wake);
    this.loop.start();
    this.inlet.watch.start();
  }

  async drain(): Promise<void> {
    await Promise.all([this.loop.stop(), this.inlet?.watch.stop()]);
    await this.inlet?.subscription?.close();
  }

  async close(): Promise<void> {
    await this.inlet?.close();
  }

  checks(): Record<string, Check> {
    const { inlet } = this;
    if (!inlet) return {};
    const rounds = this.loop.check('degraded', this.needs.settings.pollInterval + ROUND_PATIENCE_MS);
    const idle = inlet.subscription?.closed === false ? undefined : 'not consuming';
    const detail = inlet.problem ?? rounds.detail ?? inlet.watch.problem ?? idle;
    return { intake: detail === undefined ? rounds : { status: 'degraded', detail } };
  }

  private async round(stopping: AbortSignal): Promise<boolean> {
    const { inlet } = this;
    if (!inlet || inlet.problem) return false;
    const { subscription } = inlet;
    if (subscription?.closed !== false) {
      await untilAborted(this.subscribe(inlet, stopping), stopping);
      return false;
    }
    try {
      const stored = await this.storeBatch(inlet, subscription);
      if (!stored && Date.now() - this.writableAt >= this.patience.checkMs)
        await untilAborted(this.checkWritable(), stopping);
      return stored;
    } catch (error) {
      this.failingSince ??= Date.now();
      if (await this.shouldStepDown(inlet, subscription, Date.now() - this.failingSince))
        await subscription.close();
      throw error;
    }
  }

  private async subscribe(inlet: Inlet, stopping: AbortSignal): Promise<void> {
    await this.checkWritable();
    await inlet.subscribe(stopping);
  }

  private async storeBatch(inlet: Inlet, subscription: Subscription): Promise<boolean> {
    // A batch is read once, so that a message with no id keeps the one that it was given.
    if (this.unstored.length === 0) this.unstored = subscription.nextBatch();
    const { length } = this.unstored;
    if (length === 0) return false;
    const lastKey = this.unstored.at(-1)?.key;
    reportDead(this.needs, await storeInOrder(this.unstored, (batch) => this.store(batch)));
    this.writable();
    inlet.watch.moved();
    subscription.acknowledgeOldest(length);
    await this.streak.gather(length, lastKey);
    return true;
  }

  private async store(batch: readonly Incoming[]): Promise<Stored[]> {
    const { dead, tookAll } = await receiveFor(this.needs.worker, this.database, batch);
    if (!tookAll) this.needs.wakeups.announce('tasks');
    return dead;
  }

  private async checkWritable(): Promise<void> {
    await tryReceive(this.database, this.unstored).catch((error: unknown) => {
      if (!isDataError(error)) throw error;
    });
    this.writable();
  }

  private writable(): void {
    this.unstored = [];
    this.writableAt = Date.now();
    this.failingSince = undefined;
  }

  private async shouldStepDown(
    inlet: Inlet,
    subscription: Subscription,
    failingMs: number,
  ): Promise<boolean> {
    if (!subscription.holding) return true;
    // Until then, the others may not have found that they can't write either.
    if (failingMs < 2 * this.patience.checkMs) return false;
    // It can't hear an answer, and RabbitMQ soon ends a connection that isn't read.
    if (subscription.full) return true;
    const deadline = AbortSignal.timeout(this.patience.answerMs);
    return untilAborted(inlet.isAnotherAble(), deadline).catch(() => false);
  }
}
