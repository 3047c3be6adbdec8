CREATE OR REPLACE FUNCTION waybill.ops_cancel(p_actor text, p_ids bigint[])
 RETURNS integer
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
declare
  -- The audit log names only those that this call cancels.
  v_ids bigint[] := array(
    select id from waybill.task where id = any(p_ids) and not done and not cancelled and state <> 'dead'
    order by id for update
  );
begin
  v_ids := array(select unnest(waybill.settle(v_ids)) order by 1);
  perform waybill.cancel(v_ids, p_actor);
  with events as (delete from waybill.delayed_event where id = any(p_ids) returning id)
  select v_ids || array(select id from events) into v_ids;
  if v_ids <> '{}' then perform waybill.operated(p_actor, 'cancel', jsonb_build_object('ids', v_ids)); end if;
  return cardinality(v_ids);
end $function$;
