CREATE OR REPLACE FUNCTION waybill.holding_limit(p_handler text)
 RETURNS text
 LANGUAGE plpgsql
 STABLE
AS $function$
declare
  v_task waybill.task;
begin
  -- Whether a limit or a rate explains why a handler's first ready task, or else its first suspect, hasn't started.
  select t.* into v_task from waybill.handler h, lateral (
    select * from waybill.task where state = 'ready' and handler = h.name order by priority desc, run_at, id limit 1
  ) t
  where h.current = p_handler and h.limits is not null order by t.priority desc, t.run_at limit 1;
  if not found then
    select * into v_task from waybill.task
    where state = 'suspect' and handler || '' in (select name from waybill.handler where current = p_handler and limits is not null)
    order by id limit 1;
  end if;
  return (select reason from waybill.ops_limits_reached(p_handler, array[v_task.group_name]) where v_task.id is not null limit 1);
end $function$;
