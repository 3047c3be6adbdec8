import type pg from 'pg';

/** Given the parameters of a client's `query`. Unless it returns an answer, the query is then sent as usual. */
export type Interceptor = (parameters: unknown[]) => Promise<pg.QueryResult> | undefined;

type Query = (...parameters: unknown[]) => unknown;

const verdicts = new WeakMap<Query, boolean>();

/** By what it calls, since a wrapper may have been put on the prototype before Waybill was loaded. */
function isPgsOwn(query: Query): boolean {
  if (!verdicts.has(query))
    verdicts.set(query, Function.prototype.toString.call(query).includes('_pulseQueryQueue'));
  return verdicts.get(query) === true;
}

/** Lets Waybill see a client's next query before pg does. */
export class QueryHook {
  private interceptor: Interceptor | undefined;
  private readonly client: { query: Query };
  private readonly query: Query = (...parameters) =>
    this.interceptor?.(parameters) ?? this.inherited.apply(this.client, parameters);

  constructor(client: pg.ClientBase) {
    this.client = client;
  }

  /**
   * Whether queries reach pg as they are given. An application's wrapper may copy one, which drops the statements
   * that go with it, or run its own before a start that is held back, or take this hook away when it leaves.
   */
  get isDirect(): boolean {
    const { query } = this.client;
    const { inherited } = this;
    return (query === this.query || query === inherited) && isPgsOwn(inherited);
  }

  /** Only for a client that `isDirect`. The hook stays on it, since taking a property off would slow all of pg's work. */
  set(interceptor: Interceptor | undefined): void {
    this.interceptor = interceptor;
    if (interceptor) this.client.query = this.query;
  }

  /** Instrumentation may patch the prototype at any time. */
  private get inherited(): Query {
    return (Object.getPrototypeOf(this.client) as { query: Query }).query;
  }
}
