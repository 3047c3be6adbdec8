-- Routines that do less for each message. Each says inside what it is for.
-- They are in the order of their names, so their bodies are checked when they first run.
set local check_function_bodies = off;

CREATE OR REPLACE FUNCTION waybill.add_tasks(p_tasks waybill.new_task[], p_worker integer DEFAULT NULL::integer)
 RETURNS TABLE(n bigint, id bigint, name text, fault text)
 LANGUAGE plpgsql
AS $function$
#variable_conflict use_column
declare
  v_lease bigint := case when p_worker is not null then nextval('waybill.lease') end;
  v_marked boolean := false;
  v_keyed boolean := false;
  t waybill.new_task;
begin
  -- With p_worker they are stored as leased to it, which only waybill.may_start_at_once may allow.
  foreach t in array p_tasks loop
    v_marked := v_marked or t.marked;
    v_keyed := v_keyed or t.key is not null;
  end loop;
  if v_marked then p_tasks := waybill.without_duplicates(p_tasks); end if;
  if v_keyed then
    insert into waybill.wake (subscriber, key)
    select distinct subscriber, key from unnest(p_tasks) where key is not null and fault is null;
  end if;
  return query
  with fresh as (select nextval('waybill.row_id') as id, ordered.* from (select * from unnest(p_tasks) order by n) ordered),
  tasks as (
    insert into waybill.task (
      id, handler, subscriber, name, message_id, source, key, correlation_id, causation_id, meta, body, priority,
      run_at, sent_at, unique_key, state, released, dead_class, dead_at, attempts, group_name, worker, lease, started_at
    )
    select id, handler, subscriber, name, message_id, source, key, nullif(correlation_id, message_id),
      causation_id, meta, body, priority, coalesce(run_at, waybill.now()), coalesce(sent_at, waybill.now()),
      unique_key,
      case
        when p_worker is not null then 'running'
        when fault is not null then 'dead'
        when key is not null then 'waiting'
        when run_at > waybill.now() then 'scheduled'
        else 'ready'
      end,
      fault is not null,
      case when fault is not null then 'poison' end,
      case when fault is not null then waybill.now() end,
      case when fault is not null then jsonb_build_array(waybill.attempt('failed', 'RefusedMessage', fault)) end,
      waybill.first_group(
        (select jsonb_object_agg(h.name, h.grouped_by) from waybill.handler h where h.grouped_by is not null) ->> handler,
        coalesce(meta, '{}')
      ),
      p_worker, v_lease, case when p_worker is not null then waybill.now() end
    from fresh
  )
  select n, id, name, fault from fresh;
end $function$;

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

CREATE OR REPLACE FUNCTION waybill.api_job_status(p_id text)
 RETURNS TABLE(state text, failures integer, progress json, result json, error text)
 LANGUAGE sql
 STABLE SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
  select state, failures, (select value from waybill.progress where task_id = id), result, error
  from (
    select id, failures, result, coalesce(waiting_for, attempts -> -1 ->> 'message') as error,
      case
        when waybill.is_done(id, done) then 'completed'
        when cancelled then 'cancelled'
        when state in ('running', 'dead') then state
        when failing_since is not null then 'retrying'
        else 'waiting'
      end as state
    from waybill.task where message_id = p_id and handler = name
    union all
    select id, failures, result, case when outcome <> 'completed' then attempts -> -1 ->> 'message' end, outcome
    from waybill.history where message_id = p_id and handler = name
  ) job
  order by id desc limit 1
$function$;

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

CREATE OR REPLACE FUNCTION waybill.choose_followers(p_leased bigint[], p_wants waybill.want[], p_room integer, p_bytes bigint)
 RETURNS bigint[]
 LANGUAGE plpgsql
AS $function$
declare
  c_longest constant integer := 100;
  v_names text[];
  v_most integer;
  v_heads bigint[];
  v_bytes bigint;
begin
  -- The tasks that come next in the keys of those just leased, in order, for the same worker to run one after another.
  -- A key's share ends at the first task that can't follow, such as one that is delayed, paused or locked.
  -- The worker tells the lines apart by subscriber, so it gets none of a handler that has been moved to another.
  p_wants := array(
    select w from unnest(p_wants) w
    where (w.stored_as <> (select subscriber from waybill.handler where name = w.handler)) is not true
  );
  select array_agg(name), least(max(w.followers), p_room) into v_names, v_most
  from unnest(p_wants) w, unnest(w.names) name where w.followers > 0;
  select array_agg(id) filter (where key is not null and state = 'running' and handler = any(v_names)), sum(octet_length(body))
  into v_heads, v_bytes from waybill.task where id = any(p_leased);
  if v_heads is null or v_most < cardinality(v_heads) then return '{}'; end if;
  v_names := array(select unnest(w.names) from unnest(p_wants) w where w.followers > 0 and not waybill.is_stopped(w));

  return array(
    with lines as materialized (
      select head.id as head, t.* from waybill.task head, lateral (
        -- Tasks of an earlier lease that are yet to be handed back come first, and so end the share at once.
        select id, octet_length(body) as bytes, state = 'waiting' as waits, coalesce(position, id) as place,
          handler = any(v_names) and (handler = name) = (head.handler = head.name) and run_at <= waybill.now()
            and lost = 0 and waybill.may_start(meta, attempts) as fits
        from waybill.task
        where subscriber = head.subscriber and key = head.key and not released and id <> head.id
          and (state = 'waiting' or not waybill.is_done(id, done))
        order by state = 'waiting', coalesce(position, id) limit least(v_most / cardinality(v_heads), c_longest)
      ) t
      where head.id = any(v_heads)
    ),
    locked as (
      select id from waybill.task where id = any(array(select id from lines where waits and fits)) and state || '' = 'waiting'
      for no key update skip locked
    )
    select id from (
      select id, head, place, sum(bytes) over (order by head, waits, place) as bytes,
        bool_and(id in (select id from locked)) over (partition by head order by waits, place) as unbroken
      from lines
    ) l
    where unbroken and v_bytes + bytes <= p_bytes order by head, place
  );
end $function$;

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

CREATE OR REPLACE FUNCTION waybill.holding_limit(p_handler text)
 RETURNS text
 LANGUAGE plpgsql
 STABLE
AS $function$
declare
  v_task waybill.task;
begin
  -- Whether a limit or a rate explains why a handler's first ready task, or else its first suspect, hasn't started.
  select t.* into v_task from waybill.handler h, lateral (
    select * from waybill.task where state = 'ready' and handler = h.name order by priority desc, run_at, id limit 1
  ) t
  where h.current = p_handler and h.limits is not null order by t.priority desc, t.run_at limit 1;
  if not found then
    select * into v_task from waybill.task
    where state = 'suspect' and handler || '' in (select name from waybill.handler where current = p_handler and limits is not null)
    order by id limit 1;
  end if;
  return (select reason from waybill.ops_limits_reached(p_handler, array[v_task.group_name]) where v_task.id is not null limit 1);
end $function$;

CREATE OR REPLACE FUNCTION waybill.is_done(p_id bigint, p_done boolean)
 RETURNS boolean
 LANGUAGE plpgsql
 STABLE
 SET enable_seqscan TO 'off'
AS $function$
begin
  -- Whether a task's handler has committed. Whoever would change a task because it hasn't needs waybill.settle.
  return p_done or exists (select from waybill.completion where task_id = p_id);
end $function$;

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

CREATE OR REPLACE FUNCTION waybill.ops_cancel(p_actor text, p_ids bigint[])
 RETURNS integer
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
declare
  -- The audit log names only those that this call cancels.
  v_ids bigint[] := array(
    select id from waybill.task where id = any(p_ids) and not done and not cancelled and state <> 'dead'
    order by id for update
  );
begin
  v_ids := array(select unnest(waybill.settle(v_ids)) order by 1);
  perform waybill.cancel(v_ids, p_actor);
  with events as (delete from waybill.delayed_event where id = any(p_ids) returning id)
  select v_ids || array(select id from events) into v_ids;
  if v_ids <> '{}' then perform waybill.operated(p_actor, 'cancel', jsonb_build_object('ids', v_ids)); end if;
  return cardinality(v_ids);
end $function$;

CREATE OR REPLACE FUNCTION waybill.ops_limits_reached(p_handler text, p_groups text[])
 RETURNS TABLE(reason text, group_name text, most integer, per_ms double precision, until timestamp with time zone)
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
#variable_conflict use_column
declare
  h waybill.handler;
begin
  -- Which of the limits in the catalogue are used up just now: in all, with no `group_name`, and for these groups.
  select * into h from waybill.handler where name = p_handler and limits is not null;
  if not found then return; end if;
  return query
  with running as materialized (
    select group_name, case when h.mode = 'batch' then lease else id end as call from waybill.task
    where state = 'running' and not waybill.is_done(id, done) and handler || '' in (select name from waybill.handler where current = p_handler)
  ),
  period as (select (h.limits #> '{rateLimit,per}')::double precision as ms),
  used(reason, group_name, most, used, per_ms, until) as (
    select 'limit', null::text, h.limits #> '{limit,concurrency}', count(distinct call), null::double precision, null::timestamptz
    from running
    union all
    select 'limit', group_name, h.limits #> '{limit,perGroup}', count(distinct call), null, null
    from running where group_name = any(p_groups) group by group_name
    union all
    select 'rate_limit', null, h.limits #> '{rateLimit,limit}', sum(starts), min(ms), min(at + waybill.milliseconds(ms))
    from waybill.rate_use, period where handler = p_handler and at > waybill.now() - waybill.milliseconds(ms)
    union all
    select 'rate_limit', group_name, h.limits #> '{rateLimit,perGroup}', sum(starts), min(ms), min(until)
    from waybill.group_rate_use, period
    where handler = p_handler and group_name = any(p_groups) and until > waybill.now() group by group_name
  )
  select reason, group_name::text, most::integer, per_ms, until from used where used >= most::integer;
end $function$;

CREATE OR REPLACE FUNCTION waybill.receive(p_messages jsonb, p_bodies bytea)
 RETURNS TABLE(n bigint, id bigint, name text, fault text)
 LANGUAGE plpgsql
 SET jit TO 'off'
 SET plan_cache_mode TO 'force_generic_plan'
AS $function$
begin
  return query select * from waybill.add_tasks(waybill.route_messages(p_messages, p_bodies)) t where t.fault is not null;
end $function$;

CREATE OR REPLACE FUNCTION waybill.receive_and_lease(p_messages jsonb, p_bodies bytea, p_worker integer, p_slots jsonb, p_wants jsonb, p_claims boolean)
 RETURNS TABLE(dead json, task waybill.leased)
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET jit TO 'off'
 SET plan_cache_mode TO 'force_generic_plan'
AS $function$
declare
  v_tasks waybill.new_task[] := waybill.route_messages(p_messages, p_bodies);
  v_ids bigint[];
begin
  -- Stores messages, leased to the intake's own worker if all can start. If not, it claims for that worker or, without
  -- p_claims, gives a row with no id, which says that a claim should follow. A row holds a dead letter or a task.
  if waybill.may_start_at_once(v_tasks, p_wants) then
    perform waybill.enter(p_worker);
    v_ids := array(select id from waybill.add_tasks(v_tasks, p_worker));
    return query
    select null::json, (
      id, lease, handler, name, message_id, source, key, correlation_id, causation_id, meta, body,
      date_part('epoch', sent_at) * 1000, failures, lost, waited_ms, 0, null
    )::waybill.leased
    from waybill.task where id = any(v_ids) order by priority desc, id;
    return;
  end if;
  return query
  select json_build_object('n', n, 'id', id::text, 'name', name, 'fault', fault), null::waybill.leased
  from waybill.add_tasks(v_tasks) where fault is not null;
  if p_claims then
    return query select null::json, leased from waybill.claim_fresh(p_worker, p_slots, p_wants) leased;
  else
    return next;
  end if;
end $function$;

CREATE OR REPLACE FUNCTION waybill.retire(p_ids bigint[], p_outcome text, p_by text DEFAULT NULL::text, p_lease bigint DEFAULT NULL::bigint)
 RETURNS integer
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
declare
  v_of_runs bigint[];
  v_count integer;
begin
  -- With p_lease, only the open tasks under that lease, and no child of a run. Returns how many there were.
  with gone as (
    delete from waybill.task
    where id = any(p_ids) and (p_lease is null or (lease = p_lease and not done and not cancelled and (meta ? 'child') is not true))
    returning key, released, created_at, id, handler, subscriber, name, message_id, source, correlation_id, causation_id,
      meta, body, sent_at, started_at, failures, attempts, result
  ),
  wakes as (
    insert into waybill.wake (subscriber, key) select subscriber, key from gone
    where key is not null and not released and (meta ? 'turn') is not true
  ),
  -- The deduplication window counts from the task's end. The pruner allows an hour, so most marks need no write.
  marks as (
    insert into waybill.mark (message_id, subscriber, source)
    select distinct message_id, subscriber, source from gone where created_at < waybill.now() - interval '1 hour'
    on conflict (message_id, subscriber, source) do update set at = excluded.at
  ),
  kept as (
    insert into waybill.history
    select id, handler, subscriber, name, message_id, source, key, correlation_id, causation_id, meta, body,
      sent_at, created_at, started_at, waybill.now(), p_outcome, p_by, failures, attempts, result
    from gone
  )
  select count(*), array_agg(id) filter (where meta ? 'child' or (p_outcome <> 'completed' and meta ? 'turn'))
  into v_count, v_of_runs from gone;
  if p_lease is null then delete from waybill.completion where task_id = any(p_ids); end if;
  if v_of_runs is not null then perform waybill.note_retired(v_of_runs); end if;
  return v_count;
end $function$;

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

CREATE OR REPLACE FUNCTION waybill.route_messages(p_messages jsonb, p_bodies bytea)
 RETURNS waybill.new_task[]
 LANGUAGE plpgsql
AS $function$
begin
  -- Takes the intake's lock, and makes of each message a task for each of its handlers, or else a dead letter.
  perform pg_advisory_xact_lock(waybill.lock_space('intake'), 0), nextval('waybill.received');
  if position('waybill-codec '::bytea in p_bodies) > 0 then perform waybill.note_received_bodies(p_messages, p_bodies); end if;
  return array(
    with messages as (
      select *,
        jsonb_build_array(exchange, routing_key, name, subscriber, direct, copied, forwardable)::text collate "C" as address
      from jsonb_populate_recordset(null::waybill.incoming, p_messages) with ordinality
    ),
    routes as materialized (
      select a.address, h.*
      from (
        select *,
          case when forwardable and not copied then waybill.bound_exchange(exchange, routing_key) else exchange end as bound
        from (select distinct address, exchange, routing_key, name, subscriber, direct, copied, forwardable from messages) a
        offset 0
      ) a, waybill.route(a.bound, a.routing_key, a.name, a.subscriber, a.direct) h
    )
    select (
      m.ordinality, coalesce(h.name, ''), coalesce(h.subscriber, ''), coalesce(h.contract, m.name, m.routing_key),
      m.id, m.source, m.key, m.correlation_id, m.causation_id,
      -- A retry routes by the address again, so a message that was refused keeps none.
      case when h.name is null and m.fault is null then coalesce(m.meta, '{}') || jsonb_build_object('address', m.address::jsonb)
        else m.meta end,
      substring(p_bodies from m.body_at + 1 for m.body_length), coalesce(h.priority, 0), null, m.sent_at, null,
      -- Replays of one event for two subscribers have one id, and the broker may give up on both.
      m.given_up is null,
      case when h.name is null then coalesce(m.fault, concat(
        coalesce(m.given_up, format('No subscriber %sof this service handles "%s" from the exchange "%s"',
          '"' || m.subscriber || '" ', coalesce(m.name, m.routing_key), m.exchange)),
        case when not m.forwardable and not m.copied and waybill.bound_exchange(m.exchange, m.routing_key) <> m.exchange
          then format('. What "%s" forwards isn''t trusted, and a retry accepts this message all the same. '
            'To accept them all, list that exchange in the option trustedExchanges', m.exchange) end
      )) end
    )::waybill.new_task
    from messages m left join routes h on h.address = m.address and m.fault is null and m.given_up is null
    where h.retired_at is null
  );
end $function$;

CREATE OR REPLACE FUNCTION waybill.running_by_group(w waybill.want)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE
AS $function$
begin
  -- The calls under way, by the name of each group that has a task in them.
  if w.group_concurrency is null then return '{}'; end if;
  return (
    select coalesce(jsonb_object_agg(group_name, calls), '{}') from (
      select group_name, count(distinct case when w.batch > 1 then lease else id end) as calls from waybill.task
      where state = 'running' and handler || '' = any(w.names) and not waybill.is_done(id, done) and group_name <> '' group by group_name
    ) running
  );
end $function$;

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

CREATE OR REPLACE FUNCTION waybill.standing(p_id bigint, p_lease bigint)
 RETURNS text
 LANGUAGE plpgsql
AS $function$
declare
  v_standing text;
begin
  select case when done then 'completed' when cancelled then 'cancelled' else 'held' end into v_standing
  from waybill.task where id = p_id and lease = p_lease for update;
  if v_standing = 'held' then
    if waybill.settle(array[p_id]) = '{}' then v_standing := 'completed'; end if;
  end if;
  if v_standing in ('completed', 'cancelled') then perform waybill.retire(array[p_id], v_standing); end if;
  return coalesce(v_standing, 'lost');
end $function$;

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

reset check_function_bodies;
