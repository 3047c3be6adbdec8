CREATE OR REPLACE PROCEDURE waybill.complete_one(IN p_label text, IN p_id bigint, IN p_lease bigint)
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
AS $procedure$
begin
  -- What complete_own does for one task with no result and no key locks. Most tasks end so, and pay for no array.
  if current_setting('waybill.task', true) is distinct from p_label then call waybill.assert_transaction(p_label, false); end if;
  insert into waybill.completion
  select id from waybill.task
  where id = p_id and lease = p_lease and not done and not cancelled and (meta is null or not (meta ? 'child' or meta ? 'turn'))
  for no key update;
  if found then return; end if;
  -- A workflow's routines go by the task's own row.
  update waybill.task set done = true where id = p_id and lease = p_lease and not done and not cancelled;
  if not found then raise 'The task was cancelled, or its lease was lost' using errcode = 'WB001'; end if;
end $procedure$;
