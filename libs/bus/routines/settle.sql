CREATE OR REPLACE FUNCTION waybill.settle(p_ids bigint[])
 RETURNS bigint[]
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
AS $function$
declare
  v_open bigint[];
begin
  -- For tasks that the caller has locked: sets `done` on those whose handlers have committed, and returns the others.
  -- It asks by inserting, which above READ COMMITTED fails on a completion that a select would not see.
  with asked as (insert into waybill.completion select unnest(p_ids) on conflict do nothing returning task_id)
  select coalesce(array_agg(task_id), '{}') into v_open from asked;
  delete from waybill.completion where task_id = any(v_open);
  if cardinality(v_open) < cardinality(p_ids) then
    update waybill.task set done = true where id = any(array(select unnest(p_ids) except select unnest(v_open)));
  end if;
  return v_open;
end $function$;
