import type { Dispatcher } from "../../ports/access.js";
import type { AnswerHeaders } from "./http-answer.js";
import { applicationDispatcher } from "./http-dispatcher.js";
import { goesByFetch, sendByFetch } from "./http-fetch.js";
import { OwnPool, sendByDispatcher } from "./http-undici.js";

// A layer-4 balancer, or a changed DNS record, gives work to a new receiver only on a new connection.
const LIFETIME_MS = 15_000;

export interface Post {
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly body: string;
}

export interface ConnectionLimits {
  /** The most requests in flight. */
  readonly concurrency: number;
  /** Milliseconds that a new connection may take, where the application has not said. */
  readonly connectTimeout: number;
  /** Milliseconds that the caller waits for an answer. */
  readonly timeout: number;
}

/**
 * - `unconnected`: the request did not leave.
 * - `stale`: a connection that had served before was reset, with no byte of an answer.
 * - `late`: a time limit of the application's ran out.
 * - `broken`: anything else.
 */
export type Fault = "unconnected" | "stale" | "late" | "broken";

/** Hears what becomes of one request. It ends in `onEnd` or `onError`. */
export interface Listener {
  /** The request is about to leave. `abort` cuts it off, and no other. */
  onStart(abort: (reason: Error) => void): void;
  onStatus(status: number, headers: AnswerHeaders): void;
  onData(chunk: Buffer): void;
  onEnd(): void;
  onError(error: unknown, fault: Fault): void;
}

/**
 * The way to one receiver, which is the way that `fetch` would take. Where the application has set
 * none, the connections are this object's own. It follows no redirect.
 */
export class Connections {
  readonly #dispatcher: Dispatcher | undefined;
  readonly #limits: ConnectionLimits;
  readonly #own: OwnPool;
  readonly #goesByFetch = goesByFetch();
  #renewAt = performance.now() + LIFETIME_MS;
  /** The most requests that were in flight since the last renewal: about how many connections are open. */
  #peak = 0;
  #toClose = 0;

  constructor(dispatcher: Dispatcher | undefined, limits: ConnectionLimits) {
    this.#dispatcher = dispatcher;
    this.#limits = limits;
    this.#own = new OwnPool(limits);
  }

  /** `inFlight` counts this request too. */
  send(post: Post, listener: Listener, inFlight = 1): void {
    if (performance.now() >= this.#renewAt) this.renew();
    this.#peak = Math.max(this.#peak, inFlight);
    const shared = this.#dispatcher ?? applicationDispatcher();
    if (!shared && !this.#goesByFetch) return this.#own.send(post, listener);
    // Connections that the application shares can only be asked to close after a request of ours.
    const isLast = this.#toClose-- > 0;
    if (shared) sendByDispatcher(shared, post, listener, isLast, this.#limits.timeout);
    else void sendByFetch(post, listener, isLast);
  }

  /** Has the open connections replaced, with no request cut off. */
  renew(): void {
    this.#own.renew();
    this.#toClose = Math.max(this.#toClose, this.#peak);
    this.#peak = 0;
    this.#renewAt = performance.now() + LIFETIME_MS;
  }

  /** Closes its own connections, and never the application's. Abort the requests first. */
  close(): void {
    this.#own.close();
  }
}
