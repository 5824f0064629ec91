import { subscribe } from "node:diagnostics_channel";
import type { Socket } from "node:net";
import { type Dispatcher as Undici, getGlobalDispatcher, util } from "undici";
import { codeOf } from "../../contracts/errors.js";
import type { AnswerHeaders } from "./http-answer.js";
import type { Exchange, Fault, Post, Request, Terms } from "./http-exchange.js";

const UNDICI_DEFAULT_TIMEOUT_MS = 300_000;
const RESETS = new Set<unknown>(["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"]);
const TIMEOUTS = new Set<unknown>(["UND_ERR_HEADERS_TIMEOUT", "UND_ERR_BODY_TIMEOUT"]);

export function sendByDispatcher(terms: Terms, post: Post, exchange: Exchange): void {
  const [{ origin, path, dispatcher }, { headers, body }] = [terms, post];
  // A dispatcher that follows redirects would have another page acknowledge the message.
  const request = { origin, path, method: "POST", headers, body, maxRedirections: 0 };
  if (post.isLast) Object.assign(request, { reset: true });
  // The dispatcher's limits apply, but its default must not cut off a route that declares more.
  if (terms.timeout >= UNDICI_DEFAULT_TIMEOUT_MS)
    Object.assign(request, { headersTimeout: 0, bodyTimeout: 0 });
  try {
    if (dispatcher) (dispatcher as Undici).dispatch(request, new AnyReleaseHandler(exchange));
    else getGlobalDispatcher().dispatch(request, new Handler(exchange));
  } catch (error) {
    exchange.onError(error, "unconnected");
  }
}

// No handler is told its socket. Every copy of undici names it on this channel, right after
// `onConnect` and in the same tick.
const usedSockets = new WeakSet<Socket>();
let starting: Handler | undefined;
subscribe("undici:client:sendHeaders", (message) => {
  const { request, socket } = message as { request: { method: string }; socket: Socket };
  const isUsed = usedSockets.has(socket);
  // A tunnel that has only just been opened is a new connection.
  if (!isUsed && request.method !== "CONNECT") usedSockets.add(socket);
  starting?.onSocket(socket, isUsed);
  starting = undefined;
});

/** Has the methods that `fetch` gives the global dispatcher. Beside newer ones, undici 7 parses every header. */
class Handler implements Undici.DispatchHandler {
  readonly #exchange: Exchange;
  #hasStarted = false;
  #socket: Socket | undefined;
  /** Set where the socket has served before. */
  #bytesReadBefore: number | undefined;
  #isChunked = false;

  constructor(exchange: Exchange) {
    this.#exchange = exchange;
  }

  // undici calls this once it has a connection, so an error before it is a failure to connect.
  onConnect(abort: (reason: Error) => void): void {
    this.#hasStarted = true;
    this.#socket = undefined;
    // eslint-disable-next-line @typescript-eslint/no-this-alias
    starting = this;
    this.#exchange.onStart({ abort });
  }

  onSocket(socket: Socket, isUsed: boolean): void {
    this.#socket = socket;
    this.#bytesReadBefore = isUsed ? socket.bytesRead : undefined;
  }

  onHeaders(status: number, headers: Buffer[]): boolean {
    // The usual answer says all with its status.
    this.onStatus(status, status === 204 ? {} : util.parseHeaders(headers));
    return true;
  }

  onStatus(status: number, headers: AnswerHeaders): void {
    this.#isChunked = headers["transfer-encoding"] !== undefined;
    if (status >= 200) this.#exchange.onStatus(status, headers);
  }

  onData(chunk: Buffer): boolean {
    this.#exchange.onData(chunk);
    return true;
  }

  onComplete(): void {
    // After "connection: close", undici 6 takes the socket's end for the body's, with chunks missing.
    if (this.#isChunked && this.#socket?.readable === false)
      return this.#exchange.onError(new Error("other side closed"), "broken");
    this.#exchange.onEnd();
  }

  onError(error: Error): void {
    this.#exchange.onError(error, this.#faultOf(error));
  }

  #faultOf(error: unknown): Fault {
    const code = codeOf(error);
    if (!this.#hasStarted) return "unconnected";
    if (TIMEOUTS.has(code)) return "late";
    const wasSilent = this.#socket && this.#socket.bytesRead === this.#bytesReadBefore;
    return wasSilent && RESETS.has(code) ? "stale" : "broken";
  }
}

/** A dispatcher in `urls` may be of any release of undici, and 8 calls only these methods. */
class AnyReleaseHandler extends Handler {
  onRequestStart(controller: Request): void {
    this.onConnect((reason) => controller.abort(reason));
  }

  onResponseStart(_: unknown, status: number, headers: AnswerHeaders): void {
    this.onStatus(status, headers);
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    this.onData(chunk);
  }

  onResponseEnd(): void {
    this.onComplete();
  }

  onResponseError(_: unknown, error: Error): void {
    this.onError(error);
  }
}
