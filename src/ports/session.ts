import type { Box, Lane, Lease, Row } from "../contracts/lane.js";
import type { GroupReader } from "./groups.js";
import type { FollowUp } from "./store.js";

/**
 * A store as one relay sees it. Every call ends in bounded time, and may be tried again.
 *
 * A row is *ready* when it is pending, due, and either has no order key or is its key's head. The
 * head is the key's failed or dead row if it has one, and otherwise its earliest.
 */
export interface Session {
  /** Whether all relays share one write lock, so that what delays a renewal delays a take-over too. */
  readonly hasOneWriter?: boolean;
  /**
   * Takes those of the lanes that nobody holds, for `ms`, which may be a hundred years. A lease that
   * `token` holds already keeps its end. Its lane may be given or not, so that a store can repeat a
   * write whose answer was lost.
   */
  acquire(lanes: readonly Lane[], token: string, ms: number): Promise<Lane[]>;
  /**
   * Makes leases end `ms` from now, and gives those that had not passed on. 0 frees them. A lease has
   * passed on once the lane has another token, and not merely because its time ran out.
   */
  renew(leases: readonly Lease[], ms: number): Promise<Lease[]>;
  /**
   * Those of the lanes that have a ready row. Once watched, it need not wait for a slow search: it may
   * give that lane anyway, or report the find as a hint.
   */
  ready(lanes: readonly Lane[]): Promise<Lane[]>;
  /** Ready rows. It claims none of them. Keys that keep arriving do not keep an older head waiting. */
  read(lane: Lane, request: ReadRequest): Promise<Page>;
  /**
   * Applies outcomes, or gives false and changes nothing if the lease with `token` has passed on.
   * The check and the changes are one transaction. There is no token where the lease lives in another
   * store. An outcome whose row is gone is ignored.
   * If an outcome `isReplaceable`, it gives those that it has passed over in place of true.
   */
  settle(lane: Lane, outcomes: readonly Outcome[], token: string | undefined): Promise<Settled>;
  /**
   * Marks pending rows that have a replace key, claimed or not, so that `cancel` leaves them alone.
   * It gives false as `settle` does. Set where the store has `cancel`.
   */
  claim?(
    lane: Lane,
    positions: readonly string[],
    purpose: ClaimPurpose,
    token: string | undefined,
  ): Promise<PassedOver | false>;
  /**
   * Removes a small batch of a service's published rows, or of its inbox records that nobody has
   * claimed, that are over `age` milliseconds old. True if more may be left.
   */
  prune(service: string, part: Box | "inbox", age: number): Promise<boolean>;
  /**
   * Hints that a lane (its `laneKey`), or any lane, has new rows. Hints may be lost. It may reject
   * for a fault of the set-up, which keeps the relay from starting; later faults go to `health`.
   */
  watch(wake: (key?: string) => void, health?: WatchHealth): void | Promise<void>;
  /** Set where the database pushes its changes to a function. */
  readonly feed?: Feed;
  /** Set where the store `hasGroups`. */
  readonly groups?: GroupReader | undefined;
  close(): Promise<void>;
}

/**
 * A claim for an "attempt" ends when the row's failure is stored. One for a "hand-over" stays, since
 * the broker may hold the message even so.
 */
export type ClaimPurpose = "attempt" | "hand-over";

/** The positions that a call has left alone. */
export interface PassedOver {
  /** An application's transaction is replacing or cancelling them. The call does not wait for it. */
  readonly locked: readonly string[];
  /** Those of delivered rows may be left out. */
  readonly gone: readonly string[];
}

export type Settled = boolean | PassedOver;

/** Where a store says that its hints have stopped, and that they flow again. */
export interface WatchHealth {
  report(error: unknown): void;
  clear(): void;
  /** Whether hints from other processes are known to arrive just now. The relay then polls less. */
  setListening(isListening: boolean): void;
}

/**
 * Finds rows from pushed changes, with no index and no lease. Such rows are settled without a token,
 * so a store with a feed must stay right when several relays settle one row.
 */
export interface Feed {
  /** Where a change record has added to the service's outbox, if it has. It never throws. */
  spotOf(service: string, record: unknown): string | undefined;
  /** The rows that are ready at those spots now, by a consistent read. */
  read(service: string, spots: readonly string[]): Promise<Found[]>;
}

export interface Found {
  readonly spot: string;
  /** The lane's name. */
  readonly lane: string;
  readonly row: Row;
  /** As in a `Page`. A store that gives them settles many deliveries of one key in one call. */
  readonly followers?: readonly Row[] | undefined;
  /** Whether another row may be ready at the spot once this one is settled. */
  readonly hasNext: boolean;
}

export interface ReadRequest {
  /**
   * The last page's `cursor`, or undefined at first. It may be any value, and never leaves the process.
   * It may hide rows which committed late. A store whose cursor hides none can ignore `rewind`.
   */
  readonly cursor: unknown;
  /** Look behind the cursor too. */
  readonly rewind: boolean;
  /** Positions that the relay holds already. */
  readonly skip: readonly string[];
  /** Bounds on each kind of row, keyed and not. The last row may pass `bytes`. */
  readonly rows: number;
  readonly bytes: number;
  /** How many followers the relay can use for each key. Default: none. */
  readonly followers?: number | undefined;
  /** Pass over the rows that `groups` gives. It is set only where the store has those. */
  readonly ungrouped?: boolean | undefined;
}

export interface Page {
  /** A payload that is not UTF-8, or is over `bytes` by itself, comes as "". */
  readonly rows: readonly Row[];
  /**
   * Optional, for speed: by key, the small rows that come right after its head in `rows`, in order and
   * due, as one statement saw them. They count towards the request's bounds.
   */
  readonly followers?: ReadonlyMap<string, readonly Row[]> | undefined;
  readonly cursor: unknown;
  /** Whether reading on from `cursor` may give more. */
  readonly more: boolean;
  /** Milliseconds until a read may give more, as when a waiting row falls due, if the store can tell. */
  readonly nextDueIn?: number | undefined;
}

export type Outcome = {
  /** Set where the row has a replace key. */
  readonly isReplaceable?: boolean;
} & (
  | { readonly kind: "delivered"; readonly position: string }
  | (Failure & { readonly kind: "retry"; readonly delay: number })
  | (Failure & { readonly kind: "dead"; readonly followUp?: FollowUp | undefined })
);

interface Failure {
  readonly position: string;
  /** Attempts spent in all, so that settling twice changes nothing. */
  readonly attempts: number;
  readonly error: string;
}
