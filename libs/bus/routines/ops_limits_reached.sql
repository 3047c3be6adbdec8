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
