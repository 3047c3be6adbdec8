-- Running tasks whose handlers have committed, as `task.done` also says. A row here costs a handler's transaction less
-- than an update of the task, which opens every index of that table. It is written under the task's lock.
create table waybill.completion (
  task_id bigint primary key
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);

-- The next migration gives each one more parameter, which its callers may leave out.
drop function waybill.add_tasks(waybill.new_task[]), waybill.retire(bigint[], text, text);
