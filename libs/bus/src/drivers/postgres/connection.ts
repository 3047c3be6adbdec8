import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import pg from 'pg';
import type { Borrower, LentConnection } from '../../engine/borrower.js';
import type { Takeover } from '../../engine/sending/takeover.js';
import { type Facts, readFacts } from '../../store/connections.js';
import { lossOf } from '../../store/faults.js';
import { holdWrites } from './held-writes.js';
import { type Interceptor, QueryHook } from './query-hook.js';
import { rowsOn } from './rows.js';
import { type Answering, AnswerWatch } from './transaction-watch.js';

/** What pg's types leave out of a client. pg-native has none of it. */
interface Internals {
  processID?: number;
  pipeline?: boolean;
  connectionParameters?: { query_timeout?: number | false };
  _activeQuery?: { text?: string } | null;
  /** Its name in older versions of pg. */
  activeQuery?: { text?: string } | null;
  constructor: { Query?: typeof pg.Query };
  connection?: EventEmitter & { stream: Socket & { _handle?: { writeQueueSize?: number } } };
}

const known = new WeakMap<pg.ClientBase, Connection>();

/** What is known of a pooled connection, from PostgreSQL's own messages, whoever sent the statements. */
export class Connection implements LentConnection, Answering {
  /** Zero for one that was opened before its pool was guarded. */
  openedAt = 0;
  facts: Facts | undefined;
  checkedAt = -Infinity;
  borrower: Borrower | undefined;
  /** What ended it. */
  loss: Error | undefined;
  /** Whether a write was refused since it was lent. A `READ ONLY` transaction refuses with the same code. */
  refusedWrite = false;
  isInTransaction = false;
  /** Whether Waybill begins and ends its transactions. */
  isInSession = false;
  onAnswer: ((tag: string | undefined) => void) | undefined;
  private readonly internals: Internals;
  private readonly hook: QueryHook;

  private constructor(readonly client: pg.ClientBase) {
    this.internals = client as unknown as Internals;
    this.hook = new QueryHook(client);
    client.on('error', (error) => this.lose(error));
    // Ahead of pg's own listeners, which may give the connection back to its pool.
    this.internals.connection
      ?.prependListener('errorMessage', (error: pg.DatabaseError) => {
        if (error.code === '25006') this.refusedWrite = true;
        // The severity is translated on some servers, and so the codes are looked at too.
        if (error.severity === 'FATAL' || /^(25P0[34]|57P0.)$/.test(error.code ?? '')) this.lose(error);
      })
      .prependListener('commandComplete', ({ text }: { text: string }) => this.onAnswer?.(text))
      .prependListener('readyForQuery', ({ status }: { status: string }) => {
        this.isInTransaction = status !== 'I';
        if (status === 'I') this.onAnswer?.(undefined);
        const socket = this.internals.connection?.stream;
        if (socket && (this.isInSession || this.borrower)) holdWrites(socket);
      });
  }

  static of(client: pg.ClientBase): Connection {
    let connection = known.get(client);
    if (!connection) known.set(client, (connection = new Connection(client)));
    return connection;
  }

  /** The server process that serves it. Undefined behind a pooler, which makes up the id that it tells clients. */
  get backend(): number | undefined {
    const { processID } = this.internals;
    return this.facts && this.facts.pid !== processID ? undefined : processID;
  }

  /**
   * While a statement awaits its answer, a value that changes whenever bytes move. A cursor or a COPY waits for
   * its reader, and so has none.
   */
  get traffic(): string | undefined {
    // The application may have another copy of pg.
    const {
      connection,
      constructor: { Query = pg.Query },
    } = this.internals;
    if (!connection || !(this.active instanceof Query)) return undefined;
    const { bytesRead, bytesWritten, _handle: handle } = connection.stream;
    return `${bytesRead} ${bytesWritten} ${handle?.writeQueueSize}`;
  }

  get statement(): string | undefined {
    return this.active?.text;
  }

  get isHeard(): boolean {
    return this.internals.connection !== undefined;
  }

  /** Whether its statements may share round trips. In pipeline mode, none can be held back after a start has failed. */
  get joinsStatements(): boolean {
    return this.isHeard && !this.internals.pipeline && this.hook.isDirect;
  }

  /** Whether pg gives up on a slow statement, which the server then goes on with. */
  get timesOut(): boolean {
    return Boolean(this.internals.connectionParameters?.query_timeout);
  }

  private get active(): { text?: string } | null | undefined {
    const { internals } = this;
    return '_activeQuery' in internals ? internals._activeQuery : internals.activeQuery;
  }

  /** Forgets what belonged to its last borrower. */
  comeBack(): void {
    this.borrower = undefined;
    this.onAnswer = undefined;
    this.refusedWrite = false;
    this.isInSession = false;
  }

  watch(takeover: Takeover): AnswerWatch {
    return new AnswerWatch(this, takeover);
  }

  /** Only where it `joinsStatements`. */
  intercept(interceptor: Interceptor | undefined): void {
    this.hook.set(interceptor);
  }

  async check(): Promise<Facts> {
    this.facts = await readFacts(rowsOn(this.client));
    this.checkedAt = performance.now();
    return this.facts;
  }

  /** Closes the socket at once, and fails its statements with `error`. pg's `end` waits for the server to agree. */
  destroy(error?: Error): void {
    this.internals.connection?.stream.destroy(error);
  }

  /** Nothing more can commit on it, its pool doesn't lend it again, and its end is no fault of the database's. */
  close(): void {
    this.borrower = undefined;
    this.loss ??= new Error('The connection was closed');
    (this.client as pg.Client).end().catch(() => undefined);
  }

  private lose(cause: unknown): void {
    if (this.loss) return;
    this.loss = lossOf(cause, { idle: !this.active });
    this.borrower?.suffered(this.loss);
  }
}
