import type pg from 'pg';
import { describeError, toError } from '../../support/errors.js';
import { borrowers } from '../../engine/borrower.js';
import type { Pool } from '../../engine/driver.js';
import { isRefusal } from '../../store/codes.js';
import { undoReadOnly } from '../../store/connections.js';
import type { Queryable } from '../../store/queryable.js';
import { Connection } from './connection.js';
import { DatabaseUnavailableError, READ_ONLY } from '../../store/faults.js';
import { rowsOn } from './rows.js';
import type { Server } from './server.js';
import { runAlone } from './statement.js';

type Release = pg.PoolClient['release'];
type Callback = (error: Error | undefined, client?: pg.PoolClient, release?: Release) => void;

/**
 * Stands between a pool and everyone who borrows from it. It doesn't lend a connection that a failover has left
 * behind, ends one that goes silent, and tells the borrower when the database was at fault.
 */
export class PoolGuard implements Pool {
  lendings = 0;
  readonly statements: Queryable = {
    query: (sql, values) =>
      this.withClient(
        (client) => runAlone(client, sql, values),
        (error) => !isRefusal(error),
      ),
  };
  /** When each wait for a connection began, oldest first. */
  private readonly waits = new Set<{ since: number }>();
  private readonly take: () => Promise<pg.PoolClient>;

  constructor(
    readonly pool: pg.Pool,
    readonly server: Server,
  ) {
    this.take = pool.connect.bind(pool);
    pool.on('connect', (client) => (Connection.of(client).openedAt = performance.now()));
    pool.connect = ((callback?: Callback) =>
      callback
        ? void this.lend().then(
            (client) => callback(undefined, client, client.release.bind(client)),
            callback,
          )
        : this.lend()) as pg.Pool['connect'];
  }

  get size(): number {
    return this.pool.options.max;
  }

  get waiting(): number {
    return this.pool.waitingCount;
  }

  get longestWaitMs(): number {
    const [oldest] = this.waits;
    return oldest ? performance.now() - oldest.since : 0;
  }

  /** @param spoils whether an error leaves the connection unfit to be lent again */
  async withClient<T>(
    work: (client: pg.PoolClient) => Promise<T>,
    spoils: (error: unknown) => boolean = () => true,
  ): Promise<T> {
    const client = await this.lend();
    try {
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      // Closing rolls back, and works on a connection that no longer answers.
      client.release(spoils(error) ? toError(error) : undefined);
      throw error;
    }
  }

  /** For Waybill's own use, past whatever has since wrapped the pool's `connect`. */
  async lend(): Promise<pg.PoolClient> {
    const borrower = borrowers.getStore();
    const served = borrower?.waiting();
    const wait = { since: performance.now() };
    this.waits.add(wait);
    try {
      for (;;) {
        const client = await this.take();
        const connection = Connection.of(client);
        const release = client.release.bind(client);
        client.release = this.takeBack.bind(this, connection, release);
        this.server.silence.add(connection);
        if (this.isFit(connection) || (await this.vet(client, connection, wait.since))) {
          connection.borrower = borrower;
          borrower?.holds?.(connection);
          this.lendings += 1;
          return client;
        }
      }
    } catch (cause) {
      const message = `No connection to the database could be had: ${describeError(cause)}`;
      borrower?.suffered(new DatabaseUnavailableError(message, { cause }));
      throw cause;
    } finally {
      this.waits.delete(wait);
      served?.();
    }
  }

  private isFit(connection: Connection): boolean {
    return !this.server.isDue(connection) && !this.server.isRetired(connection);
  }

  /** Drops a connection that is unfit. One that was opened for this very wait is as good as any will be. */
  private async vet(client: pg.PoolClient, connection: Connection, since: number): Promise<boolean> {
    const { server } = this;
    const isNew = connection.facts === undefined && connection.openedAt >= since;
    try {
      if (isNew || (server.isDue(connection) && !server.isRetired(connection)))
        await server.check(connection);
    } catch (error) {
      client.release(toError(error));
      if (isNew) throw error;
      server.retireAll();
      return false;
    }
    if (isNew || !server.isRetired(connection)) return true;
    client.release(true);
    return false;
  }

  private takeBack(connection: Connection, release: Release, error?: Error | boolean): void {
    const { borrower, refusedWrite } = connection;
    connection.comeBack();
    borrower?.holds?.(undefined);
    const giveBack = (drop: boolean): void => {
      const dropped = drop || Boolean(error);
      this.server.silence.remove(connection);
      release(typeof error === 'object' ? error : dropped || undefined);
      // The pool lets the next borrower in only once the socket has closed.
      if (dropped) connection.destroy();
    };
    if (!refusedWrite || connection.loss) return giveBack(this.server.isRetired(connection));
    const verdict = this.explainRefusal(connection);
    borrower?.suffered(verdict);
    void verdict.then(() => giveBack(true));
  }

  /** Undefined when the server takes writes, and so the transaction or session was read-only by its own choice. */
  private async explainRefusal(connection: Connection): Promise<Error | undefined> {
    try {
      await undoReadOnly(rowsOn(connection.client));
      const { readOnly } = await this.server.check(connection);
      return readOnly ? new DatabaseUnavailableError(READ_ONLY) : undefined;
    } catch (cause) {
      return connection.loss ?? new DatabaseUnavailableError(describeError(cause), { cause });
    }
  }
}
