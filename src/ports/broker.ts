import type { Flow } from "../contracts/flow.js";
import type { Contract } from "../contracts/ownership.js";
import type { Content, Limits, Metadata } from "../message/message.js";
import type { BrokerExamination, Finding } from "./diagnosis.js";
import type { Lane, Lease, Row } from "./lane.js";
import type { Source } from "./source.js";
import type { Store } from "./store.js";

/** What carries messages between services. It describes lanes; the relay runs them. */
export interface Broker {
  /** Throws for whatever the contract asks that this broker cannot honour. It does no I/O. */
  bind(contract: Contract, store: Store, urlOf: UrlOf): Binding;
}

/**
 * The URL of a route that the broker will call itself. Throws where the service's `urls` lack the
 * entry, or give it headers or a dispatcher.
 */
export type UrlOf = (route: Pick<RouteDestination, "service" | "path">) => URL;

export interface Binding {
  readonly limits: Limits;
  /** The store that holds the service's incoming deliveries. */
  readonly deliveries: Store;
  readonly lanes: readonly LanePlan[];
  /** Throws for a message that is within `limits`, but that the broker would still reject. */
  check(lane: Lane, message: Content & Metadata): void;
  /** Makes the service known to the broker. Safe to repeat. */
  register(): Promise<void>;
  /** What is wrong with the set-up, by lane name. */
  problems(): Promise<ReadonlyMap<string, string>>;
  /** Set where the broker is a service of its own, which holds and delivers what it is handed. */
  readonly managed?: ManagedBroker;
}

export interface ManagedBroker {
  /** What `twinbox map` calls the broker, such as `"gcp"`. */
  readonly name?: string;
  /** The inputs of the broker's Terraform modules: what this service owns, and nothing else. */
  readonly terraformVariables: object;
  /** For `twinbox doctor`: its resources against the declarations, and their retention against the inbox's. */
  diagnose?(examination: BrokerExamination): Promise<Finding[]>;
  /**
   * The service's queues and subscriptions that no declaration names. It only reads, ends in bounded
   * time and never rejects. With `maxAge`, an answer of up to that many milliseconds ago will do.
   */
  orphans?(maxAge?: number): Promise<Orphans>;
  /** Closes the clients that the broker opened itself. Later calls open them again. */
  close(): Promise<void>;
}

export interface Orphans {
  readonly found: readonly Orphan[];
  /** Where it could not look, each as sentences that name the cause and the way out. */
  readonly unseen: readonly { readonly seen: string; readonly fix: string }[];
}

/** twinbox never deletes one: the account that may do so is not the service's. */
export interface Orphan {
  /** The name of the declaration that it was made for. */
  readonly name: string;
  /** Such as "The SQS queue shop--ship-order". */
  readonly resource: string;
  /** About how many messages it holds. Null where that cannot be seen. */
  readonly messages: number | null;
  /** How to save its messages and then remove it, as sentences. */
  readonly fix: string;
}

export interface LanePlan {
  readonly lane: Lane;
  /** Where the lane's rows are. */
  readonly store: Store;
  /** Where its lease is. */
  readonly leaseStore: Store;
  readonly flow: Flow;
  readonly destination: RouteDestination | BrokerDestination;
  /** For a delivery lane: where the relay pulls messages from. The lane's rows are those that it adopts. */
  readonly source?: Source | undefined;
}

/** The relay posts each message to a service's route. */
export interface RouteDestination {
  readonly kind: "route";
  readonly service: string;
  readonly path: string;
}

/** The relay hands messages over in batches, and the broker takes them from there. */
export interface BrokerDestination {
  readonly kind: "broker";
  readonly batchSize: number;
  /**
   * Gives one result for each row, in bounded time. No two rows in flight share an order key.
   * A rejection counts as an outage. A function that fills a managed broker holds no lease.
   */
  handOver(rows: readonly Row[], lease: Lease | undefined): Promise<Result[]>;
}

export type Result = { readonly kind: "delivered" } | Refusal;

export interface Refusal {
  /**
   * - `failed`: this message's fault; it spends an attempt.
   * - `rejected`: no retry can help; it becomes a dead letter.
   * - `outage`: nothing ran, and no other message would; the lane slows down and no attempt is spent.
   * - `unclear`: an outage while other messages meet the same and none succeeds, and otherwise `failed`.
   * - `broken`: the connection broke before an answer, so the receiver may have crashed.
   * - `running`: another copy is still being handled; no attempt is spent unless that copy hangs.
   * - `busy`: the destination had no room; no attempt is spent, and the lane goes on.
   */
  readonly kind: "failed" | "rejected" | "outage" | "unclear" | "broken" | "running" | "busy";
  readonly error: string;
  /** Milliseconds that the destination asked us to wait. */
  readonly retryAfter?: number | undefined;
}
