import type { Violations } from './checker.js';
import type { ChoreViolations } from './chore-checker.js';
import type { Stalls } from './history.js';
import type { OrderViolations } from './order-checker.js';
import type { PlanOptions } from './plan.js';
import type { Sabotage } from './sabotage.js';

export interface RunOptions extends PlanOptions {
  events: number;
  sabotage?: Sabotage;
  /** Of each service. Default 3. */
  replicas?: number;
}

export interface Report extends RunOptions {
  seconds: number;
  committed: number;
  effects: number;
  /** How often the handler with no transaction ran again for an event, as it may. */
  repeatedCalls: number;
  scheduleRuns: number;
  /** The orders' runs, how they ended, and how their waits for a payment did. */
  workflows: Record<'runs' | 'completed' | 'undone' | 'eventWon' | 'timeOutWon', number>;
  /** The chores that ran, the debounced jobs among them, and the events that the intake stored as leased. */
  chores: Record<'all' | 'debounced' | 'leasedAtIntake', number>;
  /** The commits of the relay's notes, which skip their flush, that were seen to be gone after a crash. */
  lostNotes: number;
  /** How often each kind of fault was seen to take effect while traffic flowed. */
  applied: Record<string, number>;
  stalls: Stalls;
  violations: Violations & OrderViolations & ChoreViolations;
  /** Empty when the run passed. */
  failures: string[];
}

export function describeReport(report: Report): string {
  const { seed, committed, effects, repeatedCalls, scheduleRuns, seconds, applied, stalls, failures } =
    report;
  const { runs, completed, undone, eventWon, timeOutWon } = report.workflows;
  const list = (counts: object, unit = ''): string[] =>
    Object.entries(counts)
      .map(([name, count]) => `  ${name}: ${count}${unit}`)
      .sort();
  return [
    `Seed ${seed}: ${committed} events and ${scheduleRuns} schedule runs in ${seconds} s`,
    `${effects} effects, and ${repeatedCalls} repeated calls of the handler with no transaction`,
    `${runs} workflow runs: ${completed} completed and ${undone} undone. ` +
      `The event won ${eventWon} waits, and the time-out ${timeOutWon}`,
    `${report.chores.all} chores, with ${report.chores.debounced} debounced jobs for the ${scheduleRuns} sent, ` +
      `and ${report.chores.leasedAtIntake} events leased by the intake`,
    `Crashes lost ${report.lostNotes} unflushed commits of the relay's`,
    'Faults applied',
    ...list(applied),
    `Longest stall: ${stalls.longest} s (${stalls.limit} s fails). After a burst with`,
    ...list(stalls.byKind, ' s'),
    'Violations',
    ...list(report.violations),
    failures.length === 0 ? 'Passed' : `Failed\n  ${failures.join('\n  ')}`,
  ].join('\n');
}
