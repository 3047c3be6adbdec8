import { type Context, Handles, Subscriber } from '@waybill/bus';
import { type Chore, Debounced, Delayed, InLine, Limited, Unkeyed } from './contracts.js';
import { debounceKey, DELAY_MS, groupOf, HELD_BY, LIMIT, LINE, TURNS, UNKEYED } from './rounds.js';
import { retry } from './retry.js';

const NOW = 'extract(epoch from clock_timestamp())::float8 * 1000';

export async function sendRound(ctx: Context, round: number): Promise<void> {
  await ctx.enqueueMany(
    Limited,
    TURNS.map((name) => ({ round, name })),
  );
  for (const name of LINE)
    await ctx.enqueue(InLine, { round, name }, name === 'expiring' ? { expiresIn: 1 } : {});
  await ctx.enqueue(
    Debounced,
    { round, name: 'debounced' },
    { debounce: { key: debounceKey(round), wait: '700ms' } },
  );
  await ctx.publish(Delayed, { round, name: 'delayed' }, { runAt: new Date(round + DELAY_MS) });
  for (const name of UNKEYED) await ctx.publish(Unkeyed, { round, name });
}

/** The row commits only if the task was this worker's all along, and both of its times are the database's. */
async function note({ round, name }: Chore, { manager }: Context, work?: () => Promise<void>): Promise<void> {
  const [clock] = await manager.query<{ now: number }[]>(`select ${NOW} as now`);
  await work?.();
  await manager.query(`insert into chore values ($1, $2, $3, ${NOW})`, [round, name, clock?.now]);
}

@Subscriber('chores')
export class Chores {
  /** It keeps its place for a moment, and for as long as `hog` has a row. */
  @Handles(Limited, { retry, fair: (_message, { name }) => groupOf(name), limit: LIMIT })
  limited(chore: Chore, ctx: Context): Promise<void> {
    const sql = `select exists (select from hog) as stay, pg_sleep(0.02) ${HELD_BY}${process.pid}`;
    return note(chore, ctx, async () => {
      while ((await ctx.manager.query<{ stay: boolean }[]>(sql))[0]?.stay) ctx.signal.throwIfAborted();
    });
  }

  @Handles(InLine, { retry })
  inLine(chore: Chore, ctx: Context): Promise<void> {
    return note(chore, ctx);
  }

  @Handles(Debounced, { retry })
  debounced(chore: Chore, ctx: Context): Promise<void> {
    return note(chore, ctx);
  }

  @Handles(Delayed, { retry })
  delayed(chore: Chore, ctx: Context): Promise<void> {
    return note(chore, ctx);
  }
}

@Subscriber('chores')
export class PublishersChores {
  /** It keeps its lease for long enough that faults meet it. */
  @Handles(Unkeyed, { retry })
  unkeyed(chore: Chore, ctx: Context): Promise<void> {
    return note(chore, ctx, () => ctx.manager.query('select pg_sleep(0.25)'));
  }
}
