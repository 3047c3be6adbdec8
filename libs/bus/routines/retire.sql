CREATE OR REPLACE FUNCTION waybill.retire(p_ids bigint[], p_outcome text, p_by text DEFAULT NULL::text, p_lease bigint DEFAULT NULL::bigint)
 RETURNS integer
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
declare
  v_of_runs bigint[];
  v_count integer;
begin
  -- With p_lease, only the open tasks under that lease, and no child of a run. Returns how many there were.
  with gone as (
    delete from waybill.task
    where id = any(p_ids) and (p_lease is null or (lease = p_lease and not done and not cancelled and (meta ? 'child') is not true))
    returning key, released, created_at, id, handler, subscriber, name, message_id, source, correlation_id, causation_id,
      meta, body, sent_at, started_at, failures, attempts, result
  ),
  wakes as (
    insert into waybill.wake (subscriber, key) select subscriber, key from gone
    where key is not null and not released and (meta ? 'turn') is not true
  ),
  -- The deduplication window counts from the task's end. The pruner allows an hour, so most marks need no write.
  marks as (
    insert into waybill.mark (message_id, subscriber, source)
    select distinct message_id, subscriber, source from gone where created_at < waybill.now() - interval '1 hour'
    on conflict (message_id, subscriber, source) do update set at = excluded.at
  ),
  kept as (
    insert into waybill.history
    select id, handler, subscriber, name, message_id, source, key, correlation_id, causation_id, meta, body,
      sent_at, created_at, started_at, waybill.now(), p_outcome, p_by, failures, attempts, result
    from gone
  )
  select count(*), array_agg(id) filter (where meta ? 'child' or (p_outcome <> 'completed' and meta ? 'turn'))
  into v_count, v_of_runs from gone;
  if p_lease is null then delete from waybill.completion where task_id = any(p_ids); end if;
  if v_of_runs is not null then perform waybill.note_retired(v_of_runs); end if;
  return v_count;
end $function$;
