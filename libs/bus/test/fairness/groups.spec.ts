import { eventually } from '@waybill/harness';
import { Client } from 'pg';
import { z } from 'zod';
import { defineEvent, defineJob, defineWorkflow, encryption, Runs, withOrigin } from '../../src/index.js';
import { explainWaits } from '../../src/ops/index.js';
import { claim } from '../../src/store/claims.js';
import { register } from '../../src/store/tasks.js';
import { afterTest, createPair, createService, gate, handler } from '../support/services.js';

const input = z.object({ account: z.string() });
const Import = defineJob('shop.import.v1', input);
const Other = defineJob('shop.other.v1', input);
const many = (account, length) => Array.from({ length }, () => ({ account }));
const send = (bus, account, length, job = Import, options = undefined) =>
  withOrigin({ organizationId: account }, () => bus.enqueueMany(job, many(account, length), options));
const byAccount = (_, { account }) => account;
const slots = (concurrency) => ({ queues: { default: { concurrency } } });
const sender = { roles: ['api'] };

function noting(options, contract = Import, seen = []) {
  const note = ({ account }) => void seen.push(account);
  return Object.assign(handler(contract, note, { transaction: false, ...options }), { seen });
}

/** Claims as a worker would that has room for `most` tasks, `free` slots, and `inLine` tasks claimed ahead. */
async function claimer(shop) {
  const worker = await register(shop, { processName: 'test', lease: 60_000 }, ['default'], []);
  const fair = { name: Import.name, queue: 'default', versions: new Map([[Import.name, null]]), fair: true };
  return async (most, free, inLine) => {
    const wants = [{ handler: fair, most, free, inLine }];
    return (await claim(shop, worker, { finished: [], recovered: [], slots: { default: most }, wants })).rows;
  };
}

describe('G9: groups take turns', () => {
  test("quick work isn't claimed ahead of a group that comes in the middle of another's backlog", async () => {
    const shop = await createService();
    const seen = [];
    const late = gate();
    const work = async ({ account }) => {
      // From here every slot stands still until the other group's task has committed.
      if (seen.push(account) === 300) void send(bus, 'small', 1).then(late.open);
      if (seen.length >= 300) await late;
    };
    const { bus } = await shop.start([handler(Import, work, { fair: true, transaction: false })], slots(4));
    await send(bus, 'bulk', 600);
    await eventually(() => expect(seen).toContain('small'));
    expect(seen.indexOf('small')).toBeLessThanOrEqual(300 + 2 * 4);
  });

  test('many groups each have a turn before any has its third, when claims run far ahead', async () => {
    const shop = await createService();
    const work = noting({ fair: byAccount });
    await shop.start([work]).then(({ stop }) => stop());
    await shop.query(`select waybill.enqueue('${Import.name}', json_build_object('account', 'a' || n / 4)::jsonb)
      from generate_series(0, 1199) n`);
    await shop.ops.pause({ handler: Import.name });
    await shop.start([work]);
    await shop.expectCount("waybill.task where group_name = ''", 0);
    await shop.ops.resume({ handler: Import.name });
    await shop.expectCount('waybill.history', 1200);
    expect(new Set(work.seen.slice(0, 600)).size).toBe(300);
  });

  test('a claim that runs ahead takes about one task of each group, and goes on round from the last', async () => {
    const shop = await createService();
    const { bus } = await shop.start([noting({ fair: true })], sender);
    for (const account of 'abcde') await send(bus, account, 5);
    const claimAhead = await claimer(shop);
    const ahead = async (...want) =>
      (await claimAhead(...want)).map(({ meta }) => meta.organizationId).join('');
    expect(await ahead(3, 0, 0)).toBe('abc');
    expect(await ahead(4, 0, 3)).toBe('deab');
    expect(await ahead(100, 0, 5)).toBe('');
    expect(await ahead(100, 0, 3)).toBe('cd');
    expect(await ahead(100, 7, 0)).toBe('eabcdea');
  });

  test('claims over many groups, small and large, keep to the round and pass over a locked task', async () => {
    const shop = await createService();
    await shop.start([noting({ fair: true })], sender);
    const sizes = Array.from({ length: 60 }, (_, n) => (n % 25 === 24 ? 200 : 4));
    await shop.query(
      `insert into waybill.task (handler, body, group_name)
       select $1, '', 100 + n - 1 from unnest($2::int[]) with ordinality s(size, n), generate_series(1, size) order by n`,
      [Import.name, sizes],
    );
    const tasks = await shop.query('select id, group_name from waybill.task order by id');
    const holder = new Client(shop.url);
    await holder.connect();
    afterTest(() => holder.end());
    await holder.query(`begin; select from waybill.task where id = ${tasks.splice(8, 1)[0].id} for share`);
    const lines = sizes.map((_, n) => tasks.filter((task) => task.group_name === `${100 + n}`));
    const rounds = [0, 1, 2].flatMap((round) => lines.map((line) => line[round].id));

    const ahead = await claimer(shop);
    const claimed = [];
    for (const most of [12, 10, 25, 30, 59, 44]) claimed.push(...(await ahead(most, 0, 0)));
    expect(claimed.map(({ id }) => id)).toEqual(rounds);
  });

  test('tasks that were stored before `fair` was on get their groups, whether ready, delayed or behind a key', async () => {
    const shop = await createService();
    const { bus } = await shop.start([noting()], sender);
    await send(bus, 'bulk', 2100, Import, { delay: '1 day' });
    await send(bus, 'bulk', 3);
    await send(bus, 'small', 2, Import, { key: 'k' });
    await shop.ops.pause({ handler: Import.name });

    const work = noting({ fair: true });
    await shop.start([work], slots(1));
    await shop.expectCount('waybill.task where group_name is null', 0);
    await shop.ops.resume({ handler: Import.name });
    await eventually(() => expect(work.seen).toEqual(['bulk', 'small', 'bulk', 'small', 'bulk']));
  });

  test('a replica without `fair` runs grouped and ungrouped tasks, and one that was not migrated for it says so', async () => {
    const shop = await createService();
    const { bus } = await shop.start([noting({ fair: byAccount })], sender);
    await send(bus, 'first', 1);
    const plain = noting();
    const before = await shop.start([plain]);
    await eventually(() => expect(plain.seen).toEqual(['first']));
    await before.stop();

    const fair = noting({ fair: true });
    const { logs } = await shop.start([fair], { migrate: false });
    await send(bus, 'second', 1);
    await eventually(() => expect(fair.seen).toEqual(['second']));
    expect(logs).toContainEqual(expect.objectContaining({ level: 40, handlers: [Import.name] }));
  });

  test('a look for ungrouped tasks that was slow does not put off the next', async () => {
    const shop = await createService();
    const { bus } = await shop.start([noting()], sender);
    await shop.query(`alter function waybill.adopt_tasks rename to adopt_at_once;
      create sequence looks;
      create function waybill.adopt_tasks(jsonb, bigint, out last_id bigint, out adopted integer) language plpgsql as $$
      begin
        select * into last_id, adopted from waybill.adopt_at_once($1, $2);
        if nextval('public.looks') = 1 then perform pg_sleep(1); end if;
      end $$`);
    const fair = noting({ fair: true });
    await shop.start([fair], { migrate: false });
    await shop.expectCount('looks where is_called', 1);
    await send(bus, 'late', 1);
    await eventually(() => expect(fair.seen).toEqual(['late']), { timeout: 30_000 });
  });

  test("a fair handler's backlog doesn't hold up the other handlers of its queue", async () => {
    const shop = await createService();
    const seen = [];
    const providers = [noting({ fair: true }, Import, seen), noting({}, Other, seen)];
    const { bus } = await shop.start(providers, sender);
    await send(bus, 'bulk', 5);
    await send(bus, 'other', 2, Other);
    await shop.start(providers, slots(1));
    await eventually(() => expect(seen).toHaveLength(7));
    expect(seen.slice(0, 4)).toEqual(['bulk', 'other', 'bulk', 'other']);
  });

  test("another service's events are grouped by the subscriber's function, and fill its batches in turn", async () => {
    const Imported = defineEvent('shop.imported.v1', input);
    const { shop, depot } = await createPair([Imported]);
    const calls = [];
    const take = (items) => void calls.push(items.map(({ payload }) => payload.account).join(''));
    await depot.start(
      [handler(Imported, take, { subscriber: 'stock', batch: 4, fair: byAccount })],
      slots(1),
    );
    await depot.ops.pause({ queue: 'default' });
    const { bus } = await shop.start();
    for (const account of 'aaaaaabb') await bus.publish(Imported, { account });
    await depot.expectCount("waybill.task where group_name <> ''", 8);
    await depot.ops.resume({ queue: 'default' });
    await eventually(() => expect(calls).toEqual(['abab', 'aaaa']));
  });

  test("a workflow's turns are grouped, and a run that sleeps holds no place in its limit", async () => {
    const Sync = defineWorkflow('shop.sync.v1', input);
    const steps = [];
    class Syncing {
      @Runs(Sync, { fair: byAccount, limit: { concurrency: 1 } })
      async run({ account }, flow) {
        await flow.step('begin', () => void steps.push(account));
        await flow.sleep('rest', '1h');
        await flow.step('end', () => void steps.push(account.toUpperCase()));
      }
    }
    const shop = await createService();
    const { bus } = await shop.start([Syncing]);
    await bus.transaction(async (tx) => {
      for (const account of 'aaab') await tx.start(Sync, { account });
    });
    await shop.expectCount("waybill.run where state = 'waiting'", 4);
    await shop.advanceClock('1h');
    await eventually(() => expect(steps.join('')).toBe('abaaBAAA'));
  });
});

describe("a group's function", () => {
  test('that throws or gives no name loses nothing, and any name can be stored', async () => {
    const shop = await createService();
    const names = { long: 'é'.repeat(5000), zero: 'a\0b', number: 7, empty: '', object: {} };
    const fair = (_, { account }) => {
      if (account === 'throws') throw new Error('no such account');
      return account === 'rejects' ? Promise.reject(new Error('late')) : names[account];
    };
    const { bus, logs } = await shop.start([noting({ fair })]);
    await shop.ops.pause({ handler: Import.name });
    for (const account of ['throws', 'rejects', ...Object.keys(names)]) await send(bus, account, 1);
    await shop.query(`select waybill.enqueue('${Import.name}', '{"account": 1}')`);
    await shop.expectCount("waybill.task where group_name <> ''", 8);

    const rows = await shop.query('select group_name from waybill.task order by id');
    const [none, shortened] = ['(none)', expect.stringMatching(/^é{160}\.\.\.[0-9a-f]{32}$/)];
    expect(rows.map((row) => row.group_name)).toEqual([
      none,
      none,
      shortened,
      'a\uFFFDb',
      '7',
      none,
      none,
      none,
    ]);
    expect(logs).toContainEqual(expect.objectContaining({ level: 40, cause: 'no such account' }));
    await shop.ops.resume({ handler: Import.name });
    await shop.expectCount('waybill.history', 7);
    expect(await shop.expectDead(1)).toMatchObject([{ class: 'poison' }]);
  });

  test('waits for the key of an encrypted payload, and its errors quote nothing', async () => {
    const Secret = defineJob('shop.secret.v1', input, { codec: 'encryption' });
    const ring = (name, byte) => ({
      codecs: [encryption({ keys: { [name]: Buffer.alloc(32, byte).toString('base64') }, current: name })],
    });
    const fair = (_, { account }) => {
      if (account === 'hush') throw new Error(`no account ${account}`);
      return account;
    };
    const work = noting({ fair }, Secret);
    const shop = await createService();
    const { bus } = await shop.start([work], { ...sender, ...ring('k2', 2) });
    const [{ id }] = await send(bus, 'acme', 1, Secret);
    await send(bus, 'hush', 1, Secret);
    const keyless = await shop.start([work], ring('k1', 1));
    await eventually(async () => {
      const { items } = await explainWaits(new Map([['shop', shop]]), id);
      expect(items[0].reasons[0]).toMatchObject({
        kind: 'encryption_key',
        text: expect.stringContaining('"k2"'),
      });
    });
    await keyless.stop();

    await shop.ops.pause({ handler: Secret.name });
    const { logs } = await shop.start([work], ring('k2', 2));
    await shop.advanceClock('2m');
    await shop.expectCount(
      "waybill.task where group_name in ('acme', '(none)') and failing_since is null",
      2,
    );
    await shop.ops.resume({ handler: Secret.name });
    await eventually(() => expect(work.seen).toHaveLength(2));
    expect(logs).toContainEqual(
      expect.objectContaining({ level: 40, cause: expect.stringContaining('withheld') }),
    );
    expect(JSON.stringify(logs)).not.toContain('hush');
  });

  test('is not called again for a task that two workers died over', async () => {
    const shop = await createService();
    const fair = jest.fn(byAccount);
    const work = noting({ fair });
    const { bus } = await shop.start([work], sender);
    await send(bus, 'deadly', 1);
    for (let deaths = 0; deaths < 2; deaths++) {
      await shop.query(`select waybill.take_ungrouped(
        waybill.register_worker('doomed', '{}', 60000, '{}'), '{${Import.name}}', 10, 1000)`);
      await shop.query('delete from waybill.worker');
    }
    await shop.start([work]);
    await eventually(() => expect(work.seen).toEqual(['deadly']));
    expect(fair).not.toHaveBeenCalled();
  });
});
