CREATE OR REPLACE FUNCTION waybill.receive_and_lease(p_messages jsonb, p_bodies bytea, p_worker integer, p_slots jsonb, p_wants jsonb, p_claims boolean)
 RETURNS TABLE(dead json, task waybill.leased)
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET jit TO 'off'
 SET plan_cache_mode TO 'force_generic_plan'
AS $function$
declare
  v_tasks waybill.new_task[] := waybill.route_messages(p_messages, p_bodies);
  v_ids bigint[];
begin
  -- Stores messages, leased to the intake's own worker if all can start. If not, it claims for that worker or, without
  -- p_claims, gives a row with no id, which says that a claim should follow. A row holds a dead letter or a task.
  if waybill.may_start_at_once(v_tasks, p_wants) then
    perform waybill.enter(p_worker);
    v_ids := array(select id from waybill.add_tasks(v_tasks, p_worker));
    return query
    select null::json, (
      id, lease, handler, name, message_id, source, key, correlation_id, causation_id, meta, body,
      date_part('epoch', sent_at) * 1000, failures, lost, waited_ms, 0, null
    )::waybill.leased
    from waybill.task where id = any(v_ids) order by priority desc, id;
    return;
  end if;
  return query
  select json_build_object('n', n, 'id', id::text, 'name', name, 'fault', fault), null::waybill.leased
  from waybill.add_tasks(v_tasks) where fault is not null;
  if p_claims then
    return query select null::json, leased from waybill.claim_fresh(p_worker, p_slots, p_wants) leased;
  else
    return next;
  end if;
end $function$;
