import { type Dispatcher, Pool } from "undici";
import { describeError } from "../contracts/errors.js";
import type { Flow } from "../contracts/flow.js";
import { requestHeaders } from "../message/http-binding.js";
import type { Result } from "../ports/broker.js";
import type { Row } from "../ports/lane.js";
import type { Courier } from "./courier.js";
import { isSuccess, judgeAnswer, judgeSuccess, type AnswerHeaders } from "./http-answer.js";

const MAX_BODY_BYTES = 8 * 1024;
const MAX_BODY_WAIT_MS = 1000;
const BUSY_REST_MS = 100;
const MAX_CONNECT_MS = 5000;
// The identity keeps its tokens fresh. This only saves awaiting it for every message.
const TOKEN_REUSE_MS = 100;

/** Posts each row to `url` as a signed CloudEvent. */
export function httpCourier(url: URL, flow: Flow, token: () => Promise<string>): Courier {
  // A pool for each lane, so that a slow route takes no connection from another.
  const pool = new Pool(url.origin, {
    connections: flow.concurrency,
    connectTimeout: Math.min(flow.timeout, MAX_CONNECT_MS),
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  const path = url.pathname;
  let known = { token: "", until: -Infinity };

  function post(row: Row): Promise<Result[]> {
    const headers = requestHeaders(row, row.attempts + 1, known.token);
    return new Promise((resolve) => {
      const exchange = new Exchange(url, flow.timeout, (result) => {
        // Keeping the slot a little longer stops a quick "busy" from becoming a tight loop.
        if (result.kind === "busy") setTimeout(resolve, BUSY_REST_MS, [result]);
        else resolve([result]);
      });
      pool.dispatch({ method: "POST", path, headers, body: row.payload }, exchange);
    });
  }

  async function postWithNewToken(row: Row): Promise<Result[]> {
    try {
      known = { token: await token(), until: performance.now() + TOKEN_REUSE_MS };
    } catch (error) {
      return [{ kind: "outage", error: `No token: ${describeError(error)}` }];
    }
    return post(row);
  }

  return {
    batchSize: 1,
    carry: (rows) => (performance.now() < known.until ? post : postWithNewToken)(rows[0]!),
    close: () => void pool.destroy(),
  };
}

/** One request and its answer, in bounded time and memory whatever the receiver does. */
class Exchange implements Dispatcher.DispatchHandler {
  readonly #url: URL;
  readonly #timeout: number;
  readonly #report: (result: Result) => void;
  #controller: Dispatcher.DispatchController | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isOver = false;
  #status = 0;
  #headers: AnswerHeaders = {};
  #body: Buffer[] = [];
  #bodyBytes = 0;
  /** Set once the start of a 2xx's body has shown whether it is a web page. */
  #judged: Result | undefined;

  constructor(url: URL, timeout: number, report: (result: Result) => void) {
    this.#url = url;
    this.#timeout = timeout;
    this.#report = report;
  }

  // undici calls this once it has a connection, so an error before it is a failure to connect.
  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    this.#timer ??= setTimeout(() => {
      const late = `within the timeout of ${this.#timeout} ms.`;
      const error = this.#status
        ? `${this.#unfinished()} did not come ${late}`
        : `No answer ${late}`;
      this.#cutOff({ kind: "failed", error });
    }, this.#timeout);
  }

  onResponseStart(_: unknown, status: number, headers: AnswerHeaders): void {
    if (status < 200) return;
    this.#status = status;
    this.#headers = headers;
    // A 204 has no body, whatever its headers say.
    if (status === 204) this.#judged = this.#verdict();
    else if (!isSuccess(status)) this.#waitBriefly();
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    if (!this.#judged) this.#body.push(chunk.subarray(0, MAX_BODY_BYTES));
    if (this.#isUndecided()) {
      this.#judged = judgeSuccess(this.#status, this.#headers, this.#body, false);
      if (this.#judged?.kind === "delivered") this.#waitBriefly();
      else if (this.#judged) return this.#cutOff(this.#judged);
    }
    this.#bodyBytes += chunk.length;
    if (this.#bodyBytes > MAX_BODY_BYTES) this.#cutOff(this.#verdict());
  }

  onResponseEnd(): void {
    this.#finish(this.#verdict());
  }

  onResponseError(_: unknown, error: Error): void {
    const cause = describeError(error);
    if (this.#isUndecided()) {
      return this.#finish({ kind: "suspect", error: `${this.#unfinished()} broke off: ${cause}` });
    }
    if (this.#status) return this.#finish(this.#verdict());
    this.#finish(
      this.#controller
        ? // The receiver may have stopped, or this very message may have crashed it.
          { kind: "suspect", error: `The connection broke before an answer: ${cause}` }
        : { kind: "outage", error: `Cannot connect to ${this.#url.origin}: ${cause}` },
    );
  }

  #isUndecided(): boolean {
    return isSuccess(this.#status) && !this.#judged;
  }

  #unfinished(): string {
    return `HTTP ${this.#status}, but the rest of its body, which may be a web page,`;
  }

  // The outcome is known. The body is read on only for its error text, and to keep the connection.
  #waitBriefly(): void {
    clearTimeout(this.#timer);
    const wait = Math.min(this.#timeout, MAX_BODY_WAIT_MS);
    this.#timer = setTimeout(() => this.#cutOff(this.#verdict()), wait);
  }

  #verdict(): Result {
    return this.#judged ?? judgeAnswer(this.#status, this.#headers, this.#body);
  }

  #cutOff(result: Result): void {
    this.#finish(result);
    this.#controller?.abort(new Error("twinbox stopped waiting"));
  }

  #finish(result: Result): void {
    if (this.#isOver) return;
    this.#isOver = true;
    clearTimeout(this.#timer);
    this.#report(result);
  }
}
