import { z } from 'zod';
import { defineEvent } from '../../src/index.js';
import { receive, receiveAndLease } from '../../src/store/receiving.js';
import { createService, handler } from '../support/services.js';

const Noted = defineEvent('shop.noted.v1', z.object({}));
const NAME = `notes/${Noted.name}`;
const message = (id, more) => ({ id, source: 'shop', name: Noted.name, body: Buffer.from('{}'), ...more });

async function install() {
  const depot = await createService('depot');
  await depot.start([handler(Noted, () => undefined, { subscriber: 'notes' })], { roles: [], amqpUrl: [] });
  const [{ id: worker }] = await depot.query(
    "insert into waybill.worker (name, queues, lease) values ('w', '{default}', '1 hour') returning id",
  );
  /** With no claim to fall back on, so that whatever comes back was stored as leased. */
  async function store(messages, { handler: own, ...want } = {}) {
    const claimant = { name: NAME, queue: 'default', versions: new Map([[NAME, {}]]), ...own };
    const room = { slots: { default: 3 }, wants: [{ handler: claimant, most: 3, bytes: 100, ...want }] };
    return (await receiveAndLease(depot, messages, { worker, room, claims: false })).claimed;
  }
  return { depot, worker, store };
}

test('events that can all start are stored as leased, in order and without their duplicates', async () => {
  const { depot, worker, store } = await install();
  expect((await store([message('a')])).rows).toMatchObject([{ message_id: 'a', handler: NAME, failures: 0 }]);
  const { rows, more } = await store([message('c'), message('a'), message('b')]);
  expect([rows.map((row) => row.message_id), more]).toEqual([['c', 'b'], false]);
  expect((await store([message('d'), message('d')])).rows).toHaveLength(1);
  expect(await depot.count(`waybill.task where state = 'running' and worker = ${worker} and lease > 0`)).toBe(
    4,
  );
  expect(await depot.count('waybill.mark')).toBe(4);
});

const sql = (text) => (depot) => depot.query(text);

test.each([
  ['one has a key', { messages: [message('a'), message('b', { key: 'k' })] }],
  ['one can expire', { messages: [message('a', { meta: { expiresAt: Date.now() + 3_600_000 } })] }],
  ['one has no handler', { messages: [message('a'), message('b', { name: 'shop.other.v1' })] }],
  ['they outnumber the room', { messages: ['a', 'b', 'c', 'd'].map((id) => message(id)) }],
  ['their bodies are too large', { want: { bytes: 1 } }],
  ["the worker doesn't run their handler", { want: { handler: { versions: new Map([['other', {}]]) } } }],
  ['the handler is fair', { want: { handler: { fair: true } } }],
  ['the handler has a limit', { want: { handler: { limit: { concurrency: 9 } } } }],
  ['the handler has a limit for each group', { want: { handler: { limit: { perGroup: 9 } } } }],
  ['the handler has a rate limit', { want: { handler: { rateLimit: { limit: 9, per: 1000 } } } }],
  ['the queue is paused', { before: (depot) => depot.ops.pause({ queue: 'default' }) }],
  ['an older task is ready', { before: (depot) => receive(depot, [message('older')]) }],
  [
    'the breaker is open',
    {
      want: { most: 1, handler: { breaker: { failures: 1, probeEvery: 1000 } } },
      before: sql(`insert into waybill.breaker values ('${NAME}', 1, 'down', now(), now())`),
    },
  ],
])('they are left for a claim when %s', async (_why, { messages = [message('a')], want, before }) => {
  const { depot, store } = await install();
  await before?.(depot);
  expect(await store(messages, want)).toEqual({ rows: [], more: true });
  expect(await depot.count("waybill.task where message_id <> 'older' and lease is null")).toBe(
    messages.length,
  );
});

test('a worker that has been superseded is leased nothing', async () => {
  const { depot, store } = await install();
  await depot.query('delete from waybill.worker');
  await expect(store([message('a')])).rejects.toMatchObject({ code: 'WB003' });
});

test("one message keeps a task for each of a subscriber's handlers, beside its duplicate", async () => {
  const { depot } = await install();
  const kept = await depot.query(`
    select n::integer, handler from unnest(waybill.without_duplicates(array(
      select jsonb_populate_record(null::waybill.new_task, jsonb_build_object(
        'n', n, 'handler', handler, 'subscriber', 'notes', 'message_id', 'a', 'source', 'shop', 'marked', true
      )) from generate_series(1, 2) n, unnest('{one,other}'::text[]) handler
    ))) order by handler`);
  expect(kept).toEqual([
    { n: 1, handler: 'one' },
    { n: 1, handler: 'other' },
  ]);
});
