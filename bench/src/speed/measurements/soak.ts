import { median } from '../../statistics.js';
import type { Env } from '../contenders/contender.js';
import { loadWaybill, prepared } from '../contenders/index.js';
import type { Figures, Job } from '../job.js';
import { readNumber } from '../sql.js';
import { Tally } from '../tally.js';
import { microseconds, millisecondsSinceSent } from '../work.js';
import { inSender } from './latency.js';
import { hastenPruning, prunedShare } from './pruning.js';

/** Of the bus's tables whose names match, with their indexes, in both databases. */
async function megabytesOf({ databases }: Env, pattern: string): Promise<number> {
  const sql = `select sum(pg_total_relation_size(oid)) / 1e6 from pg_class
    where relnamespace = 'waybill'::regnamespace and relkind = 'r' and relname ~ '${pattern}'`;
  return (await readNumber(databases.sender, sql)) + (await readNumber(databases.receiver, sql));
}

/** Events at a steady `rate` for `seconds`, in ten periods of as many events. Each figure has a value for each. */
export async function soak(job: Job): Promise<Figures> {
  const { rate = 1, seconds = 1, env } = job;
  const waybill = await prepared(loadWaybill(job));
  await hastenPruning(env);
  const count = Math.round(rate * seconds);
  let times: number[] = [];
  const tally = new Tally(count, (item) => times.push(millisecondsSinceSent(item)));
  const consumer = await waybill.consumer(tally.done);
  const pacing = inSender({ ...job, measure: 'pace', count, warmUp: 0 });
  await tally.reaches(1);
  const figures: Record<string, number[]> = {};
  for (let period = 1; period <= 10; period++) {
    const [startedAt, before] = [microseconds(), tally.calls];
    times = [];
    await tally.reaches(Math.round((count * period) / 10));
    const values = {
      rate: ((tally.calls - before) * 1e6) / (microseconds() - startedAt),
      latency: median(times),
      memory: process.memoryUsage.rss() / 1e6,
      'live tables': await megabytesOf(env, '^(task|completion|wake|outbox)$'),
      'all tables': await megabytesOf(env, ''),
    };
    for (const [figure, value] of Object.entries(values)) (figures[figure] ??= []).push(value);
  }
  await pacing;
  await consumer.close();
  await tally.checkOnce(count, env.databases.receiver);
  return { ...figures, pruned: await prunedShare(env, count) };
}
