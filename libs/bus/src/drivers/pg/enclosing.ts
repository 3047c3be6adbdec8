import type pg from 'pg';
import { Enclosing, type HeldState } from '../../engine/sending/enclosing.js';
import { Connection } from '../postgres/connection.js';

const known = new WeakMap<pg.Pool, Enclosing<pg.PoolClient>>();

/** With pg, every transaction is begun by hand on a client from `pool.connect()`, so whoever takes one is marked. */
export function enclosingOn(pool: pg.Pool): Enclosing<pg.PoolClient> {
  const found = known.get(pool);
  if (found) return found;
  const enclosing = new Enclosing<pg.PoolClient>();
  known.set(pool, enclosing);
  const connect = pool.connect.bind(pool);

  async function lend(): Promise<pg.PoolClient> {
    let state = (): HeldState => 'idle';
    enclosing.notice(() => state());
    const client = await connect().catch((error: unknown) => {
      state = () => 'over';
      throw error;
    });
    const connection = Connection.of(client);
    const release = client.release.bind(client);
    state = () => (connection.isInTransaction ? 'open' : 'idle');
    const giveBack: typeof release = (error) => {
      state = () => 'over';
      release(error);
    };
    client.release = giveBack;
    return client;
  }

  // `pool.query` borrows with a callback, and never for a transaction.
  pool.connect = ((callback?: Parameters<typeof connect>[0]) =>
    callback ? connect(callback) : lend()) as pg.Pool['connect'];
  return enclosing;
}
