import { eventually } from '@waybill/harness';
import { z } from 'zod';
import { defineEvent } from '../../src/index.js';
import { createPair, handler, record } from '../support/services.js';

const Noted = defineEvent('shop.noted.v1', z.object({ text: z.string() }), { key: ({ text }) => text });

const Unkeyed = defineEvent('shop.unkeyed.v1', z.object({ text: z.string() }));

/** One statement stored the task and leased it. */
const TOGETHER = 'waybill.history where started_at = created_at';

/** Publishes one event at a time until one meets a worker that is between its own rounds. */
async function startWithEventClaimedAtIntake(event = Noted) {
  const { shop, depot } = await createPair([event]);
  await depot.start([handler(event, ({ text }, ctx) => record(ctx, text), { subscriber: 'notes' })]);
  const { bus } = await shop.start([]);
  const sent = [];
  const publish = (text) => bus.publish(event, { text }).then(() => sent.push(text));
  await eventually(async () => {
    await publish(`note ${sent.length}`);
    await depot.expectCount('waybill.history', sent.length);
    expect(await depot.count(TOGETHER)).toBeGreaterThan(0);
  });
  return { depot, publish, sent };
}

test.each([Noted, Unkeyed])(
  'the intake leases a lone $name to its own worker, but not past a pause',
  async (event) => {
    const { depot, publish, sent } = await startWithEventClaimedAtIntake(event);
    await depot.ops.pause({ queue: 'default' });
    await publish('paused');
    await depot.expectCount("waybill.task where state = 'ready' and started_at is null", 1);
    await depot.ops.resume({ queue: 'default' });
    await depot.expectEffects(sent);
  },
);

test('an event is stored all the same when the claim beside it fails', async () => {
  const { depot, publish } = await startWithEventClaimedAtIntake();
  await depot.query(`create or replace function waybill.claim_fresh(p_worker integer, p_slots jsonb, p_wants jsonb)
    returns setof waybill.leased language plpgsql as 'begin perform 1 / 0; end'`);
  for (const text of ['a', 'b', 'c']) {
    await publish(text);
    await depot.expectCount(`effect where value = '${text}'`, 1);
  }
  expect(await depot.count('waybill.dead_letter')).toBe(0);
});
