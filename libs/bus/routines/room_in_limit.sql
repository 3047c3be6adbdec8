CREATE OR REPLACE FUNCTION waybill.room_in_limit(w waybill.want)
 RETURNS integer
 LANGUAGE plpgsql
AS $function$
declare
  v_calls integer := 0;
begin
  -- A limit counts leased tasks and keeps no tally, so whatever ends a lease gives the place back. A batch handler
  -- gets one call a claim, which makes each lease token one call.
  perform pg_advisory_xact_lock(waybill.lock_space('claim'), 0);
  if w.concurrency is not null then
    select count(distinct case when w.batch > 1 then lease else id end) into v_calls
    from waybill.task where state = 'running' and handler || '' = any(w.names) and not waybill.is_done(id, done);
  end if;
  if w.batch = 1 then return w.concurrency - v_calls; end if;
  return case when v_calls >= w.concurrency then 0 else w.batch end;
end $function$;
