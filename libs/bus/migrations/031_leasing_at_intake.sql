-- The next migration gives it a second parameter, which its callers may leave out.
drop function waybill.add_tasks(waybill.new_task[]);
