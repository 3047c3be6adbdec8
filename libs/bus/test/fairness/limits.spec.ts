import { eventually } from '@waybill/harness';
import { z } from 'zod';
import { Registry } from '../../src/engine/handlers/registry.js';
import { defineJob, defineWorkflow, handle, runs, withOrigin } from '../../src/index.js';
import { readStalls } from '../../src/store/stalls.js';
import { createService, gate, handler } from '../support/services.js';

const input = z.object({ account: z.string() });
const Sync = defineJob('shop.sync.v1', input);
const Other = defineJob('shop.other.v1', input);
const send = (bus, account, length) =>
  withOrigin({ organizationId: account }, () => bus.enqueueMany(Sync, Array(length).fill({ account })));

/** A handler whose calls stand still until `open`, and which notes the most that were under way, in all and by account. */
function held(options) {
  const { open, ...watch } = { now: {}, most: {}, open: gate() };
  const count = (names, by) => {
    for (const name of names) {
      watch.now[name] = (watch.now[name] ?? 0) + by;
      watch.most[name] = Math.max(watch.most[name] ?? 0, watch.now[name]);
    }
  };
  const work = async (given) => {
    const accounts = options.batch ? given.map(({ payload }) => payload.account) : [given.account];
    const names = new Set(['all', ...accounts]);
    count(names, 1);
    await open;
    await new Promise(setImmediate);
    count(names, -1);
  };
  return {
    ...watch,
    open: open.open,
    providers: [handler(Sync, work, options), handler(Other, () => undefined)],
  };
}

/** A later job of another handler has come and gone, so a claim has passed over whatever still waits. */
async function passOver(bus) {
  const { id } = await bus.enqueue(Other, { account: '' });
  await eventually(async () => expect(await bus.job(id)).toMatchObject({ state: 'completed' }));
}

describe('G9: a limit holds across replicas', () => {
  test.each([
    [{ limit: { concurrency: 3 }, transaction: false }, { all: 3, a: 3 }, 3],
    [{ limit: { concurrency: 2, perGroup: true } }, { all: 4, a: 2, b: 2 }, 4],
    [{ limit: { concurrency: 3, perGroup: 2 } }, { all: 3, a: 2, b: 1 }, 3],
    [{ limit: { concurrency: 2 }, batch: 5 }, { all: 2, a: 2 }, 10],
    [{ limit: { perGroup: 1 }, batch: 5 }, { all: 2, a: 1, b: 1 }, 10],
  ])('%j, and claims nothing ahead', async (options, atOnce, leased) => {
    const shop = await createService();
    const { providers, now, most, open } = held(options);
    const [{ bus }] = [await shop.start(providers), await shop.start(providers)];
    await send(bus, 'a', 60);
    await eventually(() => expect(now.a).toBe(atOnce.a));
    await send(bus, 'b', 60);
    await eventually(() => expect(now).toEqual(atOnce));
    await passOver(bus);
    expect(await shop.count(`waybill.task where state = 'running' and name = '${Sync.name}'`)).toBe(leased);

    open();
    await shop.expectCount(`waybill.history where name = '${Sync.name}'`, 120);
    expect(most).toMatchObject({ all: atOnce.all, a: atOnce.a });
  });

  test('it comes back when a worker dies, and suspects keep to it', async () => {
    const shop = await createService();
    const { providers, now, most, open } = held({ limit: { perGroup: 1 } });
    const { bus } = await shop.start(providers, { roles: ['api'] });
    await send(bus, 'a', 3);
    await shop.query(`update waybill.task set state = 'suspect', lost = 2;
      update waybill.task set state = 'running', lease = 1, worker = waybill.register_worker('gone', '{}', 3600000, '{}')
      where id = (select min(id) from waybill.task);
      update waybill.task set lost = 0 where state = 'running'`);
    await shop.start(providers);
    await passOver(bus);
    expect(now).toEqual({});

    await shop.query("update waybill.worker set seen_at = '-infinity', lease = '0' where name = 'gone'");
    await eventually(() => expect(now.a).toBe(1));
    await passOver(bus);
    await shop.advanceClock('1m');
    expect(await readStalls(shop)).toMatchObject([{ name: Sync.name, cause: 'limit' }]);
    open();
    await shop.expectCount(`waybill.history where name = '${Sync.name}'`, 3);
    expect(most.a).toBe(1);
  });

  test('it is named as the cause when only suspects wait for it', async () => {
    const shop = await createService();
    const { providers, now, open } = held({ limit: { perGroup: 1 } });
    const { bus } = await shop.start(providers);
    await send(bus, 'a', 3);
    await eventually(() => expect(now.a).toBe(1));
    await shop.query("update waybill.task set state = 'suspect', lost = 2 where state = 'ready'");
    await shop.advanceClock('1m');
    expect(await readStalls(shop)).toMatchObject([{ name: Sync.name, cause: 'limit' }]);
    open();
  });

  test("a rate for each group holds back that group alone, and isn't taken for a fault", async () => {
    const shop = await createService();
    const { providers, open } = held({ rateLimit: { limit: 2, per: '1h', perGroup: true } });
    open();
    const [{ bus }] = [await shop.start(providers), await shop.start(providers)];
    await send(bus, 'a', 5);
    await send(bus, 'b', 1);
    for (const done of [3, 5]) {
      await shop.expectCount(`waybill.history where name = '${Sync.name}'`, done);
      await passOver(bus);
      expect(await shop.count(`waybill.task where name = '${Sync.name}'`)).toBe(6 - done);
      await shop.advanceClock('1m');
      expect(await readStalls(shop)).toMatchObject([{ name: Sync.name, cause: 'rate_limit' }]);
      await shop.advanceClock('1h');
    }
    await shop.expectCount(`waybill.history where name = '${Sync.name}'`, 6);
    expect(await shop.count('waybill.group_rate_use')).toBe(1);
  });

  test("an open breaker lets one task through in all, and not one of each group's", async () => {
    const shop = await createService();
    let [calls, up] = [0, false];
    const work = () => {
      calls += 1;
      if (!up) throw new Error('down');
    };
    const options = { fair: true, limit: { concurrency: 1 }, breaker: { failures: 1, probeEvery: '1h' } };
    const { bus } = await shop.start([handler(Sync, work, options), handler(Other, () => undefined)]);
    await send(bus, 'a', 1);
    await shop.expectCount('waybill.breaker where opened_at is not null', 1);
    for (const account of 'bcd') await send(bus, account, 1);
    await shop.advanceClock('1h');
    await shop.expectCount('waybill.breaker where failures = 2', 1);
    await passOver(bus);
    expect(calls).toBe(2);
    up = true;
    await shop.advanceClock('1 day');
    await shop.expectCount(`waybill.history where name = '${Sync.name}'`, 4);
  });
});

test.each([
  [{ limit: {} }, 'limit: it limits nothing'],
  [{ limit: { perGroup: true } }, 'limit: it limits nothing'],
  [{ limit: 3 }, 'limit: Invalid input: expected object'],
  [{ limit: { concurrency: 0 } }, 'limit.concurrency: Too small'],
  [{ limit: { concurrency: 2, pergroup: true } }, 'limit: Unrecognized key: "pergroup"'],
  [{ limit: { concurrency: 2, perGroup: 3 } }, 'limit: `perGroup` is 3, which no group can reach'],
  [{ limit: { perGroup: 1 }, fair: false }, 'limit: `perGroup` needs groups'],
  [{ rateLimit: { limit: 1, per: '1s', perGroup: 2 } }, 'rateLimit: `perGroup` is 2'],
  [{ rateLimit: { limit: 1, per: '1s', perGroup: true }, fair: false }, 'rateLimit: `perGroup` needs groups'],
  [{ fair: 'account' }, 'fair: expected true, or a function'],
  [{ fair: new Function('return async () => "a"')() }, "fair: the function can't be async"],
])('%j is refused at start-up, by name', (options, fault) => {
  const start = (declaration) => () => new Registry([declaration], { queues: { default: {} } });
  const Flow = defineWorkflow('shop.flow.v1', input);
  expect(start(handle(Sync, () => undefined, options))).toThrow(`handle(shop.sync.v1), option ${fault}`);
  expect(start(runs(Flow, () => undefined, options))).toThrow(
    `runs(shop.flow.v1), option ${options.rateLimit ? 'rateLimit: a run has many turns' : fault}`,
  );
});
