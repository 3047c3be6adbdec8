import type { Queryable } from '../queryable.js';
import { shownError } from './error-text.js';
import { TASK, type TaskState } from './messages.js';

export interface StoredSummary {
  name: string;
  /** What the application calls it. */
  title: string | null;
  /** The organisation that its runs act for. */
  organizationId: string | null;
  job: string;
  /** `every` is in milliseconds. */
  recurrence: { cron?: string; timeZone?: string; every?: number; calendar?: string };
  /** With a calendar: what that is given. */
  rule: unknown;
  enabled: boolean;
  /** It can't start its run or compute its next, or its last run died. */
  failing: boolean;
  disabledReason: string | null;
  /** Why the run that is due can't start. */
  problem: string | null;
  /** Someone has asked for a run, which no worker has started yet. */
  runRequested: boolean;
  nextRunAt: Date | null;
  /** When the last run's task was made. */
  lastRunAt: Date | null;
  /** How that task stands until it ends, and when it last started. */
  lastRunState: TaskState | null;
  lastRunStartedAt: Date | null;
  lastRunId: string | null;
  lastOutcome: 'completed' | 'cancelled' | 'discarded' | 'expired' | 'dead' | null;
  lastSuccessAt: Date | null;
  /** How many of the service's schedules match, shown or not. */
  matching: number;
}

const MOST_SCHEDULES = 200;

/** `waybill.api_gauges` counts by the same condition. */
export const FAILING = `(problem is not null or last_outcome = 'dead'
  or (switched_off and disabled_reason <> 'It has no more runs')) is true`;

const TROUBLE = `${shownError('disabled_reason')} as "disabledReason", ${shownError('problem')} as problem`;

/** The schema of an earlier release has no such column. */
const TITLE = "to_jsonb(s) ->> 'title'";

const SCHEDULES = `select s.name, ${TITLE} as title, organization_id as "organizationId", job,
    coalesce((select current from waybill.handler h where h.name = job), job) as handler,
    recurrence - 'rule' as recurrence, recurrence -> 'rule' as rule, enabled, ${FAILING} as failing,
    ${TROUBLE}, run_requested_at is not null as "runRequested",
    next_run_at as "nextRunAt", last_run_at as "lastRunAt", run.state as "lastRunState",
    run."startedAt" as "lastRunStartedAt", last_run_id as "lastRunId", last_outcome as "lastOutcome",
    last_success_at as "lastSuccessAt", matching
  from (
    select *, count(*) over ()::int as matching from waybill.schedule s
    where not exists (
      select from unnest($1::text[]) word
      where strpos(lower(concat_ws(' ', name, ${TITLE}, job, organization_id, recurrence)), lower(word)) = 0
    )
    order by ${FAILING} desc, declared desc, name limit ${MOST_SCHEDULES}
  ) s
  left join lateral (select ${TASK.columns} from waybill.task m where message_id = last_run_id limit 1) run on true
  order by failing desc, declared desc, s.name`;

/** `handler` is the present name of the job. */
export const readScheduleSummaries = (
  database: Queryable,
  words: readonly string[],
): Promise<(StoredSummary & { handler: string })[]> => database.query(SCHEDULES, [words]);

export type ScheduleStanding = Pick<StoredSummary, 'enabled' | 'disabledReason' | 'problem' | 'lastRunAt'> & {
  /** A further run has to wait until the one before it ends. */
  waitsForLastRun: boolean;
};

/** What bears on an extra run of one schedule. */
export async function readScheduleStanding(
  database: Queryable,
  name: string,
): Promise<ScheduleStanding | undefined> {
  const [row] = await database.query<ScheduleStanding[]>(
    `select enabled, ${TROUBLE}, last_run_at as "lastRunAt",
       overlap = 'skip' and exists (
         select from waybill.schedule_run r join waybill.task t using (message_id)
         where r.name = s.name and t.state <> 'dead' and not t.done
           and not exists (select from waybill.completion where task_id = t.id)
       ) as "waitsForLastRun"
     from waybill.schedule s where name = $1`,
    [name],
  );
  return row;
}
