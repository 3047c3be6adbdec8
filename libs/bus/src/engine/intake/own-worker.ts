import { isDataError, isSuperseded } from '../../store/codes.js';
import type { Queryable } from '../../store/queryable.js';
import { type Incoming, receive, receiveAndLease, type Stored } from '../../store/receiving.js';
import type { Claimed, Room } from '../../store/claims.js';

/** Past this many messages, a claim of their own costs each little, and is better made beside the next batch. */
const FEW = 8;

/** A claim that a worker lets another part make for it. */
export interface Errand {
  worker: number;
  room: Room;
  /** With no answer, the claim failed or wasn't made. Returns whether the worker took every event's task that can start. */
  end(answer: Claimed | undefined): boolean;
}

export interface OwnWorker {
  /** Undefined unless the worker has caught up, and is waiting for work. */
  errand(): Errand | undefined;
}

/** Stores messages and leases their tasks in one commit, which spares them a round trip, a flush and a write. */
export async function receiveFor(
  own: OwnWorker,
  database: Queryable,
  messages: readonly Incoming[],
): Promise<{ dead: Stored[]; tookAll: boolean }> {
  const claims = messages.length <= FEW;
  const errand = claims || messages.every(({ key }) => key === undefined) ? own.errand() : undefined;
  if (errand) {
    try {
      const { dead, claimed } = await receiveAndLease(database, messages, { ...errand, claims });
      return { dead, tookAll: errand.end(claims || !claimed.more ? claimed : undefined) };
    } catch (error) {
      errand.end(undefined);
      // These may be the claim's fault, and must not count against the messages.
      if (!isSuperseded(error) && !isDataError(error)) throw error;
    }
  }
  return { dead: await receive(database, messages), tookAll: false };
}
