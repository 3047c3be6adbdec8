import type { Queryable } from './queryable.js';
import type { Meta } from './meta.js';
import { type Answer, type Claimed, type Room, toClaimed, wantsJson } from './claims.js';

/** A message from outside the service, as the SQL type `waybill.incoming` has it. */
export interface Incoming {
  id: string;
  source: string;
  key?: string;
  correlation_id?: string;
  causation_id?: string;
  meta?: Meta;
  sent_at?: Date;
  exchange?: string;
  routing_key?: string;
  name?: string;
  subscriber?: string;
  direct?: boolean;
  /** Whether it is accepted if an exchange-to-exchange binding forwarded it. */
  forwardable?: boolean;
  /** Whether it has a CC header. It is then never taken for forwarded. */
  copied?: boolean;
  /** Why the broker gave up on it. It is then a dead letter that can be retried. */
  given_up?: string;
  /** Why it is a dead letter from the start. */
  fault?: string;
  body: Buffer;
}

export interface Stored {
  /** The message's place in the batch, from 1. */
  n: number;
  id: string;
  name: string;
  fault: string | null;
}

/** Bodies go as one binary parameter: as JSON or an array they would be encoded, at twice the size. */
function parametersOf(messages: readonly Incoming[]): [string, Buffer] {
  let end = 0;
  const described = messages.map((message) => {
    const { length } = message.body;
    end += length;
    return { ...message, body: undefined, body_at: end - length, body_length: length };
  });
  return [JSON.stringify(described), Buffer.concat(messages.map(({ body }) => body))];
}

/** Returns the dead letters. */
export function receive(database: Queryable, messages: readonly Incoming[]): Promise<Stored[]> {
  return database.query(
    'select n::integer, id::text, name, fault from waybill.receive($1, $2)',
    parametersOf(messages),
  );
}

/**
 * `receive`, with the tasks leased to a worker if all can start. If they can't, it `claims` in the same commit, or
 * else answers `more`.
 */
export async function receiveAndLease(
  database: Queryable,
  messages: readonly Incoming[],
  { worker, room, claims }: { worker: number; room: Room; claims: boolean },
): Promise<{ dead: Stored[]; claimed: Claimed }> {
  const rows = await database.query<(Answer[number] & { dead: Stored | null })[]>(
    'select dead, (task).* from waybill.receive_and_lease($1, $2, $3, $4, $5, $6)',
    [...parametersOf(messages), worker, JSON.stringify(room.slots), wantsJson(room.wants), claims],
  );
  return {
    dead: rows.flatMap(({ dead }) => dead ?? []),
    claimed: toClaimed(rows.filter(({ dead }) => !dead)),
  };
}

/** Rejects as `receive` would, and stores nothing. With no messages, it rejects where nothing can be written. */
export async function tryReceive(database: Queryable, messages: readonly Incoming[]): Promise<void> {
  await database.query('select waybill.try_receive($1, $2)', parametersOf(messages));
}

/** Returns every message that wasn't a duplicate. */
export function ingest(
  transaction: Queryable,
  job: string,
  messages: readonly Incoming[],
): Promise<Stored[]> {
  return transaction.query('select n::integer, id::text, name, fault from waybill.ingest($1, $2, $3)', [
    job,
    ...parametersOf(messages),
  ]);
}

/** Every probe of the intake's queue is this one message, which no subscriber handles. */
export const PROBE = { id: 'waybill-probe', source: 'waybill' };

/**
 * Has `receive` drop probes as duplicates, whichever release calls it. No mark is pruned within an hour. It is
 * seldom renewed, since the first release takes a later mark for a sign that messages are being stored.
 */
export async function markProbe(database: Queryable): Promise<void> {
  await database.query(
    `insert into waybill.mark as m (message_id, subscriber, source) values ($1, '', $2)
     on conflict (message_id, subscriber, source) do update set at = excluded.at
     where m.at < excluded.at - interval '30 minutes'`,
    [PROBE.id, PROBE.source],
  );
}

/** Changes whenever any replica stores a message from the broker. */
export async function batchesStored(database: Queryable): Promise<string | null> {
  const [row] = await database.query<{ batches: string | null }[]>(
    "select last_value::text as batches from pg_sequences where schemaname = 'waybill' and sequencename = 'received'",
  );
  return row?.batches ?? null;
}
