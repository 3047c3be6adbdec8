import { defineEvent, defineJob, defineSchedule, defineWorkflow, hear } from '@waybill/bus';
import { z } from 'zod';
import { secretOf } from './secrets.js';
import { TICK_EVERY_MS } from './tables.js';

const numbered = z.object({ number: z.int(), key: z.string() });
export type Numbered = z.infer<typeof numbered>;

const byKey = { key: ({ key }: Numbered): string => key };

export const Wide = defineEvent('chaos.wide.v1', numbered, byKey);
export const Narrow = defineEvent('chaos.narrow.v1', numbered, byKey);

/** Stands in for some wide events. One whose secret has changed is a dead letter, and so counts as lost. */
export const Sealed = defineEvent(
  'chaos.sealed.v1',
  numbered.extend({ secret: z.string() }).refine(({ number, secret }) => secret === secretOf(number)),
  { ...byKey, codec: ['encryption', 'claim-check'] },
);

/** What the handler with no transaction sends, which commits with its completion. */
export const Called = defineJob('chaos.called.v1', numbered, byKey);

export const Tick = defineJob('chaos.tick.v1', z.object({}));

/** Every occurrence is to run, so a missing one can be told as well as a doubled one. */
export const ticking = defineSchedule('tick', {
  job: Tick,
  payload: {},
  every: TICK_EVERY_MS,
  misfire: 'all',
  overlap: 'allow',
});

const chore = z.object({ round: z.number(), name: z.string() });
export type Chore = z.infer<typeof chore>;

export const Limited = defineJob('chaos.limited.v1', chore);
export const InLine = defineJob('chaos.in-line.v1', chore, { key: ({ round }) => `round-${round}` });
export const Debounced = defineJob('chaos.debounced.v1', chore);
export const Delayed = defineEvent('chaos.delayed.v1', chore);
export const Unkeyed = defineEvent('chaos.unkeyed.v1', chore);

const order = z.object({ number: z.int() });
export type Order = z.infer<typeof order>;

const byOrder = { key: ({ number }: Order): string => `order-${number}` };

export const Ordered = defineEvent('chaos.ordered.v1', order, byOrder);
export const Billed = defineEvent('chaos.billed.v1', order, byOrder);
export const Paid = defineEvent('chaos.paid.v1', order, byOrder);

export const Fulfil = defineWorkflow('chaos.fulfil.v1', order, {
  ...byOrder,
  hears: [hear(Paid, byOrder.key)],
});
export const Cancel = defineJob('chaos.cancel.v1', z.object({ id: z.string() }));

const parcel = order.extend({ parcel: z.int() });
export const Pack = defineJob('chaos.pack.v1', parcel);
export const PackRun = defineWorkflow('chaos.pack-run.v1', parcel);
