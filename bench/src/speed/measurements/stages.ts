// Where an event's latency goes in Waybill, from the times that its own tables keep.
import { withClient } from '@waybill/servers';
import { median } from '../../statistics.js';
import type { Env } from '../contenders/contender.js';
import type { Figures } from '../job.js';

/** Milliseconds since 1970, so that they compare with the database's. */
export interface Journey {
  n: number;
  began: number;
  handled: number;
}

/** By item: when the statement began that first stored it in this database. */
async function readStored(url: string, table: 'sent' | 'history'): Promise<Map<number, number>> {
  const sql = `select (convert_from(body, 'utf8')::json ->> 'n')::integer as n,
    date_part('epoch', created_at) * 1000 as at from waybill.${table}`;
  const { rows } = await withClient(url, (client) => client.query<{ n: number; at: number }>(sql));
  return new Map(rows.map(({ n, at }) => [n, at]));
}

/** The medians of three stages that follow each other. Read them once the workers have stopped. */
export async function readStages({ databases }: Env, journeys: Journey[]): Promise<Figures> {
  const sent = await readStored(databases.sender, 'sent');
  const received = await readStored(databases.receiver, 'history');
  const times = journeys.flatMap(({ n, ...ends }) => {
    const [outbox, intake] = [sent.get(n), received.get(n)];
    return outbox && intake ? [{ ...ends, outbox, intake }] : [];
  });
  return {
    'until the outbox, p50': median(times.map(({ began, outbox }) => outbox - began)),
    'then until the intake, p50': median(times.map(({ outbox, intake }) => intake - outbox)),
    'then until the effect, p50': median(times.map(({ intake, handled }) => handled - intake)),
  };
}
