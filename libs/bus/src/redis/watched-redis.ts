import type { Redis } from 'ioredis';
import { untilTick } from '../support/loop.js';
import type { Outage } from '../support/outage.js';
import { createRedisClient, type RedisAddress } from './client.js';
import { findUnsupported, tryWriting } from './server.js';

const PROBE_EVERY_MS = 1000;
/** While all is well, it skips this many probes between two, for the sake of an idle process. */
const RESTING_PROBES = 2;
const LONGEST_RECONNECT_DELAY_MS = 1000;

/** Answers that a new connection may cure, since the address may lead to another server by now. */
const WRONG_SERVER = /\b(READONLY|MOVED|MASTERDOWN|NOAUTH)\b/;
/** Answers about the server's state. Any other is about one command, and is its caller's business. */
const REFUSING = /\b(OOM|MISCONF|NOREPLICAS|CLUSTERDOWN|LOADING|BUSY|NOPERM)\b/;

export interface WatchedRedisOptions extends RedisAddress {
  /** Starts the keys that this client may write. */
  keyPrefix: string;
  /** Milliseconds that a command may take. */
  answerWithin: number;
  /** Milliseconds of silence after which the connection is replaced. */
  silence: number;
  /** Fails while Redis is away or refuses writes, with what it answered. */
  outage: Outage;
}

/**
 * A connection that keeps to the primary. It tries a write every few seconds, because a server that has been
 * demoted goes on answering reads and taking publications, and a process may send nothing else.
 */
export class WatchedRedis {
  readonly client: Redis;
  private timer: NodeJS.Timeout | undefined;
  private unsupported: Promise<string | undefined> | undefined;
  private refusedLately = false;
  /** ioredis starts its own count again at each connection, though a replica takes every one. */
  private attempts = 0;
  private rested = 0;

  constructor(private readonly options: WatchedRedisOptions) {
    const { outage, answerWithin, silence } = options;
    this.client = createRedisClient(options, {
      commandTimeout: answerWithin,
      socketTimeout: silence,
      connectTimeout: Math.max(silence, 3000),
      retryStrategy: () => Math.min(++this.attempts * 100, LONGEST_RECONNECT_DELAY_MS),
      reconnectOnError: (error) => this.answered(error),
    });
    this.client.on('error', (error) => outage.failed(error));
    this.client.on('reconnecting', () => outage.failed(outage.cause ?? 'the connection was closed'));
    this.client.on('ready', () => {
      this.refusedLately = false;
      // Not every user may ask. The probe then names what such a server answers to a write.
      this.unsupported = findUnsupported(this.client).then(
        (found) => found && `it is ${found.what}. ${found.remedy}`,
        () => undefined,
      );
      void this.probe();
    });
  }

  connect(): void {
    // A failure comes as an `error` event too, and the client keeps trying.
    this.client.connect().catch(() => undefined);
    if (!this.timer) this.wait();
  }

  close(): void {
    clearTimeout(this.timer);
    this.client.disconnect();
  }

  /** Hears every error that Redis answers with, and returns whether to connect again. */
  private answered(error: Error): boolean {
    const wrongServer = WRONG_SERVER.test(error.message);
    if (wrongServer || REFUSING.test(error.message)) {
      this.refusedLately = true;
      this.options.outage.failed(error);
    }
    return wrongServer;
  }

  private wait(): void {
    this.timer = setTimeout(() => this.tick(), untilTick(PROBE_EVERY_MS, performance.now())).unref();
  }

  private tick(): void {
    this.wait();
    const isWell = this.options.outage.cause === undefined;
    this.rested = isWell && this.rested < RESTING_PROBES ? this.rested + 1 : 0;
    if (this.rested === 0) void this.probe();
  }

  private async probe(): Promise<void> {
    const { outage, keyPrefix } = this.options;
    const unsupported = await this.unsupported;
    if (this.client.status !== 'ready') return;
    if (unsupported) return outage.failed(unsupported);
    try {
      await tryWriting(this.client, `${keyPrefix}:probe`);
    } catch {
      // `answered` or the connection's own events have the cause.
      return;
    }
    this.attempts = 0;
    // Redis may refuse other commands than the probe's, so an outage ends only after an interval with no refusal.
    if (!this.refusedLately) outage.recovered();
    this.refusedLately = false;
  }
}
