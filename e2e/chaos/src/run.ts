import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '@waybill/harness';
import { STALL_LIMIT_MS } from './calm.js';
import { check, checkRuns, readRecords, readTicks } from './checker.js';
import { checkChores, type ChoreRow, missingChores } from './chore-checker.js';
import { countApplied, type History, stallFailures, sumUpStalls } from './history.js';
import { Nemesis } from './nemesis.js';
import { checkOrders, type Deed } from './order-checker.js';
import { planBursts } from './plan.js';
import type { Report, RunOptions } from './report.js';
import { SABOTAGE } from './sabotage.js';
import type { Servers } from './servers/index.js';
import { orderEvery, scriptOf } from './services/orders.js';
import { TICK_EVERY_MS } from './services/tables.js';
import { replicaNames, System } from './system.js';
import { POLL_EVERY_MS, Traffic } from './traffic.js';
import { unless } from './unless.js';

/** One can miss, if it strikes while few events flow. */
const CRASHES_TO_LOSE_A_NOTE = 3;

/** Of the chores that are missing. */
const MOST_NAMED = 10;

/** When `signal` aborts, the run stops where it is and reports on what it has done. */
export async function runChaos(
  servers: Servers,
  options: RunOptions,
  logFolder: string,
  say: (line: string) => void,
  signal = new AbortController().signal,
): Promise<Report> {
  const { seed, events, replicas = 3, sabotage } = options;
  // Each fault and each wait of a burst listens to it.
  setMaxListeners(0, signal);
  const system = new System(servers);
  try {
    await system.prepare(seed, orderEvery(events), replicas, logFolder);
    // Before the schedule's first round, so that no task is stored by the rules that the sabotage replaces.
    if (sabotage) await system.run('subscriber', SABOTAGE[sabotage]);
    await system.start();
    const began = Date.now();
    const history: History = { bursts: [], failures: [] };
    const traffic = new Traffic(system, seed, events);
    const horizon = await unless(signal, async () => {
      await new Nemesis(system, traffic, history, say, signal).run(
        planBursts(options, replicaNames(replicas)),
      );
      say('Waiting for the last effects');
      await traffic.finish(signal);
      await traffic.finishOrders(STALL_LIMIT_MS, signal);
      const caughtUpTo = await scheduleCatchesUp(system);
      await choresCatchUp(system, caughtUpTo);
      return caughtUpTo;
    }).catch((error: Error) => void history.failures.push(error.message));
    return await report(system, options, history, began, horizon);
  } finally {
    await system.stop();
  }
}

async function report(
  system: System,
  options: RunOptions,
  history: History,
  began: number,
  horizon?: Date,
): Promise<Report> {
  const deeds = await eventually(
    () => system.run<Deed>('subscriber', 'select number, name, detail, at from deed order by position'),
    { interval: 200 },
  );
  const records = await readRecords(system);
  const ticks = records.ticks.filter(({ occurrence }) => !horizon || occurrence <= horizon);
  const orders = new Map(
    records.committed
      .filter(({ number }) => number % orderEvery(options.events) === 0)
      .map(({ number }) => [number, scriptOf(options.seed, number)]),
  );
  const chores = await readChores(system);
  const rounds = ticks.map(({ occurrence }) => occurrence.getTime());
  const violations = {
    ...check({ ...records, ticks }),
    ...checkOrders(orders, deeds),
    ...checkChores(rounds, chores),
  };
  const rows = (wanted: string): number => deeds.filter(({ name }) => name === wanted).length;
  const crashes = countApplied(history)['lose unflushed commits'] ?? 0;
  const committed = records.committed.length;
  return {
    ...options,
    seconds: Math.round((Date.now() - began) / 1000),
    committed,
    effects: records.effects.length,
    repeatedCalls: records.calls.length - new Set(records.calls.map(({ number }) => number)).size,
    scheduleRuns: ticks.length,
    workflows: {
      runs: orders.size,
      completed: rows('ship'),
      undone: rows('undo reserve'),
      eventWon: rows('paid'),
      timeOutWon: rows('timed out'),
    },
    chores: {
      all: chores.length,
      debounced: chores.filter(({ name }) => name === 'debounced').length,
      leasedAtIntake: await countLeasedAtIntake(system),
    },
    lostNotes: system.lostNotes,
    applied: countApplied(history),
    stalls: sumUpStalls(history),
    violations,
    failures: [
      ...Object.entries(violations).flatMap(([name, count]) => (count === 0 ? [] : [`${name}: ${count}`])),
      ...missingChores(rounds, chores)
        .slice(0, MOST_NAMED)
        .map((chore) => `missing: ${chore}`),
      ...(await unroutedFailures(system)),
      ...(committed === options.events ? [] : [`${committed} of ${options.events} events were published`]),
      ...(crashes >= CRASHES_TO_LOSE_A_NOTE && system.lostNotes === 0
        ? [`${crashes} crashes lost none of the relay's notes, and so proved nothing`]
        : []),
      ...stallFailures(history),
      ...history.failures,
      ...system.crashes,
    ],
  };
}

const readChores = (system: System): Promise<ChoreRow[]> => system.queryBoth('select * from chore');

/** Every event here has a subscriber, so one that found no queue shows a binding that was late or lost. */
async function unroutedFailures(system: System): Promise<string[]> {
  const sql = `select name, count(*) from waybill.sent where outcome = 'unrouted' group by name`;
  const counts = await system.queryBoth<{ name: string; count: string }>(sql);
  return counts.map(({ name, count }) => `unrouted: ${count} of ${name}`);
}

/** One statement stored and leased such a task, so it has one time for both. */
const countLeasedAtIntake = (system: System): Promise<number> =>
  system.count(
    'publisher',
    `select count(*) from waybill.history where subscriber = 'chores' and started_at = created_at`,
  );

/** Waits for as long as the missing chores keep coming. The report counts the rest as lost. */
async function choresCatchUp(system: System, horizon: Date): Promise<void> {
  const rounds = (await readTicks(system))
    .filter(({ occurrence }) => occurrence <= horizon)
    .map(({ occurrence }) => occurrence.getTime());
  let [missing, movedAt] = [Infinity, Date.now()];
  while (missing > 0 && Date.now() - movedAt < STALL_LIMIT_MS) {
    await sleep(POLL_EVERY_MS);
    const { length } = missingChores(rounds, await readChores(system));
    if (length < missing) [missing, movedAt] = [length, Date.now()];
  }
}

/** Waits until every occurrence up to now has had a run, and returns that time. Later ones may be under way. */
async function scheduleCatchesUp(system: System): Promise<Date> {
  const horizon = new Date();
  await eventually(
    async () => {
      const due = (await readTicks(system)).filter(({ occurrence }) => occurrence <= horizon);
      const reached = due.some(({ occurrence }) => occurrence.getTime() > horizon.getTime() - TICK_EVERY_MS);
      if (!reached || checkRuns(due).missedRuns > 0) throw new Error('the schedule did not catch up');
    },
    { interval: 250 },
  );
  return horizon;
}
