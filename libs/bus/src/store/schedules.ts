import type { Queryable } from './queryable.js';

/** For occurrences that passed while nothing could start them: run none, one for them all, or each. */
export type Misfire = 'skip' | 'once' | 'all';

/** For an occurrence that comes while the last run is waiting, running or retrying. */
export type Overlap = 'skip' | 'allow';

export interface ScheduleRow {
  name: string;
  job: string;
  /** JSON. */
  payload: string;
  recurrence: object;
  misfire: Misfire;
  overlap: Overlap;
  expiresMs?: number;
}

export interface ScheduleStatus {
  enabled: boolean;
  nextRunAt: Date | null;
  /** When the last run's task was made. */
  lastRunAt: Date | null;
  lastSuccessAt: Date | null;
  disabledReason: string | null;
}

export interface StoredSchedule extends ScheduleStatus {
  declared: boolean;
  recurrence: unknown;
}

export interface DueSchedule {
  name: string;
  revision: string;
  job: string;
  payload: unknown;
  recurrence: unknown;
  misfire: Misfire;
  overlap: Overlap;
  expiresMs: number | null;
  /** When the last run's task was made. */
  lastRunAt: Date | null;
  /** Whether that task is still waiting, running or retrying. */
  going: boolean;
  userId: string | null;
  organizationId: string | null;
  nextRunAt: Date | null;
  runRequestedAt: Date | null;
  now: Date;
}

export interface Advance {
  nextRunAt: Date | null;
  switchOffReason: string | null;
  runIds: string[];
  requestServed: boolean;
}

/** Calls one of the functions of the schedules' migration that answer yes or no. */
async function ask(database: Queryable, name: string, ...values: unknown[]): Promise<boolean> {
  const places = values.map((_, index) => `$${index + 1}`).join(', ');
  const [row] = await database.query<{ yes: boolean }[]>(`select waybill.${name}(${places}) as yes`, values);
  return row?.yes === true;
}

function columns(schedule: ScheduleRow): unknown[] {
  const { name, job, payload, recurrence, misfire, overlap } = schedule;
  return [name, job, payload, JSON.stringify(recurrence), misfire, overlap];
}

/** Completes a schedule that has just been stored. */
async function withExpiry(
  database: Queryable,
  schedule: ScheduleRow,
  stored: Promise<boolean>,
): Promise<boolean> {
  if (!(await stored)) return false;
  const { name, expiresMs } = schedule;
  return expiresMs === undefined || ask(database, 'api_expire_schedule_runs', name, expiresMs);
}

/** In the application's transaction, a driver may give a time as text. */
const dateOf = (time: Date | string | null): Date | null => (time === null ? null : new Date(time));

export async function readSchedule(
  database: Queryable,
  name: string,
): Promise<{ now: Date; stored: StoredSchedule | undefined }> {
  const [{ now, found, ...stored }] = await database.query<[StoredSchedule & { now: Date; found: boolean }]>(
    `select now, name is not null as found, declared, recurrence, enabled, next_run_at as "nextRunAt",
       last_run_at as "lastRunAt", last_success_at as "lastSuccessAt", disabled_reason as "disabledReason"
     from waybill.api_get_schedule($1)`,
    [name],
  );
  const times = {
    nextRunAt: dateOf(stored.nextRunAt),
    lastRunAt: dateOf(stored.lastRunAt),
    lastSuccessAt: dateOf(stored.lastSuccessAt),
  };
  return { now: new Date(now), stored: found ? { ...stored, ...times } : undefined };
}

export function setSchedule(
  database: Queryable,
  schedule: ScheduleRow,
  nextRunAt: Date,
  { userId, organizationId }: { userId?: string; organizationId?: string },
): Promise<boolean> {
  const stored = ask(database, 'api_set_schedule', ...columns(schedule), nextRunAt, userId, organizationId);
  return withExpiry(database, schedule, stored);
}

export function declareSchedule(
  database: Queryable,
  schedule: ScheduleRow,
  nextRunAt: Date | undefined,
): Promise<boolean> {
  const stored = ask(database, 'put_schedule', ...columns(schedule), nextRunAt, null, null, true);
  return withExpiry(database, schedule, stored);
}

export function titleSchedule(
  database: Queryable,
  name: string,
  title: string | undefined,
): Promise<boolean> {
  return ask(database, 'api_title_schedule', name, title ?? null);
}

export async function removeDeclaredExcept(database: Queryable, names: string[]): Promise<string[]> {
  const rows = await database.query<{ name: string }[]>(
    `with removed as (delete from waybill.schedule where declared and name <> all($1) returning name)
     select name from removed`,
    [names],
  );
  return rows.map((row) => row.name);
}

export function removeSchedule(database: Queryable, name: string): Promise<boolean> {
  return ask(database, 'api_remove_schedule', name);
}

export function enableSchedule(
  database: Queryable,
  name: string,
  recurrence: unknown,
  next: Date,
): Promise<boolean> {
  return ask(database, 'api_enable_schedule', name, JSON.stringify(recurrence), next);
}

export function disableSchedule(database: Queryable, name: string, reason: string): Promise<boolean> {
  return ask(database, 'api_disable_schedule', name, reason);
}

export function requestRun(database: Queryable, name: string): Promise<boolean> {
  return ask(database, 'api_run_schedule', name);
}

/** Pages by name, so that schedules that stay due can't crowd out the rest. */
export function findDue(
  database: Queryable,
  page: { after: string; limit: number; onlyWithProblem: boolean },
): Promise<DueSchedule[]> {
  return database.query(
    `with due as materialized (
       select name from waybill.schedule
       where due_at <= (select waybill.now()) and name > $1 and (problem is not null or not $3)
     )
     select name, revision, job, payload, recurrence, misfire, overlap, expires_ms as "expiresMs", user_id as "userId",
       organization_id as "organizationId", next_run_at as "nextRunAt", last_run_at as "lastRunAt",
       run_requested_at as "runRequestedAt", waybill.now() as now,
       exists (
         select from waybill.schedule_run r join waybill.task t using (message_id)
         where r.name = s.name and t.state <> 'dead' and not t.done
           and not exists (select from waybill.completion where task_id = t.id)
       ) as going
     from (select name from due order by name limit $2) as page join waybill.schedule s using (name)
     order by name`,
    [page.after, page.limit, page.onlyWithProblem],
  );
}

/** Milliseconds until the first schedule that isn't due as of `since`; negative when it has come due meanwhile. */
export async function timeToNextRun(database: Queryable, since: Date): Promise<number | null> {
  const [{ wait }] = await database.query<[{ wait: number | null }]>(
    `select (extract(epoch from min(due_at) - waybill.now()) * 1000)::float8 as wait
     from waybill.schedule where due_at > $1`,
    [since],
  );
  return wait;
}

export function advanceSchedule(database: Queryable, due: DueSchedule, advance: Advance): Promise<boolean> {
  const { nextRunAt, switchOffReason, runIds, requestServed } = advance;
  const change = [nextRunAt, switchOffReason, runIds, requestServed];
  return ask(database, 'advance_schedule', due.name, due.revision, due.now, ...change);
}

/** Lets this transaction advance a schedule whose payload is encrypted. */
export async function declareUnsealed(transaction: Queryable): Promise<void> {
  await transaction.query("select set_config('waybill.unsealed', 'on', true)");
}

/** True when the problem is new. */
export function noteProblem(database: Queryable, due: DueSchedule, problem: string): Promise<boolean> {
  return ask(database, 'note_schedule_problem', due.name, due.revision, problem);
}

export interface Tick {
  /** The database's time. */
  now: Date;
  /** Milliseconds until the first schedule is due; null with none. */
  wait: number | null;
}

export async function noteTick(database: Queryable, process: string, elected: boolean): Promise<Tick> {
  const askedAt = performance.now();
  const [{ now, wait }] = await database.query<[Tick]>(
    `select waybill.now() as now, waybill.note_schedule_tick($1, $2),
       (select extract(epoch from min(due_at) - waybill.now()) * 1000 from waybill.schedule)::float8 as wait`,
    [process, elected],
  );
  // The statement commits, and a slow flush would otherwise make the next run late.
  return { now, wait: wait === null ? null : wait - (performance.now() - askedAt) };
}
