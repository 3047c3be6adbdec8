import type { TransactionWatch } from '../../engine/borrower.js';
import type { Takeover } from '../../engine/sending/takeover.js';

/** PostgreSQL answers `ROLLBACK AND CHAIN` exactly as it does a rollback to a savepoint. */
const CHAINED = /\band\s+chain\b/i;

/** What a watch needs of a connection. */
export interface Answering {
  /** Told each command's tag, and `undefined` whenever the session is found outside any transaction. */
  onAnswer: ((tag: string | undefined) => void) | undefined;
  /** The text of the statement that is being answered. */
  readonly statement: string | undefined;
  /** False with pg-native, which passes no answer on. */
  readonly isHeard: boolean;
}

/** Notices, from PostgreSQL's answers, when work ends the transaction that it was given. */
export class AnswerWatch implements TransactionWatch {
  /** No setting survives that to prove the transaction by, and so this watch alone vouches for it. */
  sawResetAll = false;
  mayHaveSavepoint: boolean;
  private sawRollback = false;
  private readonly onAnswer = this.hear.bind(this);

  constructor(
    private readonly connection: Answering,
    private readonly takeover: Takeover,
  ) {
    this.mayHaveSavepoint = !connection.isHeard;
    connection.onAnswer = this.onAnswer;
  }

  stop(): void {
    if (this.connection.onAnswer === this.onAnswer) this.connection.onAnswer = undefined;
  }

  private hear(tag: string | undefined): void {
    const { takeover, connection } = this;
    if (tag === 'COMMIT' || tag === 'PREPARE TRANSACTION') takeover.take(`ran ${tag}`, tag === 'COMMIT');
    const begins = tag === 'BEGIN' || tag === 'START TRANSACTION';
    const chains = tag === 'ROLLBACK' && CHAINED.test(connection.statement ?? '');
    if (tag === undefined || chains || (begins && this.sawRollback)) takeover.take('ran ROLLBACK');
    this.sawResetAll ||= tag === 'RESET' && /\ball\b/i.test(connection.statement ?? '');
    this.sawRollback ||= tag === 'ROLLBACK';
    this.mayHaveSavepoint ||= tag === 'SAVEPOINT';
  }
}
