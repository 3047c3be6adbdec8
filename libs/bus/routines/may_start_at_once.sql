CREATE OR REPLACE FUNCTION waybill.may_start_at_once(p_tasks waybill.new_task[], p_wants jsonb)
 RETURNS boolean
 LANGUAGE plpgsql
AS $function$
declare
  t waybill.new_task;
  w waybill.want;
  v_bytes bigint := 0;
  v_unwanted text[] := '{}';
  v_name text;
begin
  -- Whether a claim would lease all these tasks as soon as they were stored, and no other, with nothing to count.
  foreach t in array p_tasks loop
    if t.key is not null or t.fault is not null or t.meta ? 'expiresAt' then return false; end if;
    v_bytes := v_bytes + octet_length(t.body);
    if t.handler <> all(v_unwanted) then v_unwanted := v_unwanted || t.handler; end if;
  end loop;
  for i in 0..jsonb_array_length(p_wants) - 1 loop
    w := jsonb_populate_record(null::waybill.want, p_wants -> i);
    if w.after_task is not null then return false; end if;
    foreach v_name in array w.names loop
      if (select id from waybill.task where state = 'ready' and handler = v_name order by priority desc, run_at, id limit 1) is not null then
        return false;
      end if;
      continue when v_name <> all(v_unwanted);
      if num_nonnulls(w.fair, w.concurrency, w.group_concurrency, w.rate_limit, w.group_rate_limit) > 0
        or cardinality(p_tasks) > w.most or v_bytes > (p_wants -> i ->> 'bytes')::bigint then
        return false;
      end if;
      if waybill.allowance(w) < w.most or (w.probe_ms is not null and waybill.is_stopped(w)) then return false; end if;
      v_unwanted := array_remove(v_unwanted, v_name);
    end loop;
  end loop;
  return v_unwanted = '{}';
end $function$;
