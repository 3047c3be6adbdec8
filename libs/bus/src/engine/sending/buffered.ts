import type { Logger } from 'pino';
import type { Queryable } from '../../store/queryable.js';
import { type Outgoing, takesKeyLocks, writeMessages } from '../../store/sending.js';
import type { WakeupChannel } from '../database.js';
import type { Followed, TransactionListener } from '../driver.js';
import type { CheckedTransaction } from '../sessions.js';
import { transactionEnded } from './errors.js';
import { type Discreet, runActions, topicsOf } from './follow-up.js';
import { Marks } from './marks.js';
import { afterSavepoint, type Entry, messagesOf } from './pending.js';
import type { Underway } from './underway.js';

export interface BufferNeeds {
  readonly settings: { readonly service: string };
  readonly wakeups: Pick<WakeupChannel, 'announce'>;
  readonly logger: Logger;
}

const NOTHING_TO_DO = Promise.resolve();

/**
 * Holds what a transaction sends, and writes it just before the outermost commit, so that key locks are held for
 * as short a time as can be. What a rolled-back savepoint sent is dropped.
 */
export class Buffered implements Underway, TransactionListener {
  committed: Promise<void> | undefined;
  /** The transaction, if Waybill commits it. */
  own: Pick<CheckedTransaction, 'sendWithCommit'> | undefined;
  /** The task whose transaction this is, if any. */
  task: Discreet | undefined;
  onFinish: (() => void) | undefined;
  private entries: Entry[] = [];
  private marks: Marks | undefined;
  private written = false;
  private over = false;

  /** @param unfollowed the transaction, if its library doesn't tell of its savepoints */
  constructor(
    private readonly needs: BufferNeeds,
    readonly db: unknown,
    private readonly followed: Followed,
    private readonly unfollowed?: Pick<CheckedTransaction, 'mayHaveSavepoint' | 'id'>,
  ) {
    followed.listen(this);
  }

  get statements(): Queryable {
    return this.followed.statements;
  }

  get id(): string | null | undefined {
    return this.unfollowed?.id;
  }

  get depth(): number {
    return this.followed.depth;
  }

  get isOpen(): boolean {
    return !this.over && this.depth > 0;
  }

  get holdsKeyLocks(): boolean {
    return this.entries.some(({ messages = [] }) => takesKeyLocks(messages));
  }

  enter<T>(work: () => Promise<T>): Promise<T> {
    return work();
  }

  savepoint<T>(work: () => Promise<T>): Promise<T> {
    const begin = (): Promise<T> => this.followed.savepoint(work);
    // A mark that a library ran late would be undone with the savepoint.
    return this.marks ? this.marks.written.then(begin) : begin();
  }

  keep(messages: readonly Outgoing[], beside: number | undefined): Promise<unknown> | void {
    return this.add({ depth: beside ?? this.depth, messages }, beside);
  }

  afterCommit(action: () => unknown, beside: number | undefined): void {
    // A mark fails only where the transaction has, and then the action is rightly dropped.
    void this.add({ depth: beside ?? this.depth, action }, beside);
  }

  followUp(action: () => unknown, beside: number | undefined): void {
    this.afterCommit(action, beside);
  }

  began(): void {
    this.committed = undefined;
  }

  /** Safe to repeat. */
  committing(): Promise<void> | void {
    if (this.written) return;
    this.written = true;
    return this.marks ? this.dropUndone(this.marks).then(() => this.write()) : this.write();
  }

  ended(depth: number, kept: boolean): void {
    const { entries } = this;
    this.entries = depth > 0 ? afterSavepoint(entries, depth, kept) : [];
    if (depth > 0) return;
    this.written = false;
    // Not awaited here, where the connection is still held.
    if (kept) this.committed ??= entries.length > 0 ? this.announce(entries) : NOTHING_TO_DO;
  }

  /** For a transaction that Waybill began, whose handle is never used for another. */
  finish(kept: boolean): void {
    if (this.over) return;
    this.over = true;
    this.ended(0, kept);
    this.onFinish?.();
  }

  private add(entry: Entry, beside: number | undefined): Promise<unknown> | void {
    if (!this.isOpen || this.written) throw transactionEnded();
    this.entries.push(entry);
    if (beside !== undefined || !this.unfollowed?.mayHaveSavepoint) return;
    const { mark, written } = (this.marks ??= new Marks(this.statements)).add();
    entry.mark = mark;
    return written;
  }

  private async dropUndone(marks: Marks): Promise<void> {
    const surviving = await marks.surviving();
    this.entries = this.entries.filter(({ mark }) => mark === undefined || surviving.has(mark));
  }

  private write(): Promise<void> | void {
    const messages = messagesOf(this.entries);
    const { writer = this.statements } = this.followed;
    if (messages.length > 0) return writeMessages(writer, this.needs.settings.service, messages, this.own);
  }

  private announce(entries: readonly Entry[]): Promise<void> {
    const { wakeups, logger } = this.needs;
    for (const topic of topicsOf(messagesOf(entries))) wakeups.announce(topic);
    return runActions(
      entries.flatMap(({ action }) => action ?? []),
      logger,
      this.task,
    );
  }
}
