import type { Content, Message, Metadata } from "../message/message.js";
import type { Examination, Finding } from "./diagnosis.js";
import type { Lane, Lease, Row, Scope } from "./lane.js";
import type { Operations } from "./operations.js";
import type { RelayConnection } from "./relay-connection.js";
import type { SendKey } from "./send-key.js";

/**
 * A database, as twinbox needs it. `Tx` is what `transaction()` and handlers are given; `Joinable`
 * is what `send` accepts. Times cross this seam as spans, so each store keeps its own clock.
 */
export interface Store<Tx = unknown, Joinable = unknown> {
  /** Brings the tables up to date. Safe to run twice or at once. */
  migrate(): Promise<void>;
  /** The statements that `migrate` applies, for those who run them with their own tools. */
  migrationScript(): string;
  /**
   * Resolves only once the commit is known to have happened. A store may run `work` again after an
   * abort, or only collect its writes and send them when it returns.
   */
  transaction<T>(work: (tx: Tx) => T | Promise<T>): Promise<T>;
  /**
   * Adds the messages to `tx`, in order, before it returns. Outside a live transaction it writes
   * nothing and throws `NOT_IN_TRANSACTION`, or rejects with it where only the server can tell.
   */
  write(tx: Joinable, lane: Lane, batch: Batch): Promise<void>;
  /**
   * Hears of a `write` that rejected. True says that the store began `tx`, and that its transaction
   * cannot commit as if the write had succeeded.
   */
  failWith?(tx: Joinable, error: unknown): boolean;
  readonly inbox: Inbox<Tx>;
  readonly failures: Failures;
  readonly backlog: Backlog;
  readonly hub: Hub;
  /** Without it, `find`, `retire` and the finer dead-letter filters are refused as `UNSUPPORTED`. */
  readonly operations?: Operations;
  /** Opens a relay's own way in. Rejects unless the tables are at this release's version. */
  connect(): Promise<RelayConnection>;
  /** For `twinbox doctor`: whether the tables are missing, older or newer, and what ails the database. */
  diagnose?(examination: Examination): Promise<Finding[]>;
  /** Frees what the store opened itself, never the user's client. Later calls open it again. */
  close(): Promise<void>;
}

export interface Batch extends Metadata {
  readonly messages: readonly Content[];
  /** Milliseconds until the messages are due. */
  readonly delay?: number | undefined;
  /** When they are due, in milliseconds since the epoch. Never set with `delay`. */
  readonly at?: number | undefined;
}

export interface InboxKey {
  readonly service: string;
  /** The command's or the subscription's name. */
  readonly route: string;
  readonly producer: string;
  readonly id: string;
}

/** "busy" means that another copy is being handled now: nothing was done, so ask again later. */
export type Turn = "taken" | "duplicate" | "busy";

export interface Patience {
  /** Aborts when nobody waits for the answer. It stops a rerun, but never a running `work`. */
  readonly signal: AbortSignal;
  /** Aborts sooner, and ends a wait for a connection or a lock with `STORE_BUSY`. */
  readonly queueing: AbortSignal;
  /** Milliseconds after which a `work` that hangs is rolled back, and its `tx` made useless. */
  readonly limit: number;
}

export interface Inbox<Tx> {
  /** Hears of each route that will call `once`, so that it can keep room for it. */
  expect?(service: string, route: string): void;
  /** Records the key and runs `work` in one transaction. "taken" means that both committed. */
  once(key: InboxKey, work: (tx: Tx) => Promise<void>, patience: Patience): Promise<Turn>;
  /** Reserves the key for `ms`, for work outside the database. */
  claim(key: InboxKey, token: string, ms: number): Promise<Turn>;
  /** Makes a claim end `ms` from now, or gives false if it has passed on. 0 frees it. */
  renew(key: InboxKey, token: string, ms: number): Promise<boolean>;
  /** Marks a claimed key as handled. */
  record(key: InboxKey): Promise<void>;
  /** For `twinbox doctor`: the age of the service's oldest record in milliseconds, or 0 with none. */
  oldestAge?(service: string): Promise<number>;
}

/**
 * A receiver's account of messages from a broker that retries without end. What it keeps becomes a
 * row of the delivery lane named after the route, where a relay takes it like any other.
 *
 * Counts and kept rows belong to one send, so that a dead letter does not swallow its correction.
 * What twinbox once stored under the id alone still holds: such a count adds to every send's, and
 * such a row is the copy of the send that has its time.
 */
export interface Failures {
  look(key: SendKey, orderKey: string | undefined): Promise<Standing>;
  /** Counts one more failure, and gives the total. Counts are pruned with the inbox. */
  add(key: SendKey): Promise<number>;
  /**
   * Stores the message last in its key, forgets its failures and announces the lane. With `failure`,
   * the row is as `settle` leaves one that is dead or, given a delay, one to retry. Such a row holds
   * back its key, so the key must have no other. It changes nothing while a copy of the same send is kept.
   */
  keep(key: SendKey, message: Message, failure?: LastFailure): Promise<void>;
}

export interface Standing {
  /** The id has been handled, or a copy of this send is kept: the broker may forget it. */
  readonly isSettled: boolean;
  /** The lane holds a pending or dead row of its order key. */
  readonly isBlocked: boolean;
  readonly failures: number;
}

export interface LastFailure {
  /** Attempts spent in all. */
  readonly attempts: number;
  readonly error: string;
  /** Milliseconds until the next try. Without it, the message is a dead letter. */
  readonly delay?: number | undefined;
}

export interface DeadFilter {
  readonly id?: string | undefined;
  readonly lane?: string | undefined;
}

export interface LaneCount {
  readonly name: string;
  readonly pending: number;
  readonly dead: number;
  /** When the oldest pending message was sent. */
  readonly oldest: number | undefined;
  /**
   * The first time at which a pending message was or will be due, but not before it was sent.
   * Without it, `oldest` stands in, and a delayed message looks overdue.
   */
  readonly earliestDue?: number | undefined;
  /** The error of the pending message that failed last, if one has failed. */
  readonly error: string | undefined;
  /** Higher for an error that this store got later, in any lane. Its time will do. */
  readonly errorOrder?: number | undefined;
}

export interface DeadRow extends Message {
  readonly position: string;
  readonly lane: string;
  readonly attempts: number;
  readonly error: string;
  readonly diedAt: number;
}

export interface Backlog {
  /** Every lane that holds a pending or dead row. */
  count(scope: Scope): Promise<LaneCount[]>;
  /** Dead rows in a stable order, from the one after the position `after`. */
  listDead(scope: Scope, filter: DeadFilter, limit: number, after?: string): Promise<DeadRow[]>;
  /** Makes dead rows due, with no attempts spent and in their old place within their key. */
  replay(scope: Scope, filter: DeadFilter): Promise<number>;
  discard(scope: Scope, filter: DeadFilter): Promise<number>;
}

export interface Registration {
  readonly service: string;
  readonly topics: readonly string[];
  readonly subscriptions: readonly { readonly name: string; readonly topic: string }[];
}

/** What the built-in broker needs of the store in which services meet. */
export interface Hub {
  /** Set where a delivery holds less than the built-in broker carries. */
  readonly maxPayloadBytes?: number;
  /** Set where one commit holds less than 2,000 copies or 8 MiB. */
  readonly maxStep?: Partial<StepSize>;
  /** Adds or updates; it removes nothing, since old and new code run side by side in a deploy. */
  register(registration: Registration): Promise<void>;
  /** Every topic that a publisher has registered. */
  topics(): Promise<string[]>;
  /** A topic as its last commit left it. */
  stateOf(topic: Lane): Promise<TopicState>;
  /**
   * Under a held lease, writes one delivery for each of the step's events and subscribers, and
   * replaces the topic's progress, in one commit. A hub that has no such commit writes the progress
   * last, and names each copy after its event's position, so that writing it again adds nothing.
   * It must not hold up the lease's renewal.
   */
  fanOut(lease: Lease, step: FanOutStep): Promise<FanOut>;
}

export interface StepSize {
  readonly copies: number;
  /** Of all copies together. */
  readonly bytes: number;
}

export interface TopicState {
  /** The delivery lanes of its subscriptions. */
  readonly subscribers: readonly Lane[];
  /** Opaque text that the last step left, or "" before the first. It outlasts the lease. */
  readonly progress: string;
}

export interface FanOutStep {
  /** No two share an order key. */
  readonly events: readonly Row[];
  /** At least one. Those that have been unregistered meanwhile get nothing. */
  readonly subscribers: readonly Lane[];
  /** The progress that the step follows. Of several steps that follow the same, one is written. */
  readonly after: string;
  readonly progress: string;
}

/**
 * - `no-subscriptions`: none of the step's subscribers is registered.
 * - `overtaken`: the topic's progress was not `after`.
 */
export type FanOut = "written" | "no-subscriptions" | "overtaken" | "lease-lost";
