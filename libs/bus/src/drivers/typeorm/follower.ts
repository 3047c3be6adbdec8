import type pg from 'pg';
import type { AfterQueryEvent, DataSource, EntitySubscriberInterface, QueryRunner } from 'typeorm';
import type { Followed, TransactionListener } from '../../engine/driver.js';
import { ROLLBACK } from '../../store/own-transactions.js';
import type { Queryable } from '../../store/queryable.js';
import { endingOf } from '../postgres/transaction.js';
import { statementsOn } from './borrowed.js';
import { depthOf } from './own-runner.js';

interface Event {
  queryRunner: QueryRunner;
}

/** A query runner's transactions, one after another. */
export class FollowedRunner implements Followed {
  readonly listeners: TransactionListener[] = [];
  readonly statements: Queryable;
  readonly writer: Queryable;
  /** The last `COMMIT` or `ROLLBACK` that PostgreSQL answered. */
  ending: string | undefined;

  constructor(private readonly runner: QueryRunner) {
    this.statements = statementsOn(runner);
    this.writer = runner.manager;
  }

  get depth(): number {
    const { runner } = this;
    return runner.isTransactionActive && !runner.isReleased ? Math.max(1, depthOf(runner)) : 0;
  }

  savepoint<T>(work: () => Promise<T>): Promise<T> {
    return this.runner.manager.transaction(work);
  }

  listen(listener: TransactionListener): void {
    this.listeners.push(listener);
  }
}

/** The subscriber by which Waybill hears of a data source's transactions. All its buses share one. */
export class Follower implements EntitySubscriberInterface {
  private readonly runners = new WeakMap<QueryRunner, FollowedRunner>();

  /** Initialising a data source makes its subscribers afresh, so this is asked each time. */
  static of({ subscribers }: DataSource): Follower {
    const found = subscribers.find((subscriber) => subscriber instanceof Follower);
    if (found) return found;
    const follower = new Follower();
    subscribers.push(follower);
    return follower;
  }

  follow(runner: QueryRunner): FollowedRunner {
    let followed = this.runners.get(runner);
    if (!followed) this.runners.set(runner, (followed = new FollowedRunner(runner)));
    return followed;
  }

  /** For a runner that will have no other transaction. Its entry would keep it until a full garbage collection. */
  forget(runner: QueryRunner): void {
    this.runners.delete(runner);
  }

  afterQuery({ queryRunner, rawResults }: AfterQueryEvent): void {
    const ending = endingOf(rawResults as pg.QueryResult | undefined);
    const followed = ending && this.runners.get(queryRunner);
    if (followed) followed.ending = ending;
  }

  beforeTransactionStart({ queryRunner }: Event): void {
    for (const listener of this.listenersOf(queryRunner)) listener.began();
  }

  beforeTransactionCommit({ queryRunner }: Event): Promise<unknown> | void {
    if (depthOf(queryRunner) > 1) return;
    const writes = this.listenersOf(queryRunner).flatMap((listener) => listener.committing() ?? []);
    if (writes.length > 0) return Promise.all(writes);
  }

  afterTransactionCommit({ queryRunner }: Event): void {
    this.tell(
      queryRunner,
      queryRunner.isTransactionActive || this.runners.get(queryRunner)?.ending !== ROLLBACK,
    );
  }

  afterTransactionRollback({ queryRunner }: Event): void {
    this.tell(queryRunner, false);
  }

  private tell(runner: QueryRunner, kept: boolean): void {
    const depth = runner.isTransactionActive ? depthOf(runner) : 0;
    for (const listener of this.listenersOf(runner)) listener.ended(depth, kept);
  }

  private listenersOf(runner: QueryRunner): readonly TransactionListener[] {
    return this.runners.get(runner)?.listeners ?? [];
  }
}
