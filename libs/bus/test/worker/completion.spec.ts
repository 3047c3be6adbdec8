// Between a handler's commit and the claim that retires its task, only `waybill.completion` says that it is done.
import pg from 'pg';
import { z } from 'zod';
import { defineJob } from '../../src/index.js';
import { afterTest, createService, handler } from '../support/services.js';

const Work = defineJob('shop.work.v1', z.object({}));
const GONE_WORKER = 999;

/** A task that is leased to a worker which will never retire it. */
async function leased() {
  const shop = await createService();
  const { bus } = await shop.start([handler(Work, () => undefined)], { roles: ['api'] });
  const { id: messageId } = await bus.enqueue(Work, {});
  const [{ id }] = await shop.query(
    `update waybill.task set state = 'running', worker = ${GONE_WORKER}, lease = 1, started_at = now() returning id`,
  );
  async function session(start) {
    const client = new pg.Client(shop.url);
    await client.connect();
    afterTest(() => client.end());
    await client.query(start);
    return client;
  }
  const completing = () =>
    session(`begin; set local waybill.task = 'l'; call waybill.complete_one('l', ${id}, 1)`);
  const complete = async () => (await completing()).query('commit');
  const outcomes = async () =>
    (await shop.query('select outcome from waybill.history')).map((row) => row.outcome);
  return { shop, bus, id, messageId, session, completing, complete, outcomes };
}

test('the job reads as completed, and can be neither cancelled nor completed again', async () => {
  const { shop, bus, id, messageId, complete } = await leased();
  await complete();
  expect(await shop.count('waybill.task where not done')).toBe(1);
  expect(await bus.job(messageId)).toMatchObject({ state: 'completed' });
  await expect(complete()).rejects.toThrow();
  expect(await shop.query(`select waybill.ops_cancel('ada', '{${id}}') as n`)).toEqual([{ n: 0 }]);
  expect(await shop.count('waybill.task where cancelled')).toBe(0);
});

test.each([
  ['a rescue', () => 'select waybill.rescue()'],
  [
    'a failure that is stored after a lost answer',
    (id) => `select waybill.postpone(${id}, 1, 0, null, 'outage')`,
  ],
  ['a burial', (id) => `select waybill.bury(${id}, 1, 'permanent', '{}')`],
])('%s retires it as completed', async (_name, statement) => {
  const { shop, id, complete, outcomes } = await leased();
  await complete();
  await shop.query(statement(id));
  expect(await outcomes()).toEqual(['completed']);
  expect([await shop.count('waybill.task'), await shop.count('waybill.completion')]).toEqual([0, 0]);
});

test('a rescue passes over a task whose commit is under way, and takes it back if that rolls back', async () => {
  const { shop, completing, complete } = await leased();
  const underWay = await completing();
  await shop.query('select waybill.rescue()');
  expect(await shop.count("waybill.task where state = 'running'")).toBe(1);
  await underWay.query('rollback');
  await shop.query('select waybill.rescue()');
  await expect(complete()).rejects.toMatchObject({ code: 'WB001' });
  expect([
    await shop.count("waybill.task where state = 'ready'"),
    await shop.count('waybill.completion'),
  ]).toEqual([1, 0]);
});

test('a cancel that waited for the commit finds the job done', async () => {
  const { shop, bus, messageId, completing } = await leased();
  const underWay = await completing();
  const cancelling = bus.cancel(messageId);
  await shop.expectCount(
    "pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'",
    1,
  );
  await underWay.query('commit');
  expect(await cancelling).toBe(false);
  expect(await bus.job(messageId)).toMatchObject({ state: 'completed' });
});

test('a cancel whose snapshot is older than the commit gives way', async () => {
  const { messageId, session, complete } = await leased();
  const older = await session('begin isolation level repeatable read; select');
  await complete();
  await expect(older.query("select waybill.api_cancel_job($1, 'ada')", [messageId])).rejects.toMatchObject({
    code: '40001',
  });
});

test('a job that was cancelled first does not complete', async () => {
  const { shop, bus, messageId, complete } = await leased();
  expect(await bus.cancel(messageId)).toBe(true);
  await expect(complete()).rejects.toMatchObject({ code: 'WB001' });
  expect(await shop.count('waybill.completion')).toBe(0);
});
