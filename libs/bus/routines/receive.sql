CREATE OR REPLACE FUNCTION waybill.receive(p_messages jsonb, p_bodies bytea)
 RETURNS TABLE(n bigint, id bigint, name text, fault text)
 LANGUAGE plpgsql
 SET jit TO 'off'
 SET plan_cache_mode TO 'force_generic_plan'
AS $function$
begin
  return query select * from waybill.add_tasks(waybill.route_messages(p_messages, p_bodies)) t where t.fault is not null;
end $function$;
