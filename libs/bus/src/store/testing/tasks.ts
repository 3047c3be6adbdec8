import type { Queryable } from '../queryable.js';
import type { LeasedRow } from '../tasks.js';

/** A task with a worker of its own. */
type TestTask = LeasedRow & { worker: number };

type Addressed = Partial<Record<'exchange' | 'routing_key' | 'name' | 'subscriber', string | null>>;

export async function isSubscribed(database: Queryable, message: Addressed): Promise<boolean> {
  const handlers = await database.query<unknown[]>(
    'select from waybill.route($1, $2, $3, $4, false) where retired_at is null',
    [message.exchange, message.routing_key, message.name, message.subscriber],
  );
  return handlers.length > 0;
}

/** The task is leased as it is made, so no real worker sees it, and it stands outside its key's line. */
export async function leaseNewTask(transaction: Queryable, task: object): Promise<TestTask> {
  const columns =
    'handler, subscriber, name, message_id, source, key, correlation_id, causation_id, meta, body, failures';
  const [{ id, worker }] = await transaction.query<[{ id: string; worker: number }]>(
    `with worker as (insert into waybill.worker (name, queues, lease) values ('test', '{}', '1 day') returning id),
     task as (
       insert into waybill.task (${columns}, released)
       select ${columns}, true from jsonb_populate_record(null::waybill.task, $1) returning id
     )
     select task.id::text, worker.id as worker from task, worker`,
    [JSON.stringify(task)],
  );
  const [row] = await transaction.query<[LeasedRow]>(`select * from waybill.lease_tasks($1, $2, '{}')`, [
    worker,
    [id],
  ]);
  return { ...row, worker };
}

/** Returns the result that the task's transaction stored, if any. */
export async function removeTask(database: Queryable, { id, worker }: TestTask): Promise<unknown> {
  const [removed] = await database.query<{ result: unknown }[]>(
    `with worker as (delete from waybill.worker where id = $2),
     progress as (delete from waybill.progress where task_id = $1),
     completion as (delete from waybill.completion where task_id = $1)
     delete from waybill.task where id = $1 returning result`,
    [id, worker],
  );
  return removed?.result;
}
