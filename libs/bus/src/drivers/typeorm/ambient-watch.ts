import type { EntityManager, QueryRunner } from 'typeorm';
import type { Enclosing, HeldState } from '../../engine/sending/enclosing.js';

// These decide only whether to warn, so they may miss a statement, such as a function that writes.
const WRITES =
  /\b(insert\s+into|delete\s+from|merge\s+into|update\s+\S+(\s+(as\s+)?\S+)?\s+set)\s|^\s*truncate\s/i;
const BEGINS = /^\s*(begin|start\s+transaction)\b/i;
const ENDS = /^\s*(commit|end|abort|rollback(?!\s+to\b))\b/i;

function beforeQuery(runner: QueryRunner, hear: (sql: string) => void): void {
  const query = runner.query.bind(runner) as (sql: string, ...rest: unknown[]) => Promise<never>;
  const heard: typeof query = (sql, ...rest) => {
    hear(sql);
    return query(sql, ...rest);
  };
  runner.query = heard;
}

export function onWrite(runner: QueryRunner, action: () => void): void {
  beforeQuery(runner, (sql) => WRITES.test(sql) && action());
}

/** Marks whoever makes this runner, and whoever uses it in a transaction: a helper may have begun that for them. */
export function noticeTransactions(runner: QueryRunner, enclosing: Enclosing<EntityManager>): void {
  let begunInSql = false;
  const state = (): HeldState => {
    if (runner.isReleased) return 'over';
    return begunInSql || runner.isTransactionActive ? 'open' : 'idle';
  };
  const notice = (): void => void (state() === 'open' && enclosing.notice(state));
  enclosing.notice(state);
  const start = runner.startTransaction.bind(runner);
  const startTransaction: typeof start = (isolation) => {
    const started = start(isolation);
    notice();
    let { manager } = runner;
    Object.defineProperty(runner, 'manager', {
      get: () => (notice(), manager),
      set: (other: EntityManager) => (manager = other),
    });
    return started;
  };
  runner.startTransaction = startTransaction;
  beforeQuery(runner, (sql) => {
    begunInSql = begunInSql ? !ENDS.test(sql) : BEGINS.test(sql);
    notice();
  });
}
