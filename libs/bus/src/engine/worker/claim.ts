import type { Queryable } from '../../store/queryable.js';
import { isRationed } from '../../store/rations.js';
import { claim, type Claimed, type ClaimRequest, type Room } from '../../store/claims.js';
import { CLAIMING } from './claim-numbers.js';
import { hadRoomToSpare } from './claim-policy.js';
import type { Queue } from './queue.js';
import type { Task } from './task.js';

/** One claim for a worker's queues, from asking until its tasks are in their lines. */
export class Claim {
  readonly room: Room;
  /** What it brought. */
  tasks: readonly Task[] = [];
  /** Once it has been answered: whether no task was left behind for want of room. */
  hadRoom = false;
  readonly askedAt = performance.now();
  private readonly rooms: { queue: Queue; calls: number }[];

  constructor(
    private readonly queues: readonly Queue[],
    isTaking: boolean,
  ) {
    this.rooms = queues.map((queue) => ({ queue, calls: isTaking ? queue.room : 0 }));
    const open = this.rooms.filter(({ calls }) => calls > 0);
    this.room = {
      slots: Object.fromEntries(open.map(({ queue, calls }) => [queue.name, calls])),
      wants: open.flatMap(({ queue, calls }) => queue.wants(calls)),
    };
  }

  /** Returns whether another claim should follow at once. */
  deliver(tasks: readonly Task[]): boolean {
    this.tasks = tasks;
    const claimMs = performance.now() - this.askedAt;
    let passedOver = false;
    for (const { queue, calls } of this.rooms) {
      const own = tasks.filter((task) => task.handler.queue === queue.name);
      if (calls > 0 && queue.claimed(own, calls, claimMs)) passedOver = true;
    }
    this.hadRoom = this.rooms.every(({ queue, calls }) =>
      hadRoomToSpare(calls, tasks.length, queue.roomInBytes),
    );
    // A batch handler with a limit gets one call from each claim.
    if (passedOver || tasks.some(({ handler }) => handler.batch && handler.limit)) return true;
    return tasks.length >= CLAIMING.mostTasks && this.queues.some((queue) => queue.room > 0);
  }
}

/** Its outcome commits with its work, and no other task waits for it to be retired. */
export const needsNoClaimAfter = ({ row, handler }: Task): boolean =>
  handler.transaction && row.key === null && !isRationed(handler) && !handler.breaker;

/** Many finished tasks are retired on a connection of their own, beside the claim. */
export async function retireAndClaim(
  database: Queryable,
  worker: number,
  request: ClaimRequest,
): Promise<Claimed> {
  if (request.finished.length < CLAIMING.retireApartFrom) return claim(database, worker, request);
  const [{ rows }] = await Promise.all([
    claim(database, worker, { ...request, finished: [] }),
    claim(database, worker, { ...request, recovered: [], slots: {}, wants: [] }),
  ]);
  // The keys that were freed meanwhile may have work.
  return { rows, more: true };
}
