import type pg from 'pg';
import type { Begun, Session, Start } from '../../engine/sessions.js';
import type { Statement } from '../../store/task-transactions.js';
import { guardOf } from './on-pool.js';
import { type Holder, PgSession } from './session.js';
import { runWithin } from './statement.js';
import { type Answers, runTogether } from './together.js';
import { PgTransaction } from './transaction.js';

/** Makes a library's transaction from a client on which Waybill has begun one, and will end it. */
export type Adopt<Db> = (client: pg.PoolClient) => Db;

class PoolHolder implements Holder {
  isReleased = false;
  private client: pg.PoolClient | undefined;
  private readonly onError = this.giveBack.bind(this);

  constructor(private readonly pool: pg.Pool) {}

  async connect(): Promise<pg.PoolClient> {
    this.client = await guardOf(this.pool).lend();
    return this.client.on('error', this.onError);
  }

  release(): Promise<void> {
    return Promise.resolve(this.giveBack());
  }

  private giveBack(error?: Error): void {
    if (this.isReleased) return;
    this.isReleased = true;
    this.client?.off('error', this.onError).release(error);
  }
}

function refuseRelease(): never {
  throw new Error("This connection is Waybill's to release, once it has ended the transaction");
}

class AdoptedTransaction<Db> extends PgTransaction<Db> {
  constructor(
    session: PgSession<Db>,
    start: Start,
    private readonly adopt: Adopt<Db>,
  ) {
    super(session, { ...start, marked: true });
  }

  async begin(): Promise<Begun<Db>> {
    await this.connect();
    await this.open();
    return {
      db: this.adopt(this.lend(this.client() as pg.PoolClient)),
      statements: { query: async (sql, values) => runWithin(this.client(), sql, values) },
    };
  }

  protected send(client: pg.ClientBase, statements: readonly Statement[]): Promise<Answers> {
    return runTogether(client, statements);
  }

  /** The work's own view of the client, so that what it leaves running can't reach the next transaction. */
  private lend(client: pg.PoolClient): pg.PoolClient {
    const query = (...parameters: [string, ...unknown[]]): unknown => {
      try {
        this.client();
      } catch (refusal) {
        return refuse(refusal as Error, parameters);
      }
      return client.query(...(parameters as [string]));
    };
    return new Proxy(client, {
      get: (target, name): unknown => {
        if (name === 'query') return query;
        if (name === 'getTransactionStatus' && this.isUnstarted) return () => 'T';
        return name === 'release' ? refuseRelease : Reflect.get(target, name);
      },
    });
  }
}

/** Fails a query in the way that its caller listens for: by callback, by throwing for a cursor, or else by rejecting. */
function refuse(refusal: Error, parameters: unknown[]): Promise<never> | undefined {
  const [first, last] = [parameters[0], parameters.at(-1)];
  if (typeof last === 'function') return void process.nextTick(last, refusal);
  if (typeof first === 'object' && first !== null && 'submit' in first) throw refusal;
  return Promise.reject(refusal);
}

class AdoptedSession<Db> extends PgSession<Db> {
  readonly canBeKept = true;

  constructor(
    pool: pg.Pool,
    private readonly adopt: Adopt<Db>,
  ) {
    super(new PoolHolder(pool));
  }

  transaction(start: Start): AdoptedTransaction<Db> {
    return new AdoptedTransaction(this, start, this.adopt);
  }
}

/** A driver's `sessions`, for a library that can work on a pg client which it didn't take from the pool itself. */
export function sessionsOn<Db>(pool: pg.Pool, adopt: Adopt<Db>): () => Session<Db> {
  return () => new AdoptedSession(pool, adopt);
}
