import { checkChores, missingChores } from '../src/chore-checker.js';
import { TURNS, UNKEYED } from '../src/services/rounds.js';

const NONE = {
  lostChores: 0,
  doubledChores: 0,
  overLimit: 0,
  unfairRounds: 0,
  earlyEvents: 0,
  expiredRuns: 0,
};
const ROUNDS = [0, 500, 1000, 1500, 2000];

const row = (round, name, after, lasts = 10) => ({
  round,
  name,
  began: round + after,
  ended: round + after + lasts,
});

/** The limited chores follow each other with no gap, the small group's first. */
const FAULTLESS = [
  ...ROUNDS.flatMap((round) => [
    ...TURNS.toReversed().map((name, place) => row(round, name, 10 * place)),
    ...[row(round, 'first', 0), row(round, 'last', 10), row(round, 'delayed', 1500)],
    ...UNKEYED.map((name) => row(round, name, 5, 250)),
  ]),
  ...[row(1500, 'debounced', 700), row(2000, 'debounced', 700)],
];

const without = (round, name) => FAULTLESS.filter((one) => one.round !== round || one.name !== name);
const moved = (rounds, names, after) =>
  FAULTLESS.map((one) =>
    rounds.includes(one.round) && names.includes(one.name) ? row(one.round, one.name, after) : one,
  );

test.each([
  ['nothing wrong', FAULTLESS, {}],
  ['a limited chore missing', without(500, 'bulk-a 2'), { lostChores: 1 }],
  ['a key held up by its expired job', without(0, 'last'), { lostChores: 1 }],
  ['a burst with no debounced job', without(1500, 'debounced'), { lostChores: 1 }],
  ['an event with no key missing', without(1000, 'unkeyed 2'), { lostChores: 1 }],
  ['a later round under way', [...FAULTLESS, row(2500, 'first', 0)], {}],
  ['a delayed event twice', [...FAULTLESS, row(0, 'delayed', 1600)], { doubledChores: 1 }],
  ['three at once, two of a group', moved([0], ['bulk-a 1', 'bulk-a 2', 'bulk-b 1'], 300), {}],
  ['four at once', moved([0], ['bulk-a 1', 'bulk-a 2', 'bulk-b 1', 'bulk-b 2'], 300), { overLimit: 1 }],
  ['three of a group at once', moved([0], ['bulk-a 1', 'bulk-a 2', 'bulk-a 3'], 300), { overLimit: 1 }],
  ['the small group late once', moved([0], ['small 1'], 300), {}],
  ['the small group late often', moved([0, 500], ['small 1'], 300), { unfairRounds: 2 }],
  ['a delayed event too soon', moved([0], ['delayed'], 1499), { earlyEvents: 1 }],
  ['an expired job that ran', [...FAULTLESS, row(0, 'expiring', 10)], { expiredRuns: 1 }],
])('with %s, the checker of chores counts it', (_, rows, violations) => {
  expect(checkChores(ROUNDS, rows)).toEqual({ ...NONE, ...violations });
});

test('a missing chore is named with its round', () => {
  expect(missingChores(ROUNDS.toReversed(), without(500, 'unkeyed 2'))).toEqual(['unkeyed 2 of round 2']);
  expect(missingChores(ROUNDS, without(2000, 'debounced'))).toEqual(['debounced with key 1']);
});
