CREATE OR REPLACE FUNCTION waybill.api_stalls(p_patience_ms double precision)
 RETURNS TABLE(kind text, name text, queue text, cause text, seconds double precision)
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET jit TO 'off'
 SET plan_cache_mode TO 'force_generic_plan'
AS $function$
#variable_conflict use_column
declare
  c_most constant integer := 1000;
  v_before constant timestamptz := waybill.now() - waybill.milliseconds(p_patience_ms);
  v_now constant double precision := date_part('epoch', waybill.now());
  v_live constant integer[] := array(select id from waybill.worker where seen_at + lease >= clock_timestamp());
begin
  return query
  with running as materialized (
    select handler, subscriber, key, worker, started_at from waybill.task
    where state = 'running' and started_at < v_before and not waybill.is_done(id, done) order by worker limit c_most
  ),
  holders as (
    (select handler, subscriber, key, dead_at as since, 'dead_letter' as cause, handler = name as holds_only_jobs
     from waybill.task
     where state = 'dead' and dead_at < v_before and not released order by dead_at desc limit c_most)
    union all
    select handler, subscriber, key, started_at, 'long_task', false from running where worker = any(v_live)
  ),
  found as (
    select handler collate "C", since, null as cause from waybill.due_since(c_most) where since < v_before
    union all
    select handler, started_at, null from running where worker <> all(v_live)
    union all
    (select handler, failing_since, 'unavailable' from waybill.task
     where failing_since < v_before and waiting_for is not null order by failing_since limit c_most)
    union all
    select k.handler, greatest(k.since, next.run_at), k.cause
    from holders k, lateral (
      select run_at, handler = name as is_job from waybill.task
      where subscriber = k.subscriber and key = k.key and not released and (state = 'waiting') = true
      order by coalesce(position, id) limit 1
    ) next
    where next.run_at < v_before and (next.is_job or not k.holds_only_jobs)
  ),
  oldest as materialized (
    select h.name, h.queue, f.cause, min(f.since) as since
    from found f join waybill.handler known on known.name = f.handler join waybill.handler h on h.name = known.current
    group by 1, 2, 3
  )
  select 'handler', name::text, queue, cause, v_now - date_part('epoch', min(since))
  from (
    select o.name, o.queue, o.since, case
      when o.cause in ('dead_letter', 'long_task') then o.cause
      when not exists (select from waybill.worker w where w.id = any(v_live) and o.queue = any(w.queues)) then 'no_worker'
      when exists (select from waybill.unattended_handler u where u.name = o.name) then 'unattended'
      when exists (select from waybill.pause p where (p.kind, p.name) in (('queue', o.queue), ('handler', o.name)))
        then 'paused'
      when exists (select from waybill.breaker b where b.handler = o.name and b.opened_at is not null) then 'breaker'
      when o.cause is not null then o.cause
      when (
        select max(r.at) < v_before and max(r.full_until) > waybill.now() from waybill.rate_use r where r.handler = o.name
      ) then 'rate_limit'
      when waybill.youngest_moved(array(select h.name from waybill.handler h where h.current = o.name), v_before) is not null
        then null
      when waybill.holding_limit(o.name) is not null then waybill.holding_limit(o.name)
      -- Behind older work of its queue it only waits its turn.
      when queue.moved is not null then case when queue.moved > o.since then 'overtaken' end
      when exists (
        select from running r join waybill.handler h on h.name = r.handler
        where h.queue = o.queue and r.worker = any(v_live)
      ) then 'no_room'
      else 'unclaimed'
    end as cause
    from oldest o, waybill.youngest_moved(
      array(select h.name from waybill.handler h where h.queue = o.queue), v_before
    ) queue(moved)
  ) explained
  where cause is not null group by name, queue, cause;

  return query
  select 'outbox', c.name::text, null::text,
    case when v_live = '{}' and o.cause <> 'dead_letter' then 'no_worker' else o.cause end,
    v_now - date_part('epoch', min(o.since))
  from (
    (select name, queued_at as since, 'relay' as cause from waybill.outbox
     where not parked and not exists (select from waybill.sent where sent_at > v_before) order by id limit 1)
    union all
    (select name, queued_at, 'refused' from waybill.outbox where retry_at is not null order by retry_at limit c_most)
    union all
    select d.name, greatest(d.dead_at, next.queued_at), 'dead_letter'
    from (select * from waybill.outbox where dead_at is not null order by dead_at desc limit c_most) d, lateral (
      select queued_at from waybill.outbox where parked and key = d.key and id > d.id order by id limit 1
    ) next
  ) o join waybill.contract c using (name)
  where o.since < v_before group by 2, 4;

  return query
  select 'schedule', s.job, null::text, case when v_live = '{}' then 'no_worker' else 'scheduler' end,
    v_now - date_part('epoch', min(s.due_at))
  from (select job, due_at, last_run_at from waybill.schedule where due_at < v_before order by due_at limit c_most) s
  -- A scheduler that is making up for missed runs is moving.
  where not exists (select from waybill.schedule where last_run_at > v_before and due_at < v_before)
  group by s.job;
end $function$;
