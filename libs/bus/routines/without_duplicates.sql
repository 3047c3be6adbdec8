CREATE OR REPLACE FUNCTION waybill.without_duplicates(p_tasks waybill.new_task[])
 RETURNS waybill.new_task[]
 LANGUAGE plpgsql
AS $function$
declare
  v_new waybill.mark[];
begin
  -- Marks the tasks that are deduplicated, in one order so that no two calls deadlock. Returns those that had no mark.
  with marks as (
    insert into waybill.mark as m (message_id, subscriber, source)
    select message_id, subscriber, source from unnest(p_tasks) where marked
    order by message_id collate "C", subscriber collate "C", source collate "C"
    on conflict do nothing
    returning m
  )
  select array_agg(m) into v_new from marks;
  if cardinality(v_new) = cardinality(p_tasks) then return p_tasks; end if;
  return array(
    select t from (
      select t, rank() over (
        partition by marked, message_id collate "C", subscriber collate "C", source collate "C" order by n
      ) as nth
      from unnest(p_tasks) t
    ) given
    where not (t).marked or (
      nth = 1 and ((t).message_id, (t).subscriber, (t).source) in (select message_id, subscriber, source from unnest(v_new))
    )
  );
end $function$;
