import type pg from 'pg';
import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import type { Begun, Start } from '../../engine/sessions.js';
import { COMMIT } from '../../store/own-transactions.js';
import type { Statement } from '../../store/task-transactions.js';
import type { PgSession } from '../postgres/session.js';
import { type Answers, runTogether, textOf } from '../postgres/together.js';
import { PgTransaction } from '../postgres/transaction.js';
import { type FollowedRunner, Follower } from './follower.js';
import { dataSourceOf, depthOf, ownRunner, setDepth } from './own-runner.js';
import { watchRunner } from './takeover.js';

function watchesQueries({ logger, logging, maxQueryExecutionTime }: DataSource['options']): boolean {
  return (
    Boolean(logger ?? maxQueryExecutionTime) ||
    (Array.isArray(logging) ? logging.includes('query') : !!logging)
  );
}

const valuesOf = (statements: readonly Statement[]): unknown[] | undefined =>
  statements.find(({ values }) => values)?.values;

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
    const { isHeard } = this;
    if (isHeard) await runner.broadcaster.broadcast('BeforeTransactionStart');
    const opening = this.open();
    if (opening) await opening;
    setDepth(runner, true, 1);
    if (isHeard) await runner.broadcaster.broadcast('AfterTransactionStart');
    return { db: runner.manager, statements: this.followed.statements };
  }

  override prepare(): Promise<void> {
    const { runner } = this;
    if (this.taken) return Promise.reject(this.taken);
    if (depthOf(runner) > 1)
      return Promise.reject(new Error('The work left a savepoint open, so nothing was committed'));
    if (this.isHeard) return runner.broadcaster.broadcast('BeforeTransactionCommit');
    return Promise.resolve(this.follower.beforeTransactionCommit({ queryRunner: runner }) as Promise<void>);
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

  protected override committed(startedNext: boolean): Promise<void> | void {
    const { runner } = this;
    // A subscriber may use the runner after the commit.
    this.closed = startedNext;
    setDepth(runner, false, 0);
    // The last ending that passed through the runner may be a savepoint's rollback.
    this.followed.ending = COMMIT;
    if (this.isHeard) return runner.broadcaster.broadcast('AfterTransactionCommit');
    this.follower.afterTransactionCommit({ queryRunner: runner });
  }

  protected override startsLate(statements: readonly Statement[]): void {
    dataSourceOf(this.runner).logger.logQuery(textOf(statements), undefined, this.runner);
  }

  /** With nobody to hear of a statement, log it or time it, only a failure needs the runner, which wraps the error. */
  protected send(client: pg.ClientBase, statements: readonly Statement[]): Promise<Answers> {
    const { runner } = this;
    const { logger, options } = dataSourceOf(runner);
    const run = (): Promise<Answers> => runTogether(client, statements);
    if (this.isHeard || watchesQueries(options) || runner.isReleased || Object.hasOwn(runner, 'query'))
      return this.sendByRunner(statements, run);
    // The application may have assigned a logger since.
    logger.logQuery(textOf(statements), valuesOf(statements), runner);
    return run().catch((error: Error) => this.sendByRunner(statements, () => Promise.reject(error)));
  }

  /** Whether the application has subscribers of its own. */
  private get isHeard(): boolean {
    return !this.session.canBeKept;
  }

  private async sendByRunner(
    statements: readonly Statement[],
    run: () => Promise<Answers>,
  ): Promise<Answers> {
    let answers: Answers = [];
    this.sendingOn = { query: async () => (answers = await run()) };
    // TypeORM asks for the connection before `query` first waits.
    const sent = this.runner.query(textOf(statements), valuesOf(statements));
    this.sendingOn = undefined;
    await sent;
    return answers;
  }
}
