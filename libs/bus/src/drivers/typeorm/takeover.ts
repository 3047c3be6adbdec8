import type { QueryRunner } from 'typeorm';
import type { Takeover } from '../../engine/sending/takeover.js';
import { depthOf } from './own-runner.js';

/** Refuses, and reports, the work's attempts to end its transaction through the query runner. */
export function watchRunner(runner: QueryRunner, takeover: Takeover, isOpen: () => boolean): void {
  const start = runner.startTransaction.bind(runner);
  const commit = runner.commitTransaction.bind(runner);
  const rollback = runner.rollbackTransaction.bind(runner);
  const isOutermost = (): boolean => isOpen() && depthOf(runner) === 1;
  let savepointFailed = false;
  const startTransaction: typeof start = (isolation) =>
    start(isolation).catch((error: unknown) => {
      savepointFailed = true;
      throw error;
    });
  const commitTransaction = (): Promise<void> =>
    isOutermost() ? Promise.reject(takeover.take('committed its query runner')) : commit();
  const rollbackTransaction = async (): Promise<void> => {
    // TypeORM rolls back a savepoint that it failed to make, and so would end the level above.
    if (savepointFailed) savepointFailed = false;
    else if (isOutermost()) throw takeover.take('rolled back its query runner');
    else await rollback();
  };
  runner.startTransaction = startTransaction;
  runner.commitTransaction = commitTransaction;
  runner.rollbackTransaction = rollbackTransaction;
}
