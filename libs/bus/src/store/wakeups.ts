import type { Queryable } from './queryable.js';
import { quoteText } from './quoting.js';

export async function sendWakeups(database: Queryable, payloads: readonly string[]): Promise<void> {
  // Unlike a select of `pg_notify`, these need no plan.
  await database.query(payloads.map((payload) => `notify waybill, ${quoteText(payload)}`).join('; '));
}

/** Safe to repeat. */
export async function listenForWakeups(session: Queryable): Promise<void> {
  await session.query('listen waybill');
}
