import { subscribe } from "node:diagnostics_channel";
import type { Socket } from "node:net";
import { buildConnector, type Dispatcher as Undici, Pool, util } from "undici";
import type { Dispatcher } from "../../ports/access.js";
import type { AnswerHeaders } from "./http-answer.js";
import type { ConnectionLimits, Fault, Listener, Post } from "./http-connections.js";

const UNDICI_DEFAULT_TIMEOUT_MS = 300_000;
const RESETS = new Set<unknown>(["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"]);
const TIMEOUTS = new Set<unknown>(["UND_ERR_HEADERS_TIMEOUT", "UND_ERR_BODY_TIMEOUT"]);

/** One lane's connections, so that a slow route takes none from another. */
export class OwnPool {
  readonly #limits: ConnectionLimits;
  // It outlives each pool, with its TLS sessions.
  #connect: buildConnector.connector | undefined;
  #pool: Pool | undefined;

  constructor(limits: ConnectionLimits) {
    this.#limits = limits;
  }

  send({ url, headers, body }: Post, listener: Listener): void {
    this.#pool ??= new Pool(url.origin, {
      connections: this.#limits.concurrency,
      connect: (this.#connect ??= buildConnector({ timeout: this.#limits.connectTimeout })),
      headersTimeout: 0,
      bodyTimeout: 0,
    });
    const request = { method: "POST", path: url.pathname, headers, body };
    this.#pool.dispatch(request, new Handler(listener));
  }

  /** The next request gets a new connection. The old ones close once their requests are answered. */
  renew(): void {
    this.#pool?.close(() => {});
    this.#pool = undefined;
  }

  close(): void {
    void this.#pool?.destroy();
  }
}

/** With `isLast`, the connection is closed after the answer. */
export function sendByDispatcher(
  dispatcher: Dispatcher,
  { url, headers, body }: Post,
  listener: Listener,
  isLast: boolean,
  timeout: number,
): void {
  const request = {
    origin: url.origin,
    path: url.pathname,
    method: "POST",
    headers,
    body,
    // Or a dispatcher that follows redirects would have another page acknowledge the message.
    maxRedirections: 0,
    ...(isLast && { reset: true }),
    // The dispatcher's limits apply, but its default must not cut off a route that declares more.
    ...(timeout >= UNDICI_DEFAULT_TIMEOUT_MS && { headersTimeout: 0, bodyTimeout: 0 }),
  };
  try {
    (dispatcher as Undici).dispatch(request, new Handler(listener));
  } catch (error) {
    listener.onError(error, "unconnected");
  }
}

// No handler is told its socket. Every copy of undici names it on this channel, right after
// `onRequestStart` and in the same tick.
const usedSockets = new WeakSet<Socket>();
let starting: ((socket: Socket) => void) | undefined;
subscribe("undici:client:sendHeaders", (message) => {
  const { request, socket } = message as { request: { method: string }; socket: Socket };
  starting?.(socket);
  starting = undefined;
  // A tunnel that has only just been opened is a new connection.
  if (request.method !== "CONNECT") usedSockets.add(socket);
});

/** The application's undici may be any release: 6 calls only the old methods, and 8 only the new. */
class Handler implements Undici.DispatchHandler {
  readonly #listener: Listener;
  #hasStarted = false;
  #reused: { readonly socket: Socket; readonly bytesRead: number } | undefined;

  constructor(listener: Listener) {
    this.#listener = listener;
  }

  // undici calls this once it has a connection, so an error before it is a failure to connect.
  onRequestStart(controller: Pick<Undici.DispatchController, "abort">): void {
    this.#hasStarted = true;
    starting = (socket) => {
      this.#reused = usedSockets.has(socket) ? { socket, bytesRead: socket.bytesRead } : undefined;
    };
    this.#listener.onStart((reason) => controller.abort(reason));
  }

  onResponseStart(_: unknown, status: number, headers: AnswerHeaders): void {
    if (status >= 200) this.#listener.onStatus(status, headers);
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    this.#listener.onData(chunk);
  }

  onResponseEnd(): void {
    this.#listener.onEnd();
  }

  onResponseError(_: unknown, error: Error): void {
    this.#listener.onError(error, this.#faultOf(error));
  }

  onConnect(abort: (reason: Error) => void): void {
    this.onRequestStart({ abort });
  }

  onHeaders(status: number, headers: Buffer[]): boolean {
    this.onResponseStart(undefined, status, util.parseHeaders(headers));
    return true;
  }

  onData(chunk: Buffer): boolean {
    this.onResponseData(undefined, chunk);
    return true;
  }

  onComplete(): void {
    this.onResponseEnd();
  }

  onError(error: Error): void {
    this.onResponseError(undefined, error);
  }

  #faultOf(error: unknown): Fault {
    const code = (error as { code?: unknown } | undefined)?.code;
    if (!this.#hasStarted) return "unconnected";
    if (TIMEOUTS.has(code)) return "late";
    const wasSilent = this.#reused && this.#reused.socket.bytesRead === this.#reused.bytesRead;
    return wasSilent && RESETS.has(code) ? "stale" : "broken";
  }
}
