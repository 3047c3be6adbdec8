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
