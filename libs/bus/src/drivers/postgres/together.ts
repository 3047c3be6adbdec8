import pg from 'pg';
// @ts-expect-error -- pg exports the module that turns values into parameters, but has no types for it.
import utils from 'pg/lib/utils.js';
import type { Statement } from '../../store/task-transactions.js';
import { Connection } from './connection.js';

/** Statements that go ahead of another, in its round trip. Their rows are dropped. */
export interface Lead {
  statements: readonly Statement[];
  /** Told of each one that succeeds, before anything later is answered. */
  onAnswer?: (tag: string) => void;
  /** Told when the server refuses one, before pg sends anything more. */
  onRefusal?: (error: Error) => void;
}

export type Answer = Pick<pg.QueryResult, 'command'>;
export type Answers = Answer | Answer[];

/** What pg's types leave out of a query and a connection. */
interface Wire {
  parse(message: { text: string }): void;
  bind(message: { values?: unknown[]; valueMapper: unknown }): void;
  execute(message: object): void;
}
interface Query extends pg.Submittable {
  requiresPreparation(): boolean;
  prepare(wire: Wire): void;
  handleRowDescription(message: unknown): void;
  handleDataRow(message: unknown): void;
  handleCommandComplete(message: { text: string }, wire: Wire): void;
  handleError(error: Error, wire: Wire): void;
}
type Callback = (error: Error | null, result: pg.QueryResult) => void;
type QueryClass = new (config: string | pg.QueryConfig, values?: unknown[]) => Query;
type ScriptClass = new (text: string) => Query & { answers: Answer[] };
type LedClass = new (lead: Lead, config: string | pg.QueryConfig, values?: unknown[]) => Query;

const { prepareValue: valueMapper } = utils as { prepareValue: unknown };

const ledBy = (Base: QueryClass): LedClass =>
  class extends Base {
    private unanswered: number;

    constructor(
      private readonly lead: Lead,
      config: string | pg.QueryConfig,
      values?: unknown[],
    ) {
      super(config, values);
      this.unanswered = lead.statements.length;
    }

    override requiresPreparation(): boolean {
      return true;
    }

    override prepare(wire: Wire): void {
      for (const { sql, values } of this.lead.statements) {
        wire.parse({ text: sql });
        wire.bind({ values, valueMapper });
        wire.execute({});
      }
      super.prepare(wire);
    }

    override handleDataRow(message: unknown): void {
      if (this.unanswered === 0) super.handleDataRow(message);
    }

    override handleCommandComplete(message: { text: string }, wire: Wire): void {
      if (this.unanswered === 0) return super.handleCommandComplete(message, wire);
      this.unanswered -= 1;
      this.lead.onAnswer?.(message.text);
    }

    override handleError(error: Error, wire: Wire): void {
      if (this.unanswered > 0 && 'severity' in error) this.lead.onRefusal?.(error);
      super.handleError(error, wire);
    }
  };

/** Notes the command that answers each statement of a text. pg would make a result, and parse the tag, for each. */
const scriptBy = (Base: QueryClass): ScriptClass =>
  class extends Base {
    readonly answers: Answer[] = [];

    override handleRowDescription(): void {}

    override handleDataRow(): void {}

    override handleCommandComplete({ text }: { text: string }): void {
      this.answers.push({ command: text });
    }
  };

const classes = new WeakMap<QueryClass, { Led: LedClass; Script: ScriptClass }>();

/** The application may have another copy of pg. */
function classesOf(client: pg.ClientBase): { Led: LedClass; Script: ScriptClass } {
  const { Query: Base = pg.Query as unknown as QueryClass } = client.constructor as { Query?: QueryClass };
  let found = classes.get(Base);
  if (!found) classes.set(Base, (found = { Led: ledBy(Base), Script: scriptBy(Base) }));
  return found;
}

/** As pg does, so that the stack leads to the caller and not to the socket. */
function rethrow(error: Error): never {
  Error.captureStackTrace(error);
  throw error;
}

function submit<T>(client: pg.ClientBase, query: Query, answers?: T): Promise<T> {
  const { query: send } = client as unknown as { query: (query: Query, callback: Callback) => void };
  return new Promise<T>((resolve, reject) =>
    send.call(client, query, (error, result) => (error ? reject(error) : resolve(answers ?? (result as T)))),
  ).catch(rethrow);
}

/**
 * Sends `lead` and then `last` in one round trip, each a single statement. Only `last` is followed by the protocol's
 * Sync, so after an error the server skips the rest; pg's own pipeline mode would run them. Only for a
 * connection that `joinsStatements`.
 */
export function sendTogether(
  client: pg.ClientBase,
  lead: Lead,
  last: string | pg.QueryConfig,
  values?: unknown[],
): Promise<pg.QueryResult> {
  return submit(client, new (classesOf(client).Led)(lead, last, values));
}

export function textOf(statements: readonly Statement[]): string {
  let text = '';
  for (const { sql } of statements) text = text ? `${text}; ${sql}` : sql;
  return text;
}

async function runInTurn(client: pg.ClientBase, statements: readonly Statement[]): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const { sql, values } of statements) answers.push(await client.query(sql, values));
  return answers;
}

/** Runs statements until one fails, in one round trip if the client allows. Resolves to the command that answered each. */
export function runTogether(client: pg.ClientBase, statements: readonly Statement[]): Promise<Answers> {
  const last = statements.at(-1);
  if (!last || statements.length === 1) return client.query(textOf(statements), last?.values);
  const { joinsStatements } = Connection.of(client);
  if (statements.every(({ values }) => !values)) {
    if (!joinsStatements) return client.query(textOf(statements));
    const script = new (classesOf(client).Script)(textOf(statements));
    return submit(client, script, script.answers);
  }
  if (!joinsStatements) return runInTurn(client, statements);
  const answers: Answer[] = [];
  const lead: Lead = {
    statements: statements.slice(0, -1),
    onAnswer: (command) => answers.push({ command }),
  };
  return sendTogether(client, lead, last.sql, last.values).then((answer) => [...answers, answer]);
}
