import { eventually } from '@waybill/harness';
import { defineJob, handle } from '../../src/index.js';
import { claim } from '../../src/store/claims.js';
import { register, tripBreaker } from '../../src/store/tasks.js';
import { createStore, k2, keyed, long } from '../codecs/support.js';
import { afterTest, gate } from '../support/services.js';
import { Note, note, startShop, write } from './support.js';

const expiresIn = '10m';

/** A service whose worker is the test's own claims. Each retires what the one before it brought. */
async function withNoWorker(options = {}) {
  const shop = await startShop({ roles: ['api'] });
  const worker = await register(shop, { processName: 'test', lease: 60_000 }, ['default'], [Note.name]);
  const handler = { name: Note.name, queue: 'default', versions: new Map([[Note.name, {}]]), ...options };
  let finished = [];
  async function take(most = 1) {
    const request = { finished, recovered: [], slots: { default: most }, wants: [{ handler, most }] };
    finished = (await claim(shop, worker, request)).rows;
    return finished.map(({ body }) => JSON.parse(body).text);
  }
  return { shop, take };
}

test.each([
  ['a rate', { rateLimit: { limit: 1, per: 3_600_000 } }],
  ['a limit', { limit: { concurrency: 1 } }],
  ["an open breaker's probe", { breaker: { failures: 1, probeEvery: 60_000 } }],
])('more expired tasks than one claim can end use up nothing of %s', async (_what, options) => {
  const { shop, take } = await withNoWorker(options);
  if (options.breaker) await tripBreaker(shop, Note.name, options.breaker, 'down');
  await shop.bus.enqueueMany(Note, Array(2001).fill({ text: 'late' }), { expiresIn });
  await shop.bus.enqueue(Note, { text: 'wanted' });
  await shop.advanceClock('11m');
  expect([...(await take()), ...(await take())]).toEqual(['wanted']);
  expect(await shop.count("waybill.history where outcome = 'expired'")).toBe(2001);
});

describe('a debounced job with a key, when a change comes before every claim,', () => {
  const options = { key: 'order', debounce: { wait: '2m', maxWait: '5m' } };

  test('runs after maxWait', async () => {
    const { shop, take } = await withNoWorker();
    const ran = [];
    for (let minute = 0; minute <= 6; minute++) {
      await shop.bus.enqueue(Note, { text: `${minute}` }, options);
      ran.push(...(await take()));
      await shop.advanceClock('1m');
    }
    expect(ran).toEqual(['5']);
  });

  test('keeps the turn that it has waited for, while another job of its key is behind it', async () => {
    const { shop, take } = await withNoWorker();
    await shop.bus.enqueue(Note, { text: 'overdue' }, options);
    await take();
    await shop.advanceClock('5m');
    await take(0);
    await shop.bus.enqueue(Note, { text: 'other' }, { key: 'order' });
    await shop.bus.enqueue(Note, { text: 'next' }, options);
    expect([await take(), await take()]).toEqual([['overdue'], ['other']]);
  });
});

test('a task expires while it waits for an encryption key', async () => {
  const Secret = defineJob('shop.secret.v1', note, { codec: 'encryption' });
  const lacking = { ...keyed({ k2 }), encode: keyed().encode };
  const shop = await startShop({ handlers: [handle(Secret, write)], codecs: [lacking] });
  const code = await shop.bus.enqueue(Secret, { text: 'code' }, { expiresIn });
  await shop.expectCount('waybill.task where waiting_for is not null', 1);
  await shop.advanceClock('11m');
  await eventually(async () => expect(await shop.stateOf(code)).toBe('expired'));
});

test("a task whose time runs out in a worker's hands doesn't start", async () => {
  const Large = defineJob('shop.large.v1', note, { codec: 'claim-check' });
  const [started, release] = [gate(), gate()];
  const slowly = async ({ text }, ctx) => {
    started.open();
    await release;
    await write({ text: text[0] }, ctx);
  };
  const { codecs } = createStore({ bytesAtOnce: 1 });
  const shop = await startShop({ handlers: [handle(Large, slowly, { timeout: '1h' })], codecs, lease: '1h' });
  await shop.bus.enqueue(Large, { text: long('a') });
  await started;
  const late = await shop.bus.enqueue(Large, { text: long('b') }, { expiresIn: '1m' });
  await shop.expectCount("waybill.task where state = 'running'", 2);

  // A worker goes by its own clock, which here moves on once the answer to its claim has come.
  const probe = await shop.bus.enqueue(Large, { text: 'c' });
  await eventually(async () => expect(await shop.stateOf(probe)).toBe('running'));
  const now = performance.now.bind(performance);
  const clock = jest.spyOn(performance, 'now').mockImplementation(() => now() + 61_000);
  afterTest(() => clock.mockRestore());
  await shop.advanceClock('61s');
  release.open();
  await shop.expectCount('waybill.history', 3);
  expect([await shop.stateOf(late), (await shop.effects()).sort()]).toEqual(['expired', ['a', 'c']]);
});

test("a task whose time runs out while its claim is under way doesn't start", async () => {
  const shop = await startShop();
  await shop.query(`
    create function dawdle() returns trigger language plpgsql as 'begin perform pg_sleep(1.5); return null; end';
    create trigger dawdle after update on waybill.task
      for each row when (new.state = 'running') execute function dawdle()`);
  const late = await shop.bus.enqueue(Note, { text: 'late' }, { expiresIn: '1s' });
  await shop.expectCount('waybill.history', 1);
  expect([await shop.stateOf(late), await shop.effects()]).toEqual(['expired', []]);
});
