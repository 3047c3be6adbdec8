CREATE OR REPLACE PROCEDURE waybill.complete_own(IN p_label text, IN p_holds_keys boolean, IN p_ids bigint[], IN p_leases bigint[], IN p_result json)
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET jit TO 'off'
 SET plan_cache_mode TO 'force_generic_plan'
AS $procedure$
declare
  v_retired integer := 0;
  v_count integer;
begin
  if p_holds_keys or current_setting('waybill.task', true) is distinct from p_label then
    call waybill.assert_transaction(p_label, p_holds_keys);
  end if;
  -- A batch is retired at once, which spares each of its rows a write. Not where that could fail the commit: at a
  -- stricter isolation level, or for children of a run, whose own rows others lock. With no bitmap scan, the tasks
  -- are locked in the order of their ids, as a cancel locks them.
  if cardinality(p_ids) >= 20 and p_leases[1] = all(p_leases) and current_setting('transaction_isolation') = 'read committed' then
    v_retired := waybill.retire(p_ids, 'completed', null, p_leases[1]);
    if v_retired = cardinality(p_ids) then return; end if;
  end if;
  update waybill.task set done = true, result = p_result
  where id = any(p_ids) and lease = p_leases[array_position(p_ids, id)] and not done and not cancelled;
  get diagnostics v_count = row_count;
  if v_retired + v_count <> cardinality(p_ids) then
    raise 'The task was cancelled, or its lease was lost' using errcode = 'WB001';
  end if;
end $procedure$;
