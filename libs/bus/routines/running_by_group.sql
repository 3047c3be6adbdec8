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
