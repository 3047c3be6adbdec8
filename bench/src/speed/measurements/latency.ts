import { setTimeout as sleep } from 'node:timers/promises';
import { percentile } from '../../statistics.js';
import { Child } from '../child.js';
import { loadSender, prepared } from '../contenders/index.js';
import type { Figures, Job } from '../job.js';
import { Tally } from '../tally.js';
import { millisecondsSinceSent, payload } from '../work.js';
import { effectsAt } from './drain.js';
import { type Journey, readStages } from './stages.js';

let sender: Child<Job, Figures> | undefined;

/** Runs a job in a second process, which stays as warm as this one. */
export function inSender(job: Job): Promise<Figures> {
  sender ??= new Child(new URL('../measure.js', import.meta.url));
  return sender.ask(job);
}

/** Sends `count` items at a steady `rate`, however long each takes, after `warmUp` that go three times as fast. */
export async function pace(job: Job): Promise<Figures> {
  const { count, rate = Infinity, warmUp } = job;
  const producer = await (await loadSender(job)).producer();
  const startedAt = performance.now();
  const sending = new Set<Promise<unknown>>();
  for (let n = 0; n < warmUp + count; n++) {
    const periods = n - (2 / 3) * Math.min(n, warmUp);
    const early = startedAt + (periods * 1000) / rate - performance.now();
    if (early > 0) await sleep(early);
    // A system that can't keep up shows as a falling rate, not as memory that grows without bound.
    if (sending.size >= 1000) await Promise.race(sending);
    const sent: Promise<unknown> = producer.send(payload(n)).then(() => sending.delete(sent));
    sending.add(sent);
  }
  await Promise.all(sending);
  await producer.close();
  return {};
}

/** In milliseconds, from the start of the sender's transaction until the effect is written. */
export async function latency(job: Job): Promise<Figures> {
  const contender = await prepared(loadSender(job));
  const count = job.warmUp + job.count;
  const journeys: Journey[] = [];
  const tally = new Tally(count, (item) => {
    const handled = performance.timeOrigin + performance.now();
    if (item.n >= job.warmUp)
      journeys.push({ n: item.n, began: handled - millisecondsSinceSent(item), handled });
  });
  const consumer = await contender.consumer(tally.done);
  await Promise.all([inSender({ ...job, measure: 'pace' }), tally.reaches(count)]);
  await consumer.close();
  await tally.checkOnce(count, effectsAt(contender, job));
  const times = journeys.map(({ began, handled }) => handled - began);
  const stages = job.contender === 'waybill' ? await readStages(job.env, journeys) : {};
  return { p50: percentile(times, 0.5), p99: percentile(times, 0.99), ...stages };
}
