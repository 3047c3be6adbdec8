import type { Handler } from '../handlers/handler.js';
import type { Settings } from '../settings.js';
import { CLAIMING } from './claim-numbers.js';

/** What one queue may have in hand in this process. */
export interface QueueLimits {
  name: string;
  handlers: readonly Handler[];
  concurrency: number;
  bytes: number;
}

/**
 * The queues that have handlers. Each has bytes of its own, so that large, slow tasks in one can't stop another.
 * One whose every call needs a connection runs no more calls than there are `connections`, and leaves the rest
 * of its tasks to other replicas.
 */
export function queueLimits(
  queues: Settings['queues'],
  handlers: readonly Handler[],
  connections: number,
): QueueLimits[] {
  const used = Object.entries(queues).filter(([name]) => handlers.some(({ queue }) => queue === name));
  const bytes = Math.max(Math.floor(CLAIMING.bytesInHand / used.length), CLAIMING.leastBytesAQueue);
  return used.map(([name, { concurrency }]) => {
    const own = handlers.filter(({ queue }) => queue === name);
    const most = own.every(({ transaction }) => transaction) ? connections : Infinity;
    return { name, handlers: own, concurrency: Math.min(concurrency, most), bytes };
  });
}

/**
 * How many transactions the handlers could have open at once, if the pool had no limit. Those with
 * `transaction: false` count too, since they may open one, as a workflow's turn does for each step.
 */
export function connectionsWanted(queues: Settings['queues'], handlers: readonly Handler[]): number {
  return queueLimits(queues, handlers, Infinity).reduce((sum, { concurrency }) => sum + concurrency, 0);
}
