import type { Queryable } from '../../store/queryable.js';
import type { Driver, Followed } from '../driver.js';
import type { CheckedTransaction } from '../sessions.js';
import { Buffered, type BufferNeeds } from './buffered.js';
import { CommitWatch } from './commit-watch.js';
import { transactionEnded } from './errors.js';
import { Savepoints } from './savepoints.js';
import { Staged } from './staged.js';
import type { Underway } from './underway.js';

export interface UnderwayNeeds extends BufferNeeds {
  readonly database: Queryable;
}

const REFUSING: Queryable = { query: () => Promise.reject(transactionEnded()) };

/** Knows, for each of a library's transactions, where one bus keeps what is sent in it. */
export class Underways {
  /**
   * By the object that the driver follows it with, or else by its handle. Those that Waybill began leave when they
   * end: a value that leads to its own key stays in a WeakMap until a full garbage collection.
   */
  private readonly buffers = new WeakMap<object, Buffered>();
  /** The handles of those, unless the driver follows them. */
  private readonly ended = new WeakSet<object>();
  private readonly commits: CommitWatch;

  constructor(
    private readonly needs: UnderwayNeeds,
    private readonly driver: Driver,
  ) {
    this.commits = new CommitWatch(needs);
  }

  async begin(transaction: CheckedTransaction): Promise<Buffered> {
    const { db, statements } = await transaction.begin();
    const followed = this.driver.follow?.(db);
    const key = followed ?? (db as object);
    const buffered = followed
      ? this.bufferOf(db, followed)
      : new Buffered(this.needs, db, new Savepoints(statements), transaction);
    if (!followed) this.buffers.set(key, buffered);
    buffered.own = transaction;
    buffered.onFinish = this.forget.bind(this, key, buffered);
    return buffered;
  }

  /** Throws unless `db` is in a transaction. `callers` is the bus's transaction that the calling code is in. */
  of(db: unknown, callers: Underway | undefined): Underway {
    const { driver } = this;
    const followed = driver.follow?.(db);
    const buffered = followed ? this.bufferOf(db, followed) : this.buffers.get(db as object);
    if (buffered) return buffered;
    if (this.ended.has(db as object)) return this.finished(db);
    if (!db || db === driver.db || driver.isTransaction?.(db) === false) {
      throw new Error(
        `bus.using needs a ${driver.name} transaction that is under way, and this is none. Outside one, send through the bus itself`,
      );
    }
    return new Staged(driver, db, this.commits, this.needs.wakeups, callers);
  }

  private bufferOf(db: unknown, followed: Followed): Buffered {
    const buffered = this.buffers.get(followed) ?? new Buffered(this.needs, db, followed);
    this.buffers.set(followed, buffered);
    return buffered;
  }

  private forget(key: object, buffered: Buffered): void {
    if (this.buffers.get(key) !== buffered) return;
    this.buffers.delete(key);
    if (key === buffered.db) this.ended.add(key);
  }

  /** One that refuses everything. */
  private finished(db: unknown): Buffered {
    const buffered = new Buffered(this.needs, db, new Savepoints(REFUSING));
    buffered.finish(false);
    return buffered;
  }
}
