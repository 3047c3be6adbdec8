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
