CREATE OR REPLACE FUNCTION waybill.cancel(p_ids bigint[], p_by text)
 RETURNS integer
 LANGUAGE plpgsql
AS $function$
declare
  v_idle bigint[];
  v_running bigint[];
begin
  select array_agg(id) filter (where state <> 'running'), array_agg(id) filter (where state = 'running')
  into v_idle, v_running
  from (
    select id, state from waybill.task where id = any(p_ids) and not done and not cancelled and state <> 'dead'
    order by id for update
  ) locked;
  if v_running is not null then v_running := waybill.settle(v_running); end if;
  update waybill.task set cancelled = true where id = any(v_running);
  perform waybill.retire(v_idle, 'cancelled', p_by);
  return coalesce(cardinality(v_idle), 0) + coalesce(cardinality(v_running), 0);
end $function$;
