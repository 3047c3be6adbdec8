import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { eventually, startProxy, testServers, uniquePrefix } from '@waybill/harness';
import { z } from 'zod';
import { defineJob } from '../../src/index.js';
import { aborted, afterTest, createService, gate, handler, record } from '../support/services.js';

const Work = defineJob('shop.work.v1', z.object({ text: z.string() }));
const works = (...texts) => texts.map((text) => ({ text }));
const work = handler(Work, ({ text }, ctx) => record(ctx, text));

function startChild(shop, options = {}) {
  const child = fork(join(__dirname, '../support/replica.js'), [
    JSON.stringify({ url: shop.url, ...options }),
  ]);
  const said = [];
  child.on('message', (message) => said.push(message));
  const exited = once(child, 'exit');
  afterTest(() => (child.kill('SIGKILL'), exited));
  return { child, exited, said, expectSaid: (message) => eventually(() => expect(said).toContain(message)) };
}

/** Does what the passing of a lease would, without the wait. */
const expireLeases = (shop) => shop.query("update waybill.worker set lease = '0'");

test('a healthy task outlasts its lease, with the connection pool full, and no second copy starts', async () => {
  const finish = gate();
  let calls = 0;
  const shop = await createService('shop', { lease: '4s', poolSize: 1 });
  const providers = [handler(Work, async ({ text }, ctx) => (calls++, await finish, record(ctx, text)))];
  const [{ bus }] = [await shop.start(providers), await shop.start(providers)];
  await bus.enqueue(Work, { text: 'long' });

  await shop.expectCount(
    'waybill.task t join waybill.worker w on w.id = t.worker and w.seen_at > t.started_at + w.lease * 1.2',
    1,
  );
  finish.open();
  await shop.expectCount('waybill.history where attempts is null', 1);
  expect([calls, await shop.effects()]).toEqual([1, ['long']]);
});

test("a worker that freezes past its lease loses its locks, is aborted, and can't commit", async () => {
  const shop = await createService();
  const { bus } = await shop.start([work], { roles: ['api'] });
  await bus.enqueue(Work, { text: 'until told' });
  const { child, expectSaid } = startChild(shop);
  await expectSaid('started until told');
  child.kill('SIGSTOP');
  await shop.expectCount("pg_stat_activity where datname = current_database() and state = 'active'", 1);
  await expireLeases(shop);

  const needsItsLocks = async ({ text }, ctx) => {
    await ctx.manager.query('lock table effect');
    await record(ctx, text);
  };
  const other = await shop.start([handler(Work, needsItsLocks)]);
  await shop.expectEffects(['until told']);
  await other.stop();
  child.kill('SIGCONT');
  await expectSaid('aborted until told');
  child.send('go on');

  await bus.enqueue(Work, { text: 'next' });
  await shop.expectEffects(['until told', 'next by the child']);
  const [first] = await shop.query('select failures, attempts from waybill.history order by id');
  expect(first).toMatchObject({ failures: 0, attempts: [{ kind: 'lost' }] });
});

test("a superseded worker can't commit even before it learns of it", async () => {
  const [started, finish] = [gate(), gate()];
  const shop = await createService();
  const { bus, logs } = await shop.start([
    handler(Work, async ({ text }, ctx) => (started.open(), await finish, record(ctx, text))),
  ]);
  await bus.enqueue(Work, { text: 'stale' });
  await started;
  await shop.query(
    "update waybill.task set state = 'scheduled', run_at = 'infinity', worker = null, lease = null",
  );
  finish.open();
  await eventually(() => expect(logs.map(({ outcome }) => outcome)).toContain('interrupted'));
  expect(await shop.effects()).toEqual([]);
  expect(await shop.count('waybill.task where failures = 0 and not waybill.is_done(id, done)')).toBe(1);
});

test('a worker that is cut off from the database aborts its tasks, and comes back with no restart', async () => {
  const started = gate();
  let reason;
  const shop = await createService();
  const proxy = await startProxy(shop.url);
  afterTest(() => proxy.close());
  const external = async ({ text }, ctx) => {
    if (reason) return record(ctx, text);
    started.open();
    reason = await aborted(ctx.signal);
  };
  const { bus } = await shop.start([handler(Work, external, { transaction: false })], {
    url: proxy.url,
    lease: '3s',
  });
  await bus.enqueue(Work, { text: 'again' });
  await started;

  await proxy.refuse();
  await eventually(() => expect(reason?.message).toMatch(/lease was lost/));
  expect(bus.health().status).toBe('unhealthy');
  await proxy.restore();
  await shop.expectEffects(['again']);
  await eventually(() => bus.health().status === 'healthy');
});

test('a task that kills its process every time becomes a dead letter, and its neighbours do not', async () => {
  const shop = await createService();
  const { bus } = await shop.start([work], { roles: ['api'] });
  await bus.enqueueMany(Work, works('a', 'killer', 'b', 'c'));

  for (let death = 0; death < 4; death++) {
    expect(await startChild(shop).exited).toEqual([null, 'SIGKILL']);
    await expireLeases(shop);
  }
  const { said } = startChild(shop);

  expect((await shop.expectDead(1))[0]).toMatchObject({
    class: 'poison',
    body: Buffer.from('{"text":"killer"}'),
  });
  await shop.expectCount('waybill.history where failures = 0', 3);
  expect((await shop.effects()).sort()).toEqual(['a by the child', 'b by the child', 'c by the child']);
  expect(said).not.toContain('started killer');
});

test("after a crash a long task doesn't hold up the others, and one that kills as it is read is buried unread", async () => {
  const finish = gate();
  let reads = 0;
  const Fatal = defineJob('shop.fatal.v1', z.object({}), { decode: () => (reads++, {}) });
  const shop = await createService();
  const providers = [
    handler(Work, async ({ text }, ctx) => (text === 'long' && (await finish), record(ctx, text))),
    handler(Fatal, () => undefined, { onDead: () => reads++ }),
  ];
  const { bus } = await shop.start(providers, { roles: ['api'] });
  await bus.enqueueMany(Work, works('long', 'short'));
  await bus.enqueue(Fatal, {});
  await shop.query("update waybill.task set state = 'suspect', lost = case name when $1 then 5 else 1 end", [
    Fatal.name,
  ]);
  reads = 0;

  await shop.start(providers);
  await shop.expectEffects(['short']);
  await shop.expectDead(1);
  expect(reads).toBe(0);
  finish.open();
  await shop.expectEffects(['short', 'long']);
});

test('on SIGTERM running tasks finish or are handed back at the deadline, uncharged, and the process ends', async () => {
  const { amqpUrl, redisUrl } = testServers();
  const prefix = uniquePrefix();
  const shop = await createService('shop', { prefix });
  const { bus } = await shop.start([work], { roles: ['api'] });
  await bus.enqueueMany(Work, works('until told', 'for ever', 'backlog'));
  const options = {
    amqpUrl,
    redisUrl,
    prefix,
    shutdownDeadline: '4s',
    queues: { default: { concurrency: 2 } },
  };
  const { child, exited, said, expectSaid } = startChild(shop, options);
  await expectSaid('started until told');
  await expectSaid('started for ever');

  child.kill('SIGTERM');
  await expectSaid('draining');
  child.send('go on');

  expect(await exited).toEqual([0, null]);
  expect(said).toContain('aborted for ever');
  expect(await shop.effects()).toEqual(['until told by the child']);
  const handedBack = { state: 'ready', failures: 0, lost: 0 };
  expect(await shop.query('select state, failures, lost from waybill.task')).toEqual([
    handedBack,
    handedBack,
  ]);
  expect(await shop.count('waybill.worker')).toBe(0);
});

test('a drain turns not ready before it waits, and closes nothing that a running task needs', async () => {
  const [started, finish] = [gate(), gate()];
  const shop = await createService('shop', { shutdownDeadline: '1m' });
  const { bus } = await shop.start([
    handler(
      Work,
      async ({ text }, ctx) => (started.open(), await finish, await ctx.progress(1), record(ctx, text)),
    ),
  ]);
  await bus.enqueue(Work, { text: 'running' });
  await started;
  expect(bus.health().status).toBe('healthy');

  const drained = bus.drain();
  expect(bus.health()).toMatchObject({
    status: 'unhealthy',
    checks: { process: { detail: 'shutting down' } },
  });
  await bus.enqueue(Work, { text: 'accepted, not run' });
  finish.open();
  await drained;
  expect(await shop.effects()).toEqual(['running']);
});
