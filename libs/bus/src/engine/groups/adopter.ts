import type { Logger } from 'pino';
import { adoptTasks, groupedOtherwise } from '../../store/groups.js';
import type { Queryable } from '../../store/queryable.js';
import { type GroupedBy, groupedBy } from '../../store/rations.js';
import { Loop } from '../../support/loop.js';
import type { Payloads } from '../codecs/payloads.js';
import type { WakeupChannel } from '../database.js';
import type { Handler } from '../handlers/handler.js';
import type { Settings } from '../settings.js';

export interface GroupNeeds {
  readonly settings: Pick<Settings, 'pollInterval'>;
  readonly logger: Logger;
  readonly database: Queryable;
  readonly payloads: Payloads;
  readonly wakeups: Pick<WakeupChannel, 'on' | 'announce'>;
}

/** The time between looks for what only a change of `fair` leaves behind. */
export const restingInterval = (pollInterval: number): number => Math.min(30 * pollInterval, 60_000);

/** A walk that finds nothing is followed by a rest. It goes by steps, since a stall can make any walk take long. */
const REST_PER_STEP_MS = 200;

/** Gives groups to the tasks that were stored before their handler was fair, by walking through all tasks. */
export function adopter(needs: GroupNeeds, handlers: readonly Handler[]): Loop {
  const { settings, logger, database, wakeups } = needs;
  const ways: Record<string, GroupedBy | undefined> = Object.fromEntries(
    handlers.flatMap((handler) => [...handler.versions.keys()].map((name) => [name, groupedBy(handler)])),
  );
  let walk: { after: string; steps: number; found: boolean } | undefined;
  let restsUntil = 0;
  let unmigrated: string[] | undefined;

  async function round(): Promise<boolean> {
    if (!unmigrated && (unmigrated = await groupedOtherwise(database, ways)).length > 0) {
      const warning =
        "the option `fair` isn't what the catalogue has, so new tasks are grouped late or wrongly";
      logger.warn({ handlers: unmigrated }, `${warning}. Migrate the service`);
    }
    if (performance.now() < restsUntil) return false;
    const { after, steps, found } = walk ?? { after: '0', steps: 1, found: false };
    const { lastId, adopted } = await adoptTasks(database, ways, after);
    if (adopted > 0) wakeups.announce('tasks');
    walk = lastId ? { after: lastId, steps: steps + 1, found: found || adopted > 0 } : undefined;
    if (lastId || found || adopted > 0) return true;
    restsUntil = performance.now() + steps * REST_PER_STEP_MS;
    return false;
  }
  const interval = restingInterval(settings.pollInterval);
  return new Loop({ name: 'Adopting tasks into groups', logger, interval, round });
}
