import { setTimeout as sleep } from 'node:timers/promises';

/** A round finds this many items only when they come faster than it can take them singly. */
const BUSY = 8;
/** From here on, a round's fixed cost no longer matters. */
const PLENTY = 250;
const GATHER_MS = 15;
/** A round of one item takes less, and a key with 100 events a second has longer gaps. */
const STREAK_MS = 6;

/**
 * Ends a round that `found` so many items. Under load it waits, so that the next round finds a batch: a round
 * costs as much as some twenty items in it. A trickle and a backlog don't wait.
 */
export async function gather(found: number): Promise<void> {
  if (found >= BUSY && found < PLENTY) await sleep(GATHER_MS);
}

/** A key's events come one at a time, each after the confirm of the one before, so no round finds many. */
export class KeyStreak {
  private key: string | undefined;
  private at = -Infinity;

  /** As `gather`, but it also waits when a round ends with the same key as the one just before. */
  async gather(found: number, lastKey: string | undefined): Promise<void> {
    const goesOn = lastKey !== undefined && lastKey === this.key && performance.now() - this.at < STREAK_MS;
    await gather(goesOn ? Math.max(found, BUSY) : found);
    this.key = lastKey;
    this.at = performance.now();
  }
}
