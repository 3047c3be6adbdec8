import type pg from 'pg';
import {
  nothingCommitted,
  transactionEnded,
  type TransactionTakenError,
} from '../../engine/sending/errors.js';
import { Takeover } from '../../engine/sending/takeover.js';
import type { Begun, CheckedTransaction, Start } from '../../engine/sessions.js';
import { isForeignTransaction } from '../../store/codes.js';
import { COMMIT, ROLLBACK, startStatements } from '../../store/own-transactions.js';
import type { Statement } from '../../store/task-transactions.js';
import { LateStart } from './late-start.js';
import type { PgSession } from './session.js';
import type { Answer, Answers } from './together.js';
import type { AnswerWatch } from './transaction-watch.js';

/** How a transaction ended, from pg's result. PostgreSQL answers the commit of a failed one with `ROLLBACK`. */
export function endingOf(result: Answers | undefined): string | undefined {
  const isEnding = ({ command }: Answer): boolean => command === COMMIT || command === ROLLBACK;
  if (Array.isArray(result)) return result.findLast(isEnding)?.command;
  return result && isEnding(result) ? result.command : undefined;
}

/**
 * A transaction that Waybill starts and ends with statements of its own. Its start shares a round trip with the
 * work's first statement. Its messages and its check share one with the COMMIT, and so can the start of the
 * session's next transaction. A subclass presents it to a library.
 */
export abstract class PgTransaction<Db> implements CheckedTransaction<Db> {
  unfinished = false;
  protected readonly takeover: Takeover;
  /** While set, statements are refused: they would commit on their own, or join another's transaction. */
  protected closed = false;
  private watch: AnswerWatch | undefined;
  private lateStart: LateStart | undefined;
  private readonly closing: Statement[] = [];

  constructor(
    protected readonly session: PgSession<Db>,
    private readonly start: Omit<Start, 'isolation'> & Parameters<typeof startStatements>[0],
  ) {
    this.takeover = new Takeover(start.onTaken);
  }

  get taken(): TransactionTakenError | undefined {
    return this.takeover.error;
  }

  get loss(): Error | undefined {
    return this.session.loss;
  }

  get proof(): string | undefined {
    return this.watch?.sawResetAll ? undefined : this.start.label;
  }

  get mayHaveSavepoint(): boolean {
    return this.watch?.mayHaveSavepoint === true;
  }

  abstract begin(): Promise<Begun<Db>>;

  prepare(): Promise<void> {
    return this.taken ? Promise.reject(this.taken) : Promise.resolve();
  }

  sendWithCommit(statement: Statement): boolean {
    // A write that had waited for a lock would commit after its caller was told of a time-out.
    if (!this.joinsStatements || this.session.held().timesOut) return false;
    this.closing.push(statement);
    return true;
  }

  async commit(check?: Statement, startNext = false): Promise<void> {
    const { closing } = this;
    try {
      if (check?.values && !this.joinsStatements) await this.send(this.client(), [check]);
      else if (check) closing.push(check);
      if (this.taken) throw this.taken;
      closing.push({ sql: COMMIT }, ...(startNext ? startStatements(this.start) : []));
      if (endingOf(await this.end(closing)) !== COMMIT) throw nothingCommitted();
    } catch (error) {
      throw isForeignTransaction(error) ? this.takeover.take('ran COMMIT or ROLLBACK') : error;
    }
    this.unfinished = false;
    this.session.started = startNext;
    return this.committed?.(startNext);
  }

  async rollback(): Promise<void> {
    if (!this.unfinished) return;
    try {
      await this.end([{ sql: ROLLBACK }]);
      this.unfinished = false;
    } catch {
      this.closed = true;
    }
  }

  leave(): void {
    this.lateStart?.withdraw();
    this.closed = true;
  }

  /** Sends Waybill's statements, in one round trip if it can. */
  protected abstract send(client: pg.ClientBase, statements: readonly Statement[]): Promise<Answers>;

  protected committed?(startedNext: boolean): Promise<void> | void;

  /** Told of a start that won't pass through `send`. */
  protected startsLate?(statements: readonly Statement[]): void;

  /** Whether the server has yet to hear of it. */
  protected get isUnstarted(): boolean {
    return this.lateStart?.isPending === true;
  }

  /** The connection, for the work. Throws once the transaction is over, or has been taken. */
  protected client(): pg.ClientBase {
    const refusal = this.taken ?? (this.closed ? transactionEnded() : undefined);
    if (refusal) throw refusal;
    return this.session.held().client;
  }

  protected async connect(): Promise<void> {
    const { session, start } = this;
    if (!session.resume(start.borrower)) await session.open(start.borrower);
    this.unfinished = true;
  }

  /** Starts the transaction, unless the commit before it did or the work's first statement can. */
  protected open(): Promise<void> | void {
    const { session } = this;
    if (session.started) {
      session.started = false;
      return this.watchAnswers();
    }
    const statements = startStatements(this.start);
    if (!this.joinsStatements || this.closed)
      return this.send(this.client(), statements).then(() => this.watchAnswers());
    const connection = session.held();
    this.lateStart = new LateStart(connection, statements, () => {
      if (!this.closed) this.watch = connection.watch(this.takeover);
    });
    this.startsLate?.(statements);
  }

  private watchAnswers(): void {
    this.watch = this.session.held().watch(this.takeover);
  }

  /** Not where the application's own hooks hear of each statement, and may add theirs between them. */
  private get joinsStatements(): boolean {
    return this.session.canBeKept && this.session.held().joinsStatements;
  }

  private end(statements: readonly Statement[]): Promise<Answers> {
    this.watch?.stop();
    this.closed = true;
    const start = this.lateStart?.withdraw();
    return this.send(this.session.held().client, start?.length ? [...start, ...statements] : statements);
  }
}
