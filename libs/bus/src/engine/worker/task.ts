import type { Message } from '../handlers/context.js';
import type { Handler } from '../handlers/handler.js';
import type { Origin } from '../sending/origin.js';
import { type Attempt, type Interruption, isWorkersOwn } from './attempt.js';
import type { LeasedRow } from '../../store/tasks.js';
import { ENCRYPTION, isEncrypted } from '../../contracts/codec-option.js';
import { frameOf } from '../../contracts/frame.js';
import { MAX_LARGE_PAYLOAD_BYTES } from '../../contracts/limits.js';
import { withheld } from '../../contracts/withheld.js';
import type { Payloads } from '../codecs/payloads.js';
import { seal } from '../codecs/sealed.js';

/** A task in this worker's hands. */
export class Task {
  readonly claimedAt = performance.now();
  startedAt = this.claimedAt;
  /** Set once the body has passed its contract. */
  payload: unknown;
  /** Of an encoded task: its plain body, or why there is none. */
  decoded: Buffer | Error | undefined;
  interruption: Interruption | undefined;
  /** Its process is shutting down, so a workflow's turn begins no further step. */
  isDraining = false;
  /** The call that it is part of just now. */
  attempt: Attempt | undefined;
  /** The next task of its key, which starts as soon as this one has completed. */
  follower: Task | undefined;
  isComplete = false;

  constructor(
    readonly row: LeasedRow,
    readonly handler: Handler,
    readonly worker: number,
    /** When its claim was sent. The database counts the time to start from no earlier than that. */
    private readonly askedAt = performance.now(),
  ) {}

  /** It was lost twice in a row, or more. */
  get isSuspect(): boolean {
    return this.row.lost >= 2;
  }

  get runsAlone(): boolean {
    return this.row.lost >= 3;
  }

  /** Its time to start has run out since it was claimed. */
  get isTooLate(): boolean {
    const startWithin = this.row.meta?.startWithin;
    return startWithin !== undefined && performance.now() - this.askedAt >= startWithin;
  }

  /** The id that its body was sent under. Every turn of a run has the body that started it. */
  get sentId(): string {
    const { meta, key, message_id: id } = this.row;
    return meta?.turn === undefined ? id : (key ?? id);
  }

  /** Whether what comes of it must be kept as secret as its payload. */
  get isSecret(): boolean {
    return isEncrypted(this.handler.contract) || frameOf(this.row.body)?.codecs.includes(ENCRYPTION) === true;
  }

  get message(): Message {
    const { row } = this;
    return {
      id: row.message_id,
      name: row.name,
      source: row.source,
      key: row.key ?? undefined,
      userId: row.meta?.userId,
      organizationId: row.meta?.organizationId,
      correlationId: row.correlation_id ?? row.message_id,
      causationId: row.causation_id ?? undefined,
      sentAt: new Date(row.sent_ms),
      headers: row.meta?.headers ?? {},
      labels: row.meta?.labels,
    };
  }

  /** What the messages that it sends inherit. */
  get origin(): Origin {
    const { meta, correlation_id: correlationId, message_id: id } = this.row;
    return {
      userId: meta?.userId,
      organizationId: meta?.organizationId,
      correlationId: correlationId ?? id,
      causationId: id,
      labels: meta?.labels,
    };
  }

  get logFields(): object {
    const { row } = this;
    return {
      taskId: row.id,
      handler: this.handler.name,
      messageId: row.message_id,
      correlationId: row.correlation_id ?? row.message_id,
      traceId: row.meta?.traceparent?.split('-')[1],
      attempt: row.failures + 1,
    };
  }

  /** Throws when the body doesn't pass the contract. */
  read(): void {
    const { handler, body, meta } = this.row;
    const { decoded } = this;
    if (decoded && !Buffer.isBuffer(decoded)) throw decoded;
    // Only an @OnDead method has a further use for a body that may be large.
    if (!this.handler.onDead) this.decoded = undefined;
    const limit = decoded && MAX_LARGE_PAYLOAD_BYTES;
    this.payload = this.handler.versions.get(handler)?.read(decoded ?? body, meta?.envelope, limit);
  }

  /** An error as it may be stored, logged and traced. */
  shown(error: Error): Error {
    return this.isSecret && !isWorkersOwn(error) ? withheld(error) : error;
  }

  /** A job's result or progress as it is stored. */
  sealed(payloads: Payloads, what: 'result' | 'progress', json: string): Promise<string> | string {
    return this.isSecret ? seal(payloads, this.row.name, [this.sentId, what], json) : json;
  }

  interrupt(reason: Interruption): void {
    this.interruption ??= reason;
    this.attempt?.abort(reason);
  }
}

/** An error of a batch may quote any of its items. */
export const shownFor = (tasks: readonly Task[], error: Error): Error =>
  tasks.find(({ isSecret }) => isSecret)?.shown(error) ?? error;
