import type { Lane, Lease, Row, Scope } from "./lane.js";
import type { Registration } from "./store.js";

/**
 * What an operator needs of a store, beyond what delivery does. It needs no table or index of its
 * own, so a call may scan: in bounded memory, and without keeping writers waiting.
 *
 * A pause is a lease like any other, under a name that no declaration can have. So it needs nothing
 * from here, only that `acquire` can take a lease for a hundred years.
 */
export interface Operations {
  /** The time by the clock that stamps `diedAt`, in whole milliseconds. Leave it out if that is the host's. */
  now?(): Promise<number>;
  /** The leases of those of the lanes that somebody holds, with their tokens. It only reads. */
  leases(lanes: readonly Lane[]): Promise<Lease[]>;
  /**
   * Sets a lease for `ms`, whoever holds it. Relays leave their reports so, as tokens of up to
   * 100 KiB, on lanes that nobody acquires and no write checks.
   */
  putLease(lease: Lease, ms: number): Promise<void>;

  /** The rows that match, in a stable order, from the one after the position `after`. */
  list(scope: Scope, filter: RowFilter, limit: number, after?: string): Promise<StoredRow[]>;
  count(scope: Scope, filter: RowFilter): Promise<number>;
  /**
   * Changes one small batch of the rows that match, in the order of `list`, from the one after the
   * position `after`. A row that stops matching meanwhile is left alone. "replay" comes only with
   * the state "dead", and does what `Backlog.replay` does. "remove" frees the rows' order keys.
   */
  change(scope: Scope, action: RowAction, filter: RowFilter, after?: string): Promise<Changed>;
  /** An order key's failed or dead row if it has one, and otherwise its earliest pending row. */
  head(scope: Scope, lane: string, orderKey: string): Promise<StoredRow | undefined>;
  /** The inbox's records that the message was handled. Claims and counts of failures are none. */
  handled(search: InboxSearch): Promise<Handled[]>;

  /** What each service has registered in this hub. A topic whose publisher is not stored is left out. */
  registrations(): Promise<Registration[]>;
  /**
   * Removes the service's subscription and topic of that name, if it has them. A fan-out that is
   * under way leaves no delivery for the subscription afterwards: either this call waits for it, or
   * the fan-out takes its own copies back before it resolves. If that leaves none, it gives
   * "no-subscriptions", so that the events wait.
   */
  unregister(service: string, name: string): Promise<void>;
}

/** A row must match every field that is set. A store that cannot honour one must reject. */
export interface RowFilter {
  /**
   * "retrying" is pending with an error, and "unsettled" is pending or dead. "any" adds the published
   * rows that `keep` has kept.
   */
  readonly state: "dead" | "retrying" | "unsettled" | "any";
  readonly id?: string | undefined;
  readonly lane?: string | undefined;
  /** Text that the last error contains, letter for letter: no wildcards, and case counts. */
  readonly error?: string | undefined;
  /** The row's `diedAt`, in whole milliseconds, is less than this. */
  readonly diedBefore?: number | undefined;
  /** As `list` or `listDead` gave them, at most 1,000. */
  readonly positions?: readonly string[] | undefined;
}

export type RowAction = "replay" | "remove";

export interface Changed {
  /** It may be 0 though more are left. */
  readonly count: number;
  /** The `after` of the next batch. Undefined once no row is left to look at. */
  readonly next: string | undefined;
}

/** A row in any state. Times are milliseconds since the epoch. */
export interface StoredRow extends Row {
  readonly lane: string;
  readonly error: string | undefined;
  /** Milliseconds until it is due, by the store's clock. 0 or less once it is. */
  readonly dueIn: number;
  readonly diedAt: number | undefined;
  readonly publishedAt: number | undefined;
}

export interface InboxSearch {
  readonly service: string;
  readonly id: string;
  /**
   * A store that can only look whole keys up tries each of these routes with each of these
   * producers. Any other store finds the records of all routes and producers.
   */
  readonly routes: readonly string[];
  readonly producers: readonly string[];
}

export interface Handled {
  readonly route: string;
  readonly producer: string;
  /** When, in milliseconds since the epoch. */
  readonly at: number;
}
