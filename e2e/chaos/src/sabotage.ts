import { InLine } from './services/contracts.js';

/** SQL for the subscriber's database that breaks one guarantee from outside, to show that the checker notices. */
export const SABOTAGE = {
  // Intake forgets each message as soon as it has stored it.
  deduplication: `
    create function forget() returns trigger language plpgsql as $$
    begin
      delete from waybill.mark where (message_id, subscriber, source) = (new.message_id, new.subscriber, new.source);
      return null;
    end $$;
    create trigger forget after insert on waybill.mark for each row execute function forget();`,
  // No task waits behind another of its key, but for the chores that need their line to expire in.
  order: `
    create function drop_key() returns trigger language plpgsql as $$
    begin
      new.key := null;
      new.state := 'ready';
      return new;
    end $$;
    create trigger drop_key before insert on waybill.task
      for each row when (new.state = 'waiting' and new.name <> '${InLine.name}') execute function drop_key();`,
  // One key stands still at one subscriber for 35 s, while every other flows. A sequence outlives the refusal's rollback.
  progress: `
    create sequence held_since;
    create function hold_first() returns trigger language plpgsql as $$
    begin
      perform setval('held_since', extract(epoch from now())::bigint) from held_since where not is_called;
      if now() < (select to_timestamp(last_value + 35) from held_since) then raise 'The first event is held up'; end if;
      return new;
    end $$;
    create trigger hold_first before insert on effect
      for each row when (new.number = 1 and new.subscriber = 'batched') execute function hold_first();`,
  // Claims count the running tasks of no handler, so every limit in all seems to have room.
  limits: `
    create or replace function waybill.room_in_limit(w waybill.want) returns integer language sql
    as 'select w.concurrency';`,
  // Every task of a fair handler is in one group.
  fairness: `
    create or replace function waybill.group_name(p_given text) returns text language sql immutable
    as $$ select 'everyone' $$;`,
  // A step commits without its record, so the run's next turn takes it again.
  steps: `
    create function drop_record() returns trigger language plpgsql as $$
    begin
      delete from waybill.run_step where (run_id, name, is_undo) = (new.run_id, new.name, new.is_undo);
      return null;
    end $$;
    create trigger drop_record after insert on waybill.run_step
      for each row when (new.name in ('paid', 'paid late')) execute function drop_record();`,
  // The bill's undo is recorded as done along with the bill.
  undos: `
    create function skip_undo() returns trigger language plpgsql as $$
    begin
      insert into waybill.run_step (run_id, name, is_undo, kind, state) values (new.run_id, new.name, true, 'undo', 'completed')
      on conflict do nothing;
      return null;
    end $$;
    create trigger skip_undo after insert on waybill.run_step
      for each row when (new.name = 'bill' and not new.is_undo) execute function skip_undo();`,
  // A run that sleeps has no timer.
  timers: `
    create function drop_timer() returns trigger language plpgsql as $$
    begin
      new.wake_at := null;
      return new;
    end $$;
    create trigger drop_timer before update on waybill.run
      for each row when (new.waiting_on = 'rest') execute function drop_timer();`,
};

export type Sabotage = keyof typeof SABOTAGE;
