CREATE OR REPLACE FUNCTION waybill.add_tasks(p_tasks waybill.new_task[], p_worker integer DEFAULT NULL::integer)
 RETURNS TABLE(n bigint, id bigint, name text, fault text)
 LANGUAGE plpgsql
AS $function$
#variable_conflict use_column
declare
  v_lease bigint := case when p_worker is not null then nextval('waybill.lease') end;
  v_marked boolean := false;
  v_keyed boolean := false;
  t waybill.new_task;
begin
  -- With p_worker they are stored as leased to it, which only waybill.may_start_at_once may allow.
  foreach t in array p_tasks loop
    v_marked := v_marked or t.marked;
    v_keyed := v_keyed or t.key is not null;
  end loop;
  if v_marked then p_tasks := waybill.without_duplicates(p_tasks); end if;
  if v_keyed then
    insert into waybill.wake (subscriber, key)
    select distinct subscriber, key from unnest(p_tasks) where key is not null and fault is null;
  end if;
  return query
  with fresh as (select nextval('waybill.row_id') as id, ordered.* from (select * from unnest(p_tasks) order by n) ordered),
  tasks as (
    insert into waybill.task (
      id, handler, subscriber, name, message_id, source, key, correlation_id, causation_id, meta, body, priority,
      run_at, sent_at, unique_key, state, released, dead_class, dead_at, attempts, group_name, worker, lease, started_at
    )
    select id, handler, subscriber, name, message_id, source, key, nullif(correlation_id, message_id),
      causation_id, meta, body, priority, coalesce(run_at, waybill.now()), coalesce(sent_at, waybill.now()),
      unique_key,
      case
        when p_worker is not null then 'running'
        when fault is not null then 'dead'
        when key is not null then 'waiting'
        when run_at > waybill.now() then 'scheduled'
        else 'ready'
      end,
      fault is not null,
      case when fault is not null then 'poison' end,
      case when fault is not null then waybill.now() end,
      case when fault is not null then jsonb_build_array(waybill.attempt('failed', 'RefusedMessage', fault)) end,
      waybill.first_group(
        (select jsonb_object_agg(h.name, h.grouped_by) from waybill.handler h where h.grouped_by is not null) ->> handler,
        coalesce(meta, '{}')
      ),
      p_worker, v_lease, case when p_worker is not null then waybill.now() end
    from fresh
  )
  select n, id, name, fault from fresh;
end $function$;
