import type pg from 'pg';
import { type Borrower, borrowers } from '../../engine/borrower.js';
import { transactionEnded } from '../../engine/sending/errors.js';
import type { CheckedTransaction, Session, Start } from '../../engine/sessions.js';
import { ROLLBACK } from '../../store/own-transactions.js';
import { Connection } from './connection.js';

/** Takes one connection from the application's pool, and gives it back by itself if it breaks. */
export interface Holder {
  readonly isReleased: boolean;
  connect(): Promise<pg.ClientBase>;
  release(): Promise<void>;
}

/** A pg connection on which Waybill begins and ends transactions with statements of its own. */
export abstract class PgSession<Db> implements Session<Db> {
  started = false;
  private connection: Connection | undefined;
  private closed = false;

  constructor(private readonly holder: Holder) {}

  abstract readonly canBeKept: boolean;

  abstract transaction(start: Start): CheckedTransaction<Db>;

  get loss(): Error | undefined {
    return this.connection?.loss;
  }

  /** False unless it has a connection from the transaction before. */
  resume(borrower: Borrower | undefined): boolean {
    if (!this.connection) return false;
    this.held().borrower = borrower;
    return true;
  }

  /** Waits for a connection. */
  async open(borrower: Borrower | undefined): Promise<void> {
    const connect = (): Promise<pg.ClientBase> => this.holder.connect();
    const isCaller = !borrower || borrower === borrowers.getStore();
    const client = await (isCaller ? connect() : borrowers.run(borrower, connect));
    if (this.closed) await this.holder.release();
    else this.connection = Connection.of(client);
    this.held().isInSession = true;
  }

  /** Throws once the connection is back in the pool, where it may be another's. */
  held(): Connection {
    if (this.connection && !this.holder.isReleased) return this.connection;
    throw this.loss ?? transactionEnded();
  }

  async release(): Promise<void> {
    try {
      if (this.started) await this.held().client.query(ROLLBACK);
      await this.holder.release();
    } catch {
      await this.close();
    }
  }

  close(): Promise<boolean> {
    this.closed = true;
    if (this.connection && !this.holder.isReleased) {
      this.connection.close();
      void this.holder.release();
    }
    return Promise.resolve(false);
  }
}
