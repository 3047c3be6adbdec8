CREATE OR REPLACE FUNCTION waybill.api_gauges(p_most integer DEFAULT 100000)
 RETURNS TABLE(gauge text, labels jsonb, value double precision)
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET jit TO 'off'
AS $function$
declare
  v_most constant integer := least(p_most, 100000);
  v_now constant double precision := date_part('epoch', waybill.now());
begin
  -- A stored task can name anything, so labels come from the catalogue alone.
  return query
  with facts as (
    select handler collate "C", 'due' as fact, 0::bigint as tasks, since from waybill.due_since(v_most)
    union all
    select h.name, 'ready', (
      select count(*) from (
        select from waybill.task where state = 'ready' and handler = h.name order by priority desc, run_at limit v_most
      ) t
    ), null from waybill.handler h
    union all
    select handler, 'ready', count(*), null
    from (select handler from waybill.task where state = 'suspect' order by id limit v_most) t group by handler
    union all
    select handler, 'running', count(*) filter (where not waybill.is_done(id, done)), null
    from (select id, handler, done from waybill.task where state = 'running' order by worker limit v_most) t
    group by handler
    union all
    select handler, 'scheduled', count(*), null
    from (select handler from waybill.task where state = 'scheduled' order by run_at limit v_most) t group by handler
    union all
    -- A scan for each subscriber, so that one's long line hides nothing of another's.
    select t.handler, unnest('{waiting,keyed}'::text[]),
      unnest(array[count(*) filter (where t.state = 'waiting'), count(*)]), null
    from (select distinct subscriber from waybill.handler) s, lateral (
      select handler, state from waybill.task where subscriber = s.subscriber and key is not null and not released
      order by key limit v_most
    ) t group by t.handler
    union all
    select handler, 'failing', count(*), min(failing_since)
    from (
      select handler, failing_since from waybill.task where failing_since is not null
      order by failing_since limit v_most
    ) t group by handler
  ),
  totals as materialized (
    select h.current, min(h.subscriber) as subscriber, f.fact, sum(f.tasks) as tasks, min(f.since) as since
    from facts f join waybill.handler h on h.name = f.handler group by h.current, f.fact
  ),
  handlers as materialized (
    select h.name, h.subscriber, h.queue, jsonb_build_object('handler', h.name, 'queue', h.queue) as named
    from waybill.handler h where h.name = h.current and h.retired_at is null
  )
  select 'tasks', h.named || jsonb_build_object('state', s.state), coalesce(t.tasks, 0)::double precision
  from handlers h cross join unnest('{ready,running,scheduled,waiting}'::text[]) s(state)
    left join totals t on (t.current, t.fact) = (h.name, s.state)
  union all
  -- A count is a lower bound when the scan that it shares with others was cut short.
  select 'lower_bound', h.named || jsonb_build_object('metric', 'waybill_tasks', 'state', s.state), 1
  from handlers h cross join unnest('{ready,running,scheduled,waiting}'::text[]) s(state)
  where v_most <= (
    select sum(t.tasks) from totals t where case s.state
      when 'ready' then (t.fact, t.current) = ('ready', h.name)
      when 'waiting' then (t.fact, t.subscriber) = ('keyed', h.subscriber)
      else t.fact = s.state
    end
  )
  union all
  select format('oldest_%s_task_age_seconds', s.fact), h.named, greatest(v_now - date_part('epoch', t.since), 0)
  from handlers h cross join unnest('{due,failing}'::text[]) s(fact)
    left join totals t on (t.current, t.fact) = (h.name, s.fact)
  union all
  select 'breaker_open', h.named,
    (select count(*) from waybill.breaker b where b.handler = h.name and b.opened_at is not null)
  from handlers h
  union all
  select 'handler_paused', h.named,
    exists (select from waybill.pause p where (p.kind, p.name) in (('queue', h.queue), ('handler', h.name)))::integer
  from handlers h
  union all
  select 'pause_age_seconds', jsonb_build_object('kind', p.kind, 'name', p.name), v_now - date_part('epoch', p.paused_at)
  from waybill.pause p
  where not exists (select from waybill.handler h where p.kind = 'handler' and h.name = p.name and h.name <> h.current);

  return query
  with pending as materialized (select queued_at from waybill.outbox where dead_at is null order by id limit v_most)
  select unnest('{outbox_pending,outbox_oldest_pending_age_seconds}'::text[]), '{}'::jsonb,
    unnest(array[count(*), greatest(v_now - date_part('epoch', min(queued_at)), 0)])
  from pending
  union all
  select 'lower_bound', '{"metric": "waybill_outbox_pending"}', 1 from pending having count(*) >= v_most;

  return query
  with dead as materialized (
    (select dead_class as class, key is not null and not released as holds_key,
       case when dead_class = 'poison' then attempts -> -1 ->> 'name' = 'UnknownHandler' end as unknown
     from waybill.task where state = 'dead' order by dead_at desc limit v_most)
    union all
    (select 'poison', key is not null, false from waybill.outbox where dead_at is not null
     order by dead_at desc limit v_most)
  ),
  failing as (select key from waybill.task where failing_since is not null order by failing_since limit v_most)
  select 'open_dead_letters', jsonb_build_object('class', c.class), coalesce(d.letters, 0)::double precision
  from unnest('{exhausted,permanent,poison}'::text[]) c(class)
    left join (select class, count(*) as letters from dead group by class) d using (class)
  union all
  select 'unknown_handler_tasks', '{}', count(*) from dead where unknown
  union all
  select 'held_keys', '{"cause": "dead_letter"}', count(*) from dead where holds_key
  union all
  select 'held_keys', '{"cause": "retry"}', count(key) from failing
  union all
  select 'lower_bound', jsonb_build_object('metric', metric), 1
  from (values
    ('waybill_open_dead_letters', (select count(*) from dead)),
    ('waybill_unknown_handler_tasks', (select count(*) from dead)),
    ('waybill_held_keys', greatest((select count(*) from dead), (select count(*) from failing)))
  ) scans(metric, entries) where entries >= v_most;

  return query
  with live as materialized (select queues from waybill.worker where seen_at + lease >= clock_timestamp())
  select 'workers', '{}'::jsonb, count(*)::double precision from live
  union all
  select 'queue_workers', jsonb_build_object('queue', h.queue), (select count(*) from live where h.queue = any(queues))
  from waybill.handler h where h.retired_at is null group by h.queue;

  -- Users can make any number of schedules, and each is a series. Declared ones come first, then the stalest.
  return query
  select 'schedule_last_success_age_seconds', jsonb_build_object('schedule', s.name),
    v_now - date_part('epoch', s.last_success_at)
  from waybill.schedule s where s.enabled and s.last_success_at is not null
  order by s.declared desc, s.last_success_at limit 500;

  return query
  select 'schedules', jsonb_build_object('state', known.state), count(s.state)::double precision
  from unnest('{on,failing,off}'::text[]) known(state) left join (
    select case
      when problem is not null or last_outcome = 'dead' or (switched_off and disabled_reason <> 'It has no more runs')
        then 'failing'
      when enabled then 'on' else 'off'
    end
    from waybill.schedule
  ) s(state) using (state)
  group by known.state;
end $function$;
