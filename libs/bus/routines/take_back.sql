CREATE OR REPLACE FUNCTION waybill.take_back(p_ids bigint[], p_lost boolean)
 RETURNS integer
 LANGUAGE plpgsql
AS $function$
declare
  v_count integer;
begin
  perform waybill.settle(p_ids);
  perform waybill.retire(array(select id from waybill.task where id = any(p_ids) and done), 'completed');
  perform waybill.retire(array(select id from waybill.task where id = any(p_ids) and cancelled), 'cancelled');
  with taken as (
    -- A long task doesn't keep its process to itself. If it had company, the fourth loss may be a neighbour's
    -- doing, so only its seventh in a row is counted as that.
    select id, lost + (p_lost and not (
      lost = 3 and count(*) over (partition by worker) > 1
      and jsonb_array_length(jsonb_path_query_array(coalesce(attempts, '[]'), '$[last - 5 to last] ? (@.kind == "lost")')) < 6
    ))::integer as lost
    from waybill.task where id = any(p_ids)
  )
  update waybill.task t set
    state = case when follows then 'waiting' when taken.lost > 1 then 'suspect' else 'ready' end,
    worker = null, lease = null, lost = taken.lost,
    attempts = case when p_lost
      then coalesce(attempts, '[]') || waybill.attempt('lost', 'LeaseLost', 'Its worker died or froze')
      else attempts end
  from taken where t.id = taken.id;
  get diagnostics v_count = row_count;
  insert into waybill.wake (subscriber, key) select distinct subscriber, key from waybill.task where id = any(p_ids) and follows;
  return v_count;
end $function$;
