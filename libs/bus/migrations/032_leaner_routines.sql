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
      select t, row_number() over (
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
