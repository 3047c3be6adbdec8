import type { Queryable } from '../queryable.js';

const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** What the conformance suite runs as an application would, through its database library. */
export const APPLICATION = {
  write: (value: string): string => `insert into effect (value) values (${literal(value)})`,
  writeIsolation: "insert into effect (value) values (current_setting('transaction_isolation'))",
  /** Holds a row until the transaction ends. */
  takeTurn: (key: string): string =>
    `insert into turn (key) values (${literal(key)}) on conflict (key) do update set key = excluded.key`,
  failAtCommit: (code: string): string => `insert into doomed (code) values (${literal(code)})`,
  divideByZero: 'select (1 / 0)::text',
  storeNul: String.raw`select '"\u0000"'::jsonb::text`,
  sleep: 'select pg_sleep(600)::text',
  endOwnSession: 'select pg_terminate_backend(pg_backend_pid())::text',
  commit: 'commit',
  rollback: 'rollback',
};

export async function createTables(database: Queryable): Promise<void> {
  await database.query(`
    create table effect (id serial primary key, value text not null);
    create table turn (key text primary key);
    create table doomed (code text not null);
    create function refuse() returns trigger language plpgsql
    as $$ begin raise 'The commit was refused' using errcode = new.code; end $$;
    create constraint trigger refuse after insert on doomed initially deferred for each row execute function refuse()`);
}

/** Between two cases, with no bus running. */
export async function clearTables(database: Queryable): Promise<void> {
  const ofRuns = ['run', 'run_step', 'run_child', 'run_nudge', 'mail'];
  const tables = ['task', 'history', 'mark', 'outbox', 'sent', 'schedule', 'last_turn', ...ofRuns].map(
    (name) => `waybill.${name}`,
  );
  await database.query(['effect', ...tables].map((table) => `delete from ${table}`).join('; '));
}

/** In the order they were written. */
export async function readEffects(database: Queryable): Promise<string[]> {
  const rows = await database.query<{ value: string }[]>('select value from effect order by id');
  return rows.map(({ value }) => value);
}

/** Ends every task's wait for a retry or a delay. Returns whether any work is left, which may have just come due. */
export async function hurry(database: Queryable): Promise<boolean> {
  const [{ busy }] = await database.query<[{ busy: boolean }]>(`
    with hurried as (update waybill.task set run_at = waybill.now() where state = 'scheduled')
    select exists (select from waybill.task where state <> 'dead') or exists (select from waybill.outbox)
      or exists (select from waybill.run_nudge) as busy`);
  return busy;
}

/** Takes running tasks from their workers, which aren't told. */
export async function revokeLeases(database: Queryable): Promise<void> {
  await database.query(`
    update waybill.task set state = 'scheduled', run_at = 'infinity', worker = null, lease = null
    where state = 'running' and not waybill.is_done(id, done)`);
}

/** Brings every schedule's next occurrence forward to now. */
export async function makeSchedulesDue(database: Queryable): Promise<void> {
  await database.query('update waybill.schedule set next_run_at = waybill.now()');
}

/** Ends the sessions of this database that hold a write to `effect`, and waits until they have gone. */
export async function endWriters(database: Queryable): Promise<number> {
  const rows = await database.query<unknown[]>(`
    select pg_terminate_backend(pid, 5000) from pg_locks
    where relation = 'effect'::regclass and mode = 'RowExclusiveLock'
      and database = (select oid from pg_database where datname = current_database())`);
  return rows.length;
}
