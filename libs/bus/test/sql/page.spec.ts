import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '@waybill/harness';
import { z } from 'zod';
import { defineEvent, defineJob } from '../../src/index.js';
import { fragmentsOf } from '../support/examples.js';
import { afterTest, createPair, handler, record } from '../support/services.js';
import { connect } from './support.js';

const PackOrder = defineJob('shop.order.pack.v1', z.object({ orderId: z.int() }));
const OrderChanged = defineEvent('shop.order.changed.v1', z.object({ id: z.int(), status: z.string() }), {
  key: (order) => String(order.id),
});

const page = readFileSync(join(__dirname, '../../../../docs/guides/send-from-sql.md'), 'utf8');
const blocks = (language) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, 'g'))].map(([, code]) => code);

test('the examples in send-from-sql.md run as they are written', async () => {
  expect(readFileSync(__filename, 'utf8')).toContain(fragmentsOf('send-from-sql').join(''));
  const [first, trigger, many, grants, ...others] = blocks('sql');
  expect(others).toEqual([]);
  const { shop, depot } = await createPair([OrderChanged]);
  await shop.query('create table orders (id integer primary key, status text not null)');
  await depot.start([
    handler(OrderChanged, ({ status }, ctx) => record(ctx, status), { subscriber: 'stock' }),
  ]);
  const { bus } = await shop.start([
    handler(PackOrder, ({ orderId }, ctx) => record(ctx, `packed ${orderId}`)),
  ]);
  const session = await connect(shop.url);

  await session.query(first);
  await shop.expectEffects(['packed 1']);

  await session.query(trigger);
  await bus.transaction(async (tx) => {
    await tx.publish(OrderChanged, { id: 1, status: 'from the library' });
    await tx.manager.query("update orders set status = 'checked'");
  });
  await session.query("update orders set status = 'paid'");
  await depot.expectEffects(['paid', 'checked', 'from the library', 'paid']);

  await session.query(many);
  await session.query(many);
  expect(
    await shop.query('select state, priority from waybill.task where not waybill.is_done(id, done)'),
  ).toEqual([{ state: 'scheduled', priority: -10 }]);

  const importer = `${shop.name}_importer`;
  await shop.query(`create role ${importer}`);
  afterTest(() => shop.query(`drop owned by ${importer}; drop role ${importer}`));
  await session.query(`${grants.replaceAll('importer', importer)} set role ${importer}`);
  const [{ id }] = await session.query('select waybill.enqueue($1, $2) as id', [
    PackOrder.name,
    '{"orderId": 2}',
  ]);
  await eventually(async () => expect(await bus.job(id)).toMatchObject({ state: 'completed' }));
  await expect(session.query('select from waybill.task')).rejects.toMatchObject({ code: '42501' });
});
