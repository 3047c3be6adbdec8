import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigurationError } from '../contracts/errors.js';
import type { Queryable } from './queryable.js';
import { codeOf } from '../support/errors.js';

/** Those that a migration alters or writes, in the order in which running replicas mostly take them. */
const TABLES = [
  'migration',
  'worker',
  'schedule',
  'contract',
  'handler',
  'task',
  'completion',
  'wake',
  'mark',
  'mail',
  'run_step',
  'history',
  'sent',
  'audit',
];

/**
 * `waybill.lock_space('intake')`, which a new database doesn't have yet. Intake takes it before any table, and
 * joining a subscriber's names needs it later in the migration.
 */
const INTAKE_LOCK = 1463964004;

/** Under PostgreSQL's default `deadlock_timeout` of 1 s, after which it would end one side of a cycle. */
const ATTEMPT_MS = 700;
/** In which the replicas' work goes on. */
const REST_MS = 300;
const ATTEMPTS = 60;

/** The statement's time-out, the role's own `lock_timeout`, and a deadlock. */
const NOT_GRANTED = ['57014', '55P03', '40P01'];

/**
 * Takes a migration's locks all at once, or lets go and tries again. Taken one by one as its statements came,
 * they would deadlock with a replica that holds a later table and waits for an earlier one.
 */
export async function lockTables(transaction: Queryable): Promise<void> {
  const [{ tables, timeout }] = await transaction.query<[{ tables: string; timeout: string }]>(
    `select string_agg(name, ', ' order by place) as tables, current_setting('statement_timeout') as timeout
     from unnest($1::text[]) with ordinality t(name, place) where to_regclass(name) is not null`,
    [TABLES.map((table) => `waybill.${table}`)],
  );
  await transaction.query('savepoint locking');
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    try {
      await transaction.query(`set local statement_timeout = ${ATTEMPT_MS}`);
      await transaction.query('select pg_advisory_xact_lock($1, 0)', [INTAKE_LOCK]);
      await transaction.query(`lock table ${tables} in access exclusive mode`);
      await transaction.query("select set_config('statement_timeout', $1, true)", [timeout]);
      await transaction.query('release savepoint locking');
      return;
    } catch (error) {
      if (!NOT_GRANTED.includes(codeOf(error))) throw error;
      await transaction.query('rollback to savepoint locking');
      await sleep(REST_MS);
    }
  }
  throw new ConfigurationError([
    `The migration can't lock ${tables}. A long transaction, such as a backup, is using one: migrate again when it has ended`,
  ]);
}
