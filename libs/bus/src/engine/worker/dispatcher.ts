import type { Handler } from '../handlers/handler.js';
import type { Check } from '../../support/health.js';
import type { Registry } from '../handlers/registry.js';
import type { Settings } from '../settings.js';
import { isSuperseded } from '../../store/codes.js';
import type { OpenDatabase, OwnDatabase, WakeupChannel } from '../database.js';
import type { Errand } from '../intake/own-worker.js';
import { gather } from '../../support/gather.js';
import { Loop } from '../../support/loop.js';
import { Interruption } from './attempt.js';
import { Claim, needsNoClaimAfter, retireAndClaim } from './claim.js';
import { CLAIMING } from './claim-numbers.js';
import { claimInterval } from './claim-policy.js';
import { Executor, type ExecutorNeeds } from './executor.js';
import { Hands } from './hands.js';
import type { Heartbeat } from './heartbeat.js';
import { Isolation } from './isolation.js';
import { queueLimits } from './limits.js';
import { poolShareOf } from './pool-share.js';
import { Queue } from './queue.js';
import { isRationed } from '../../store/rations.js';
import { type Claimed, reconcile } from '../../store/claims.js';
import type { LeasedRow } from '../../store/tasks.js';
import { Stalls } from './stalls.js';
import { Suspects } from './suspects.js';
import { Task } from './task.js';

/** Longer than the limit on a statement, so that a round which takes this long is stuck. */
const CLAIM_PATIENCE_MS = 30_000;
/** Work that hasn't moved for a lease is reported, but no later than this. */
const STALL_PATIENCE_MS = 15_000;

interface Exchanged {
  /** Whether another claim should follow. */
  more: boolean;
  /** The tasks that count towards a pause before it. */
  found: number;
}

export type DispatcherNeeds = ExecutorNeeds & {
  readonly settings: Pick<Settings, 'database' | 'queues' | 'lease' | 'pollInterval'>;
  readonly registry: Pick<Registry, 'handler'>;
  readonly wakeups: Pick<WakeupChannel, 'announce'>;
  readonly openDatabase: OpenDatabase;
};

/**
 * The one loop that takes and returns this process's tasks. With no other claim in flight, it can tell the
 * database exactly which tasks it has.
 */
export class Dispatcher {
  private readonly hands: Hands;
  private readonly queues: Queue[];
  private readonly isolation: Isolation;
  private readonly suspects: Suspects;
  private readonly stalls: Stalls;
  private readonly database: OwnDatabase;
  private readonly loop: Loop;
  /** Called once the database knows that nothing is held but what is running. */
  private onHandsClear: (() => void) | undefined;
  private reconciledAt = -Infinity;
  /** The database knows that it holds nothing, and has said of no suspect. An idle round is then one statement. */
  private isIdle = false;
  private claiming = true;
  /** While it holds, a task's end starts no claim: new work brings a wake-up, and retiring can wait. */
  private caughtUp = false;
  private isInRound = false;
  /** The end of the claim that the intake is making. Until then, the worker can't say which tasks it has. */
  private lent: Promise<void> | undefined;

  constructor(
    private readonly needs: DispatcherNeeds,
    private readonly heartbeat: Heartbeat,
    handlers: readonly Handler[],
  ) {
    const { settings, logger } = needs;
    this.hands = new Hands(settings.pollInterval, () => this.wake());
    const executor = new Executor(needs, this.hands);
    const onRoom = (): void => {
      if (!this.caughtUp || this.suspects.remain) this.wake();
    };
    const onStranded = (tasks: readonly Task[]): void => {
      this.hands.drop(tasks);
      this.reconcileNow();
    };
    const hooks = { run: executor.run.bind(executor), onRoom, onStranded };
    const limits = queueLimits(settings.queues, handlers, poolShareOf(settings.database).size);
    this.queues = limits.map((queue) => new Queue(queue, hooks));
    this.isolation = new Isolation(this.queues, {
      clearHands: () => this.clearHands(),
      onFree: () => this.wake(),
    });
    this.database = needs.openDatabase('claims', 2);
    this.suspects = new Suspects(this.database, this.queues, this.isolation);
    this.stalls = new Stalls(settings.database, this.queues, Math.min(settings.lease, STALL_PATIENCE_MS));
    const interval = claimInterval(settings.pollInterval, handlers);
    this.loop = new Loop({ name: 'Claiming tasks', logger, interval, round: () => this.round() });
  }

  start(): void {
    this.loop.start();
  }

  wake(): void {
    this.loop.wake();
  }

  errand(): Errand | undefined {
    const worker = this.heartbeat.id;
    if (worker === undefined || !this.claiming || !this.caughtUp || this.isInRound || this.lent)
      return undefined;
    const claim = new Claim(this.queues, true);
    let ended = (): void => undefined;
    this.lent = new Promise((resolve) => (ended = resolve));
    const end = (answer: Claimed | undefined): boolean => {
      this.lent = undefined;
      ended();
      if (!answer || this.accept(claim, answer, worker)) {
        this.isIdle = false;
        this.wake();
      }
      return claim.hadRoom && this.claiming;
    };
    return { worker, room: claim.room, end };
  }

  check(): Check {
    if (!this.claiming) return { status: 'unhealthy', detail: 'it has stopped taking tasks' };
    const check = this.loop.check('unhealthy', this.needs.settings.pollInterval + CLAIM_PATIENCE_MS);
    const { causes } = this.stalls;
    return check.detail || causes.length === 0 ? check : { status: 'degraded', detail: causes.join('; ') };
  }

  interruptAll(why: Interruption['why']): void {
    this.dropLines(Infinity);
    const reason = new Interruption(why);
    for (const task of this.hands.tasks) task.interrupt(reason);
  }

  /** Resolves when every task that has started has ended. Finished ones go on being retired meanwhile. */
  async stopClaiming(): Promise<void> {
    this.claiming = false;
    this.dropLines(Infinity);
    for (const task of this.hands.tasks) task.isDraining = true;
    this.reconcileNow();
    await this.isolation.running;
    await Promise.all(this.queues.flatMap((queue) => [...queue.running.keys()]));
  }

  /** Retires what has finished, and hands back everything else with no attempt charged. */
  async stop(): Promise<void> {
    await Promise.all([this.loop.stop(), this.lent]);
    const worker = this.heartbeat.id;
    if (worker === undefined) return;
    await this.exchange(worker);
    await reconcile(this.database, worker, []);
    this.needs.wakeups.announce('tasks');
  }

  private reconcileNow(): void {
    this.reconciledAt = -Infinity;
    this.wake();
  }

  private clearHands(): Promise<void> {
    this.dropLines(Infinity);
    return new Promise((resolve) => {
      this.onHandsClear = resolve;
      this.wake();
    });
  }

  private async round(): Promise<boolean> {
    const worker = this.heartbeat.id;
    if (worker === undefined) return false;
    const { more, found } = await this.takeTurn(worker);
    await gather(found);
    return more;
  }

  private async takeTurn(worker: number): Promise<Exchanged> {
    this.isInRound = true;
    try {
      const { onHandsClear } = this;
      this.onHandsClear = undefined;
      if (onHandsClear) await this.lent;
      const due = performance.now() - this.reconciledAt >= this.needs.settings.pollInterval;
      const looks = due && !this.isIdle && !this.lent;
      if (looks || onHandsClear) await this.reconcile(worker);
      const askedAt = performance.now();
      if ((looks || this.suspects.remain) && this.claiming)
        await this.suspects.claim(worker, (rows) => this.take(rows, worker, askedAt));
      if (looks) this.isIdle = this.hands.isEmpty;
      const exchanged = await this.exchange(worker);
      if (exchanged.more) this.isIdle = false;
      onHandsClear?.();
      if (due) await this.stalls.look(this.database);
      return exchanged;
    } catch (error) {
      // A claim whose answer was lost may have leased tasks.
      this.isIdle = false;
      if (!isSuperseded(error)) throw error;
      this.heartbeat.lose(worker);
      return { more: false, found: 0 };
    } finally {
      this.isInRound = false;
    }
  }

  private async exchange(worker: number): Promise<Exchanged> {
    const report = this.hands.report();
    const claim = new Claim(this.queues, this.claiming);
    const answer = await retireAndClaim(this.database, worker, {
      ...report,
      ...claim.room,
      suspects: this.isIdle,
    });
    this.hands.retired(report.finished);
    const more = this.accept(claim, answer, worker);
    // A key's next task waits for the next claim, and fairness or a limit lets only a few through in each.
    const mayWait = claim.tasks.every(({ row, handler }) => row.key === null && !isRationed(handler));
    return { more, found: mayWait ? claim.tasks.length : 0 };
  }

  /** Returns whether another claim should follow at once. */
  private accept(claim: Claim, { rows, more }: Claimed, worker: number): boolean {
    const again = claim.deliver(this.take(rows, worker, claim.askedAt));
    this.caughtUp = claim.hadRoom && [...this.hands.tasks].every(needsNoClaimAfter);
    return more || again;
  }

  /** Rows that arrive after the lease was lost or the drain began are left for the database to take back. */
  private take(rows: LeasedRow[], worker: number, askedAt: number): Task[] {
    if (rows.length > 0) this.isIdle = false;
    if (!this.claiming || worker !== this.heartbeat.id) return [];
    return rows.flatMap((row) => {
      const handler = this.needs.registry.handler(row.handler);
      if (!handler) return [];
      const task = new Task(row, handler, worker, askedAt);
      this.hands.tasks.add(task);
      return [task];
    });
  }

  private async reconcile(worker: number): Promise<void> {
    this.reconciledAt = performance.now();
    this.dropLines(this.reconciledAt - CLAIMING.linePatienceMs);
    const cancelled = new Set(await reconcile(this.database, worker, this.hands.leases));
    for (const task of this.hands.tasks)
      if (cancelled.has(task.row.id)) task.interrupt(new Interruption('cancelled'));
  }

  private dropLines(claimedBefore: number): void {
    for (const queue of this.queues) this.hands.drop(queue.dropLine(claimedBefore));
  }
}
