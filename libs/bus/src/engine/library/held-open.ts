import type { Driver, Isolation } from '../driver.js';
import { transactionEnded } from '../sending/errors.js';

/** Waybill cuts transactions off itself, so a library's limit is put nearly as far off as a timer can hold. */
const NO_LIMIT_MS = 2_000_000_000;

/** A transaction of the library's, whose callback waits until it is told how to end. */
export class HeldOpen {
  /** Resolves to the library's transaction, or rejects if none could be begun. */
  readonly opened: Promise<unknown>;
  /** Settles as the library's own call does. */
  readonly ended: Promise<unknown>;
  /** Set by the promise's executor, which runs at once. */
  private decide!: (commits: boolean) => void;

  constructor(driver: Driver, isolation: Isolation | undefined) {
    const verdict = new Promise<boolean>((resolve) => (this.decide = resolve));
    let open: ((tx: unknown) => void) | undefined;
    const opening = new Promise((resolve) => (open = resolve));
    const hold = async (tx: unknown): Promise<void> => {
      // A library that tried again would commit an empty transaction, and call that a success.
      if (!open) throw new Error(`The ${driver.name} driver's \`transaction\` must run its work only once`);
      open(tx);
      open = undefined;
      if (!(await verdict)) throw transactionEnded();
    };
    this.ended = (async () => driver.transaction(hold, { isolation, timeoutMs: NO_LIMIT_MS }))();
    const unopened = this.ended.then(() => {
      throw new Error(`The ${driver.name} driver's \`transaction\` resolved without running its work`);
    });
    this.opened = Promise.race([opening, unopened]);
  }

  commit(): Promise<unknown> {
    this.decide(true);
    return this.ended;
  }

  /** Never rejects. After `commit`, it only waits for that. */
  async rollback(): Promise<void> {
    this.decide(false);
    await this.ended.catch(() => undefined);
  }
}
