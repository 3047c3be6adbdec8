// Each run of the schedule sends a round of chores. The services and the checker both go by what is here.
import { TICK_EVERY_MS } from './tables.js';

export const LIMIT = { concurrency: 3, perGroup: 2 };

/** The fair, limited chores of a round, in the order in which they are sent. Without turns, `small` would start late. */
export const TURNS = [
  ...['bulk-a', 'bulk-b'].flatMap((group) => [1, 2, 3, 4, 5].map((place) => `${group} ${place}`)),
  'small 1',
];
export const groupOf = (name: string): string => name.replace(/ .*/, '');

/** Three chores of one key. The second expires while the first runs, and the third must not be held up by that. */
export const LINE = ['first', 'expiring', 'last'];

/** From a round's time until its delayed event leaves. */
export const DELAY_MS = 1500;

/** Events with no key, for the publisher. Its workers have little else to do, so its intake stores these as leased. */
export const UNKEYED = ['unkeyed 1', 'unkeyed 2'];

/** The chores that must each leave one row in every round. */
export const ONCE_A_ROUND = [...TURNS, 'first', 'last', 'delayed', ...UNKEYED];

/** Four rounds share a key for debouncing. */
export const debounceKey = (round: number): string => `${Math.floor(round / (4 * TICK_EVERY_MS))}`;

/** Ends the statement that a limited chore repeats while it holds its place, and is followed by its process's id. */
export const HELD_BY = '-- held by ';
