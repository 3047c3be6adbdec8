import type { Driver } from '../driver.js';

/** pg's own default. */
export const USUAL_POOL_SIZE = 10;

/**
 * One connection is left for what handlers do beside their transaction, such as through an injected repository.
 * They take turns on it. Leaving more would cut the concurrency of a pool that is sized as the manual says.
 */
export const connectionsForTasks = (poolSize: number): number => Math.max(1, poolSize - 1);

export const poolSizeOf = ({ pool, poolSize }: Driver): number => pool?.size ?? poolSize ?? USUAL_POOL_SIZE;

/** The right to hold one of the pool's connections. */
export interface Permit {
  /** Never settles if the permit is given back first. */
  granted: Promise<void>;
  /** Gives it back, or stops waiting for it. Safe to repeat. */
  giveBack(): void;
}

/** The part of the application's pool that tasks' transactions may hold. They get it in the order they asked. */
export class PoolShare {
  private readonly holders = new Set<() => void>();
  /** With when each began to wait. */
  private readonly line = new Map<() => void, number>();

  constructor(readonly size: number) {}

  get waiting(): number {
    return this.line.size;
  }

  get longestWaitMs(): number {
    const [since] = this.line.values();
    return since === undefined ? 0 : performance.now() - since;
  }

  take(): Permit {
    let grant!: () => void;
    const granted = new Promise<void>((resolve) => (grant = resolve));
    this.line.set(grant, performance.now());
    this.advance();
    const giveBack = (): void => {
      this.line.delete(grant);
      this.holders.delete(grant);
      this.advance();
    };
    return { granted, giveBack };
  }

  private advance(): void {
    for (const grant of this.line.keys()) {
      if (this.holders.size >= this.size) return;
      this.line.delete(grant);
      this.holders.add(grant);
      grant();
    }
  }
}

const shares = new WeakMap<object, PoolShare>();

/** One for each pool, however many queues and buses use it. */
export function poolShareOf(driver: Driver): PoolShare {
  const pool = driver.pool ?? driver.db;
  let share = shares.get(pool);
  if (!share) shares.set(pool, (share = new PoolShare(connectionsForTasks(poolSizeOf(driver)))));
  return share;
}
