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
