// Waybill against itself: beside a million other tasks, over time, and with nothing to do.
import { mean, percentile } from '../../statistics.js';
import type { Run } from '../job.js';
import { idle as measureIdle } from '../rig/idle.js';
import { atLeast, atMost, type Group, run, type Target } from './group.js';

export const crowded: Group = async (bench) => {
  const beside = (kind: Run['kind'], crowd: number, keys?: number): Run =>
    run(
      'crowded',
      'waybill',
      8000,
      { jobs: true, keys },
      { kind, rounds: bench.flags.rounds, crowd: bench.scaled(crowd) },
    );
  // Loading a million rows is slow, so each of these repeats its drains in one database.
  const rows = {
    'Jobs, a million queued': beside('queued', 1_000_000),
    'Jobs, alone': beside('delayed', 0),
    'Jobs, a million delayed': beside('delayed', 1_000_000),
    'Keyed jobs, a million behind one dead key': beside('held', 1_000_000, 1000),
    'Keyed jobs, alone': beside('held', 0, 1000),
  };
  await bench.interleave(rows, 1);
  const against = (row: string, alone: string): Target =>
    atLeast(`${row} / alone`, bench.results.ratio(row, alone), 0.8);
  return [
    against('Jobs, a million queued', 'Jobs, alone'),
    against('Jobs, a million delayed', 'Jobs, alone'),
    against('Keyed jobs, a million behind one dead key', 'Keyed jobs, alone'),
  ];
};

export const soak: Group = async (bench) => {
  const { results } = bench;
  const [kept, pruned, tenths] = ['Top speed: nothing pruned', 'Top speed: pruning', 'Soak, each tenth'];
  // The pruner's rounds are ten polls apart. With these it works all through a run of a few seconds.
  const often = { pollIntervalMs: 100 };
  await bench.interleave({
    [kept]: run('produce', 'waybill', 6000, often, { warmUp: 2000 }),
    [pruned]: run('produce', 'waybill', 6000, { ...often, retentionMs: 250 }, { warmUp: 2000 }),
  });
  const steady = { rate: results.median(kept) / 2, seconds: bench.scaled(600) };
  if (steady.rate > 0)
    await bench.interleave(
      { [tenths]: run('soak', 'waybill', 0, { retentionMs: bench.scaled(10_000) }, steady) },
      1,
    );
  const drift = (figure: string): number =>
    mean(results.values(tenths, figure).slice(-3)) / mean(results.values(tenths, figure).slice(2, 5));
  return [
    atMost('Soak: memory, late / early', drift('memory'), 1.2),
    atLeast('Soak: rate, late / early', drift('rate'), 0.95),
    atMost('Soak: median latency, late / early', drift('latency'), 1.25),
    atMost('Soak: size of the task and outbox tables, late / early', drift('live tables'), 1.25),
    atMost("Soak: size of all the bus's tables, late / early", drift('all tables'), 1.25),
    atLeast('Soak: % of its rows pruned by the end', results.median(tenths, 'pruned'), 90),
    atLeast('Top speed with pruning throughout / without', results.ratio(pruned, kept), 0.85),
    atLeast('Top speed: % of its rows pruned by the end', results.median(pruned, 'pruned'), 50),
  ];
};

export const snapshot: Group = async (bench) => {
  const rows = {
    'Old snapshot: events': run(
      'snapshot',
      'waybill',
      12_000,
      {},
      { seconds: bench.scaled(90), warmUp: 4000 },
    ),
    'Old snapshot: jobs': run(
      'snapshot',
      'waybill',
      12_000,
      { jobs: true },
      { crowd: bench.scaled(100_000), warmUp: 4000 },
    ),
  };
  await bench.interleave(rows, 1);
  const ratio = (row: keyof typeof rows): number =>
    bench.results.median(row, 'held') / bench.results.median(row, 'free');
  return [
    atLeast('Draining with an old snapshot held open / with none', ratio('Old snapshot: events'), 0.7),
    atLeast('Jobs behind an old snapshot, after 100,000 / with none', ratio('Old snapshot: jobs'), 0.7),
  ];
};

export const idle: Group = async (bench) => {
  const row = 'Idle service processes';
  if (bench.wants(row)) bench.results.record(row, await measureIdle(bench.rig.node, bench.scaled(30)));
  const most = (figure: string): number => percentile(bench.results.values(row, figure), 1);
  return [
    atMost('Idle service: most resident MB', most('memory'), 150),
    atMost('Idle service: most % of a core', most('cpu'), 0.5),
  ];
};
