import { createDatabase } from '@waybill/harness';
import pg from 'pg';
import { pino } from 'pino';
import { DataSource } from 'typeorm';
import { Connection } from '../../src/drivers/postgres/connection.js';
import { LateStart } from '../../src/drivers/postgres/late-start.js';
import { pgDriver } from '../../src/drivers/pg/index.js';
import { typeormDriver } from '../../src/drivers/typeorm/index.js';
import { createBus } from '../../src/index.js';
import { Ordered, step } from '../broker/orders.js';
import { afterTest } from '../support/services.js';

const INSERT = 'insert into effect values ($1)';
let database;

const count = async (table) => (await database.query(`select count(*)::int as n from ${table}`))[0].n;

async function start(driver, options = {}) {
  const shared = { service: 'shop', publishes: [Ordered], roles: ['api'], logger: pino({ level: 'silent' }) };
  const bus = await createBus({ ...shared, database: driver, ...options });
  afterTest(() => bus.close());
  return bus;
}

function openPool(options) {
  const pool = new pg.Pool({ connectionString: database.url, max: 2, ...options });
  afterTest(() => pool.end());
  return pool;
}

const DRIVERS = {
  pg() {
    const pool = openPool();
    return { pool, driver: pgDriver(pool) };
  },
  async TypeORM() {
    const dataSource = await new DataSource({ type: 'postgres', url: database.url }).initialize();
    afterTest(() => dataSource.destroy());
    return { pool: dataSource.driver.master, driver: typeormDriver(dataSource) };
  },
};

beforeEach(async () => {
  database = await createDatabase();
  await database.query('create table effect (value text)');
});

test.each(Object.keys(DRIVERS))('with %s, messages and the start cost no round trip', async (name) => {
  const { pool, driver } = await DRIVERS[name]();
  const bus = await start(driver, { migrate: true });
  const client = await pool.connect();
  client.release();
  const written = jest.spyOn(client.connection, 'sync');
  const simple = jest.spyOn(client.connection, 'query');
  // The guard's occasional look at the server is a simple query too.
  const trips = () =>
    written.mock.calls.length + simple.mock.calls.filter(([sql]) => !/readOnly/.test(sql)).length;
  const order = async (tx) => {
    await tx.db.query(INSERT, ['a']);
    await tx.publish(Ordered, step('a'));
  };

  await bus.transaction(order);
  expect(trips()).toBe(2);
  await bus.publish(Ordered, step('b'));
  expect(trips()).toBe(3);

  await database.query('update waybill.contract set publishes = false');
  await expect(bus.transaction(order)).rejects.toThrow(/doesn't list the event/);
  expect([await count('effect'), await count('waybill.outbox')]).toEqual([1, 2]);
});

test('a first statement of any form is inside the transaction', async () => {
  const bus = await start(pgDriver(openPool()), { migrate: true });
  const circular = {};
  circular.self = circular;
  const forms = [
    (db) => db.query(INSERT, ['values']),
    (db) => db.query({ text: `${INSERT} returning value`, values: ['config'], rowMode: 'array' }),
    (db) => db.query({ name: 'named', text: INSERT, values: ['named'] }),
    (db) => db.query("select 1; insert into effect values ('several')"),
    (db) => new Promise((resolve) => db.query(INSERT, ['callback'], resolve)),
    (db) => new Promise((resolve) => db.query(new pg.Query(INSERT, ['submitted'])).on('end', resolve)),
    (db) => db.query(INSERT, [circular]).catch(() => db.query(INSERT, ['after a bad value'])),
    (db) => new Promise(setImmediate).then(() => db.query(INSERT, ['late'])),
  ];

  for (const form of forms) {
    const undone = bus.transaction(async ({ db }) => {
      expect(db.getTransactionStatus()).toBe('T');
      await form(db);
      expect((await db.query('table effect')).rowCount).toBe(1);
      throw new Error('undo');
    });
    await expect(undone).rejects.toThrow('undo');
  }
  expect(await count('effect')).toBe(0);
  expect(await bus.transaction(async ({ db }) => (await forms[1](db)).rows)).toEqual([['config']]);
});

test.each([
  ['with the first statement', [INSERT, ['first']]],
  ['alone', ["insert into effect values ('first')"]],
])('after a start that fails %s, nothing commits on its own', async (_, first) => {
  const client = new pg.Client(database.url);
  await client.connect();
  afterTest(() => client.end());
  const onStarted = jest.fn();
  new LateStart(Connection.of(client), [{ sql: 'select 1 / 0' }], onStarted);

  const results = await Promise.allSettled([client.query(...first), client.query(INSERT, ['second'])]);

  expect(results.map(({ reason }) => reason?.message)).toEqual(['division by zero', 'division by zero']);
  expect(onStarted).not.toHaveBeenCalled();
  expect(await count('effect')).toBe(0);
});

test("a send that outlasts pg's query_timeout, waiting for its key, doesn't commit afterwards", async () => {
  await start(pgDriver(openPool()), { migrate: true, roles: [] });
  const bus = await start(pgDriver(openPool({ query_timeout: 1000 })));
  const holder = await openPool().connect();
  afterTest(() => holder.release(true));
  await holder.query("begin; select waybill.lock_keys('event keys', '{o1}')");

  await expect(bus.publish(Ordered, step('late'))).rejects.toThrow(/timeout/);
  // Locks are granted in turn, so the second follows whatever the sender still does.
  await holder.query("commit; begin; select waybill.lock_keys('event keys', '{o1}'); commit");

  expect(await count('waybill.outbox')).toBe(0);
});

test.each(Object.keys(DRIVERS))("with %s, a test's fake timers hold back no statement", async (name) => {
  const bus = await start((await DRIVERS[name]()).driver, { migrate: true });
  jest.useFakeTimers({ doNotFake: ['nextTick', 'performance'] });
  afterTest(() => jest.useRealTimers());
  await bus.transaction(async (tx) => {
    for (const value of ['a', 'b']) await tx.db.query(INSERT, [value]);
  });
  jest.useRealTimers();
  expect(await count('effect')).toBe(2);
});

test.each(Object.keys(DRIVERS))('with %s, a transaction that has ended takes no message', async (name) => {
  const bus = await start((await DRIVERS[name]()).driver, { migrate: true });
  const db = await bus.transaction((tx) => tx.db.query(INSERT, ['a']).then(() => ({ ended: tx.db })));
  const send = async () => bus.using(db.ended).publish(Ordered, step('late'));
  await expect(send()).rejects.toThrow(/has ended|under way/);
  expect(await count('waybill.outbox')).toBe(0);
});

test("TypeORM's logger hears of a commit, and one that fails is a QueryFailedError", async () => {
  const dataSource = await new DataSource({ type: 'postgres', url: database.url }).initialize();
  afterTest(() => dataSource.destroy());
  const bus = await start(typeormDriver(dataSource), { migrate: true });
  await database.query('alter table effect add unique (value) deferrable initially deferred');
  const [logged, failed] = ['logQuery', 'logQueryError'].map((method) =>
    jest.spyOn(dataSource.logger, method),
  );
  const insert = () => bus.transaction((tx) => tx.db.query(INSERT, ['a']));

  await insert();
  expect(logged.mock.calls.map(([sql]) => sql)).toEqual(['START TRANSACTION', INSERT, 'COMMIT']);
  await expect(insert()).rejects.toMatchObject({ name: 'QueryFailedError', code: '23505' });
  expect(failed.mock.calls.map(([, sql]) => sql)).toEqual(['COMMIT']);
});

test.each(Object.keys(DRIVERS))(
  'with %s, a commit after a failed savepoint runs its actions',
  async (name) => {
    const bus = await start((await DRIVERS[name]()).driver, { migrate: true });
    const action = jest.fn();
    await bus.transaction(async (tx) => {
      tx.afterCommit(action);
      await expect(bus.transaction((inner) => inner.db.query('select 1 / 0'))).rejects.toThrow(/by zero/);
    });
    expect(action).toHaveBeenCalledTimes(1);
  },
);
