export const SERVICES = ['publisher', 'subscriber'] as const;
export type Service = (typeof SERVICES)[number];

/** One handles an event in a transaction of its own, one in batches, and one with no transaction. */
export const SUBSCRIBERS = ['single', 'batched', 'external'] as const;
export type SubscriberName = (typeof SUBSCRIBERS)[number];

/** The events of a wide key go to every subscriber, and those of a narrow one only to the batched. */
export const keyName = (number: number, wide: boolean): string => `${wide ? 'wide' : 'narrow'}-${number}`;
export const isWide = (key: string): boolean => key.startsWith('wide');
export const subscribersOf = (key: string): readonly SubscriberName[] =>
  isWide(key) ? SUBSCRIBERS : ['batched'];

export const LEASE_MS = 4000;
export const TICK_EVERY_MS = 500;

const CHORES =
  'create table chore (round float8 not null, name text not null, began float8 not null, ended float8 not null)';

/** The business tables. None has a constraint that would hide a duplicate. */
export const TABLES: Record<Service, string> = {
  publisher: `
    create table demand (number integer not null, key text not null, due_at timestamptz not null);
    create index on demand (due_at);
    create table released as select 0 as events;
    create table published (number integer not null, key text not null);
    create table committing (number integer not null, key text not null);
    create table committed (position bigint generated always as identity, number integer not null, key text not null);
    ${CHORES};

    -- Commit order, found without the bus: this runs at commit, after the outbox has been written, and holds
    -- its lock until the transaction ends. A lock taken any earlier would put the outbox in order itself.
    create function note_commit() returns trigger language plpgsql as $$
    begin
      if current_query() !~* 'commit' then raise 'Commit order was noted early, in: %', current_query(); end if;
      perform pg_advisory_xact_lock(1, hashtext(new.key));
      insert into committed (number, key) values (new.number, new.key);
      return null;
    end $$;
    create constraint trigger note_commit after insert on committing
      deferrable initially deferred for each row execute function note_commit();

    -- The bus fires deferred triggers before it writes the outbox. This one arms the other then, which waits for the commit.
    create function await_commit() returns trigger language plpgsql as $$
    begin
      set constraints note_commit deferred;
      insert into committing values (new.number, new.key);
      return null;
    end $$;
    create constraint trigger await_commit after insert on published
      deferrable initially deferred for each row execute function await_commit();`,
  subscriber: `
    create table effect (position bigint generated always as identity, subscriber text not null, number integer not null);
    create index on effect (number);
    create table call (number integer not null, idempotency_key text not null);
    create table tick (occurrence timestamptz not null);
    create index on tick (occurrence);
    create table deed (
      position bigint generated always as identity, number integer not null, name text not null, detail text,
      at timestamptz not null default clock_timestamp()
    );
    create index on deed (number);
    ${CHORES};

    -- While this has a row, limited chores keep their places.
    create table hog ();

    -- While this has a row, handlers fail. They count that in a sequence, which their rollback doesn't undo.
    create table trouble ();
    create sequence troubled;`,
};
