import fc from 'fast-check';
import { z } from 'zod';
import { defineJob } from '../../src/index.js';
import { claim, reconcile } from '../../src/store/claims.js';
import { postpone, register, rescue } from '../../src/store/tasks.js';
import { createService, gate, handler, record } from '../support/services.js';

const schema = z.object({ key: z.string().optional(), n: z.number() });
const Step = defineJob('shop.step.v1', schema, { key: ({ key }) => key });
const steps = (key, count, from = 0) => Array.from({ length: count }, (_, n) => ({ key, n: from + n }));
const claimant = { name: Step.name, queue: 'default', versions: new Map([[Step.name, {}]]) };

/** A service whose workers are the test's own calls of the store. */
async function withNoWorker() {
  const shop = await createService();
  const { bus } = await shop.start([handler(Step, () => undefined)], { roles: ['api'] });
  const join = () => register(shop, { processName: 'test', lease: 60_000 }, ['default'], [Step.name]);
  const take = async (worker, want = {}, finished = []) => {
    const wants = [{ handler: claimant, most: 50, bytes: 1e6, followers: 50, ...want }];
    const { rows } = await claim(shop, worker, {
      finished,
      recovered: [],
      slots: { default: wants[0].most },
      wants,
    });
    return rows.map((row) => ({ ...row, ...JSON.parse(row.body) }));
  };
  return { shop, bus, join, take };
}
const numbers = (tasks) => tasks.map(({ n }) => n);

describe("a claim of a key's first task", () => {
  test('brings the next ones in order, up to the first that is delayed', async () => {
    const { bus, join, take } = await withNoWorker();
    await bus.enqueueMany(Step, steps('k', 3));
    await bus.enqueue(Step, { key: 'k', n: 3 }, { delay: '1h' });
    await bus.enqueueMany(Step, steps('k', 2, 4));
    expect(numbers(await take(await join()))).toEqual([0, 1, 2]);
  });

  test('brings none for a worker that asks for none, as a released one does', async () => {
    const { bus, join, take } = await withNoWorker();
    await bus.enqueueMany(Step, steps('k', 3));
    expect(numbers(await take(await join(), { followers: undefined }))).toEqual([0]);
  });

  test("brings none while an earlier claim's are yet to be handed back", async () => {
    const { shop, bus, join, take } = await withNoWorker();
    const [first, second] = [await join(), await join()];
    await bus.enqueueMany(Step, steps('k', 6));
    const [head] = await take(first, { followers: 2 });
    await postpone(shop, head, { delayMs: 0 });
    expect(numbers(await take(second))).toEqual([0]);
  });

  test('brings none for a handler whose subscriber was merged into another since its worker started', async () => {
    const { bus, join, take } = await withNoWorker();
    await bus.enqueueMany(Step, steps('k', 3));
    expect(numbers(await take(await join(), { handler: { ...claimant, storedAs: 'former' } }))).toEqual([0]);
  });
});

test('G2: a worker that believes itself idle is told of a task that it has yet to hand back', async () => {
  const { shop, bus, join, take } = await withNoWorker();
  const worker = await join();
  const wants = [{ handler: claimant, most: 1 }];
  const idly = () => claim(shop, worker, { finished: [], recovered: [], slots: {}, wants, suspects: true });
  await bus.enqueueMany(Step, steps('k', 2));
  const [head] = await take(worker);
  await postpone(shop, head, { delayMs: 60_000 });
  expect((await idly()).more).toBe(true);
  await reconcile(shop, worker, []);
  expect((await idly()).more).toBe(false);
});

test('G3: with any failures, hand-backs and dead workers, tasks that follow each other complete in order', async () => {
  const { shop, bus, join, take } = await withNoWorker();
  const move = fc.record({
    worker: fc.nat(1),
    action: fc.constantFrom('claim', 'claim', 'complete', 'complete', 'complete', 'fail', 'hand back', 'die'),
    followers: fc.nat(6),
  });
  let followed = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(move, { minLength: 25, maxLength: 40 }), async (moves) => {
      await shop.query('delete from waybill.task');
      await bus.enqueueMany(Step, [...steps('a', 30), ...steps('b', 30)]);
      const next = { a: 0, b: 0 };
      const fresh = async () => ({ id: await join(), inHand: [], finished: [] });
      const workers = [await fresh(), await fresh()];
      for (const { worker: index, action, followers } of moves) {
        const worker = workers[index];
        const [task] = worker.inHand;
        if (action === 'claim') {
          const tasks = await take(worker.id, { followers }, worker.finished.splice(0));
          followed += tasks.length - new Set(tasks.map(({ key }) => key)).size;
          worker.inHand.push(...tasks);
        } else if (action === 'complete' && task) {
          await shop.query('call waybill.complete($1, $2, null)', [[task.id], [task.lease]]);
          expect(task.n).toBe(next[task.key]++);
          worker.finished.push(worker.inHand.shift());
        } else if (action === 'fail' && task) {
          await postpone(shop, task, { delayMs: 0 });
          worker.inHand = worker.inHand.filter(({ key }) => key !== task.key);
        } else if (action === 'hand back') {
          worker.inHand = worker.inHand.slice(0, followers);
          await reconcile(shop, worker.id, [...worker.inHand, ...worker.finished]);
        } else if (action === 'die') {
          await shop.query('delete from waybill.worker where id = $1', [worker.id]);
          await rescue(shop);
          // A suspect is claimed in another way.
          await shop.query("update waybill.task set lost = 0 where state <> 'running'");
          workers[index] = await fresh();
        }
      }
      for (const { id } of workers) await reconcile(shop, id, []);
      const firsts = await take(workers[0].id, { followers: undefined });
      expect(Object.fromEntries(firsts.map(({ key, n }) => [key, n]))).toEqual(next);
    }),
    { seed: 15, numRuns: 12, endOnFailure: true },
  );
  expect(followed).toBeGreaterThan(20);
});

describe('a worker on a busy key', () => {
  async function runUntilFollowed(onFollowed) {
    const shop = await createService();
    let stoppedAt;
    const handle = async ({ n }, ctx) => {
      if (stoppedAt === undefined) {
        const behind = await ctx.manager.query(
          "select id from waybill.task where state = 'running' and not waybill.is_done(id, done) order by id",
        );
        if (behind.length >= 3) {
          stoppedAt = n;
          await onFollowed({ shop, behind });
        }
      }
      await record(ctx, String(n));
    };
    const { bus } = await shop.start([handler(Step, handle, { retry: [0] })]);
    await bus.enqueueMany(Step, steps('k', 150));
    await shop.expectCount('waybill.history', 150);
    return { shop, stoppedAt, all: numbers(steps('k', 150)).map(String) };
  }

  test('starts none of those that it leased behind a task that fails', async () => {
    const { shop, stoppedAt, all } = await runUntilFollowed(() => Promise.reject(new Error('once')));
    expect(stoppedAt).toBeDefined();
    expect(await shop.effects()).toEqual(all);
    expect(await shop.count('waybill.history where attempts is not null')).toBe(1);
  });

  test('leaves out one that is cancelled meanwhile', async () => {
    const cancelNext = ({ shop, behind }) => shop.query("select waybill.cancel($1, 'ada')", [[behind[1].id]]);
    const { shop, stoppedAt, all } = await runUntilFollowed(cancelNext);
    expect(await shop.effects()).toEqual(all.toSpliced(stoppedAt + 1, 1));
  });

  test('hands back those behind a task that turns out to be slow', async () => {
    const handedBack = gate();
    const wait = ({ shop }) =>
      shop.expectCount("waybill.task where state = 'running'", 1).then(handedBack.open);
    const { shop, all } = await runUntilFollowed(wait);
    await handedBack;
    expect(await shop.effects()).toEqual(all);
  });
});

test('a claim that goes on from a task passes over older ones, but not over a higher priority', async () => {
  const { shop, bus, join, take } = await withNoWorker();
  const worker = await join();
  await bus.enqueueMany(Step, steps(undefined, 5));
  const [, second] = await take(worker, { most: 2 });
  await reconcile(shop, worker, [second]);
  await bus.enqueue(Step, { n: 9 }, { priority: 5 });
  await shop.query("update waybill.task set run_at = run_at - interval '1 day' where priority = 5");

  expect(numbers(await take(worker, { most: 2, afterTask: second.id }))).toEqual([9, 2]);
  await reconcile(shop, worker, []);
  expect(numbers(await take(worker, { most: 2, afterTask: second.id }))).toEqual([9, 0]);
});
