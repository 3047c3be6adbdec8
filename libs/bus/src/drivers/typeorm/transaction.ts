import type pg from 'pg';
import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import type { Begun, Start } from '../../engine/sessions.js';
import type { Statement } from '../../store/task-transactions.js';
import type { PgSession } from '../postgres/session.js';
import { runTogether, textOf } from '../postgres/together.js';
import { PgTransaction } from '../postgres/transaction.js';
import { type FollowedRunner, Follower } from './follower.js';
import { dataSourceOf, depthOf, ownRunner, setDepth } from './own-runner.js';
import { watchRunner } from './takeover.js';

/**
 * The work sees an ordinary transaction, and TypeORM's logger and subscribers hear of it as usual. Its runner is
 * its own, so that what a handler leaves running can't reach the session's next transaction.
 */
export class TypeOrmTransaction extends PgTransaction<EntityManager> {
  private readonly runner: QueryRunner;
  private readonly follower: Follower;
  private readonly followed: FollowedRunner;
  /** Set while one of Waybill's statements asks for the connection, which it gets when the work's don't. */
  private sendingOn: { query: () => Promise<unknown> } | undefined;

  constructor(session: PgSession<EntityManager>, start: Start, dataSource: DataSource) {
    super(session, { ...start, isolation: start.isolation ?? dataSource.options.isolationLevel });
    this.runner = ownRunner(dataSource);
    // eslint-disable-next-line @typescript-eslint/require-await -- A refusal must be a rejection.
    const connect = async (): Promise<unknown> => this.sendingOn ?? this.client();
    this.runner.connect = connect;
    this.follower = Follower.of(dataSource);
    this.followed = this.follower.follow(this.runner);
    watchRunner(this.runner, this.takeover, () => this.unfinished && !this.closed);
  }

  async begin(): Promise<Begun<EntityManager>> {
    const { runner } = this;
    await this.connect();
    setDepth(runner, true, 0);
    // Waybill's own subscriber has nothing to do at the start of a new runner's transaction.
    const isHeard = !this.session.canBeKept;
    if (isHeard) await runner.broadcaster.broadcast('BeforeTransactionStart');
    await this.open();
    setDepth(runner, true, 1);
    if (isHeard) await runner.broadcaster.broadcast('AfterTransactionStart');
    return { db: runner.manager, statements: this.followed.statements };
  }

  override async prepare(): Promise<void> {
    if (this.taken) throw this.taken;
    if (depthOf(this.runner) > 1) throw new Error('The work left a savepoint open, so nothing was committed');
    await this.runner.broadcaster.broadcast('BeforeTransactionCommit');
  }

  override async commit(check?: Statement, startNext = false): Promise<void> {
    await super.commit(check, startNext);
    // A subscriber may use the runner after the commit.
    this.closed = startNext;
    setDepth(this.runner, false, 0);
    await this.runner.broadcaster.broadcast('AfterTransactionCommit');
  }

  override async rollback(): Promise<void> {
    if (!this.unfinished) return;
    const { broadcaster } = this.runner;
    try {
      await broadcaster.broadcast('BeforeTransactionRollback');
      await super.rollback();
      if (this.unfinished) return;
      setDepth(this.runner, false, 0);
      await broadcaster.broadcast('AfterTransactionRollback');
    } catch {
      this.closed = true;
    }
  }

  override leave(): void {
    super.leave();
    void this.runner.release();
    this.follower.forget(this.runner);
  }

  protected override startsLate(statements: readonly Statement[]): void {
    dataSourceOf(this.runner).logger.logQuery(textOf(statements), undefined, this.runner);
  }

  protected async send(client: pg.ClientBase, statements: readonly Statement[]): Promise<string | undefined> {
    this.followed.ending = undefined;
    this.sendingOn = { query: () => runTogether(client, statements) };
    // TypeORM asks for the connection before `query` first waits.
    const answer = this.runner.query(textOf(statements), statements.find(({ values }) => values)?.values);
    this.sendingOn = undefined;
    await answer;
    return this.followed.ending;
  }
}
