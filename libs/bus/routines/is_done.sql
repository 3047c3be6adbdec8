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
