import { debounceKey, DELAY_MS, groupOf, LIMIT, ONCE_A_ROUND, TURNS } from './services/rounds.js';

/** A chore that committed. Times are in milliseconds, and `round` is the time of its schedule's occurrence. */
export interface ChoreRow {
  round: number;
  name: string;
  began: number;
  ended: number;
}

/** Each must be 0. */
export interface ChoreViolations {
  /** A chore of a round with no row, or a key for debouncing with none. */
  lostChores: number;
  /** A row after the first. */
  doubledChores: number;
  /** A start while the limit was reached, in all or for the chore's group. */
  overLimit: number;
  /** The rounds in which the small group started late, if they are too many to be put down to faults. */
  unfairRounds: number;
  /** A delayed event that was handled before its time. */
  earlyEvents: number;
  /** A job that ran though it had expired. */
  expiredRuns: number;
}

/** A worker that freezes or dies with the small group's chore makes it late too. Without turns, nearly all are. */
const MOST_SHARE_LATE = 0.25;
/** With turns, it starts among the first three, or four when the turn before fell badly. */
const MOST_AHEAD = 5;

function groupBy(rows: ChoreRow[], keyOf: (row: ChoreRow) => unknown): ChoreRow[][] {
  const groups = new Map<unknown, ChoreRow[]>();
  for (const row of rows) {
    const group = groups.get(keyOf(row)) ?? [];
    groups.set(keyOf(row), group);
    group.push(row);
  }
  return [...groups.values()];
}

function startsOver(most: number, rows: ChoreRow[]): ChoreRow[] {
  let running: ChoreRow[] = [];
  return rows
    .toSorted((one, other) => one.began - other.began)
    .filter((row) => (running = [...running.filter(({ ended }) => ended > row.began), row]).length > most);
}

function countUnfair(limited: ChoreRow[]): number {
  const rounds = groupBy(limited, ({ round }) => round);
  const late = rounds.filter((rows) => {
    const small = rows.find(({ name }) => groupOf(name) === 'small');
    return small && rows.filter(({ began }) => began < small.began).length > MOST_AHEAD;
  });
  return late.length > MOST_SHARE_LATE * rounds.length ? late.length : 0;
}

const doneIn = (rows: ChoreRow[]): Set<string> => new Set(rows.map(({ round, name }) => `${round} ${name}`));

/** Names each chore that `rounds` lack, with its round's place among them. */
export function missingChores(rounds: number[], rows: ChoreRow[]): string[] {
  const done = doneIn(rows);
  const debounced = new Set(
    rows.filter(({ name }) => name === 'debounced').map(({ round }) => debounceKey(round)),
  );
  const keys = [...new Set(rounds.map(debounceKey))];
  return [
    ...rounds
      .toSorted((one, other) => one - other)
      .flatMap((round, index) =>
        ONCE_A_ROUND.filter((name) => !done.has(`${round} ${name}`)).map(
          (name) => `${name} of round ${index + 1}`,
        ),
      ),
    ...keys.filter((key) => !debounced.has(key)).map((key) => `debounced with key ${key}`),
  ];
}

/** `rounds` are those that must be complete. Later ones may be under way. */
export function checkChores(rounds: number[], rows: ChoreRow[]): ChoreViolations {
  const named = (wanted: string): ChoreRow[] => rows.filter(({ name }) => name === wanted);
  const limited = rows.filter(({ name }) => TURNS.includes(name));
  const over = [
    ...startsOver(LIMIT.concurrency, limited),
    ...groupBy(limited, ({ name }) => groupOf(name)).flatMap((group) => startsOver(LIMIT.perGroup, group)),
  ];
  return {
    lostChores: missingChores(rounds, rows).length,
    doubledChores: rows.length - doneIn(rows).size,
    overLimit: new Set(over).size,
    unfairRounds: countUnfair(limited),
    earlyEvents: named('delayed').filter(({ round, began }) => began < round + DELAY_MS).length,
    expiredRuns: named('expiring').length,
  };
}
