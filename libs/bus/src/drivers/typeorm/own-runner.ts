import type { DataSource, QueryRunner } from 'typeorm';

let makingOwn = false;

/** Tells the ambient transaction's wrapper to stand aside. A wrapper of the application's still sees the runner. */
export const isMakingOwnRunner = (): boolean => makingOwn;

/** Every query runner of Waybill's own is made here. */
export function ownRunner(dataSource: DataSource): QueryRunner {
  makingOwn = true;
  try {
    return dataSource.createQueryRunner();
  } finally {
    makingOwn = false;
  }
}

/** TypeORM 0.3 calls it `connection`. */
export const dataSourceOf = (owner: { dataSource?: DataSource; connection?: DataSource }): DataSource =>
  (owner.dataSource ?? owner.connection) as DataSource;

// TypeORM has no public way to tell a savepoint from the outermost transaction, or to adopt one that it didn't start.
interface Depth {
  isTransactionActive: boolean;
  transactionDepth: number;
}

export const depthOf = (runner: QueryRunner): number => (runner as unknown as Depth).transactionDepth;

export function setDepth(runner: QueryRunner, isTransactionActive: boolean, transactionDepth: number): void {
  const own = runner as unknown as Depth;
  own.isTransactionActive = isTransactionActive;
  own.transactionDepth = transactionDepth;
}
