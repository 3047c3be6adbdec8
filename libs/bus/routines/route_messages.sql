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
