import { setTimeout as sleep } from "node:timers/promises";
import { describeError } from "../../contracts/errors.js";
import type { Flow } from "../../contracts/flow.js";
import { inTime } from "../../contracts/time-limit.js";
import { requestHeaders } from "../../message/http-binding.js";
import type { Result } from "../../ports/broker.js";
import type { Row } from "../../contracts/lane.js";
import type { Access } from "../../ports/access.js";
import { type AdmitResend, BUSY_REST_MS, type Courier } from "../courier.js";
import { InFlight } from "../../contracts/in-flight.js";
import { Alarm } from "../timing.js";
import { ConnectionRenewal } from "./connection-renewal.js";
import { hiderOf } from "./http-answer.js";
import { Exchange, type Fault } from "./http-exchange.js";

// The identity keeps its tokens fresh. This only saves awaiting it for every message.
const TOKEN_REUSE_MS = 100;
const TOKEN_WAIT_MS = 15_000;

export interface HttpCourierParts {
  readonly url: URL;
  readonly access: Access;
  readonly flow: Flow;
  readonly token: () => Promise<string>;
}

interface Ending {
  readonly result: Result;
  readonly fault?: Fault | undefined;
}

/** Posts each row to `url` as a signed CloudEvent. */
export function httpCourier({ url, access, flow, token }: HttpCourierParts): Courier {
  const [{ origin, pathname: path, href }, { timeout }, { dispatcher }] = [url, flow, access];
  const alarm = new Alarm(() => {
    const now = performance.now();
    for (const exchange of open.all) exchange.checkTime(now);
  });
  const terms = { origin, path, dispatcher, timeout, hide: hiderOf(access.headers), alarm };
  const renewal = ConnectionRenewal.of(href);
  const hasHeaders = Object.keys(access.headers).length > 0;
  const open = new InFlight<Exchange>();
  let known: { token: string; error?: string; until: number } = { token: "", until: -Infinity };
  let isClosed = false;
  let ended: (() => void)[] = [];

  /** undici frees each connection in an immediate, and a request before that would open another. */
  function onceFreed(report: () => void): void {
    if (ended.push(report) > 1) return;
    setImmediate(() => {
      const reports = ended;
      ended = [];
      setImmediate(() => reports.forEach((each) => each()));
    });
  }

  async function askForToken(): Promise<void> {
    try {
      known = { token: await inTime("The identity", TOKEN_WAIT_MS, token()), until: 0 };
    } catch (error) {
      known = { token: "", error: `No token: ${describeError(error)}`, until: 0 };
    }
    known.until = performance.now() + TOKEN_REUSE_MS;
  }

  function post(row: Row, onEnd: (ending: Ending) => void): void {
    const obstacle = isClosed ? "The relay stopped" : known.error;
    if (obstacle) return onEnd(unsent(obstacle));
    const headers = requestHeaders(row, row.attempts + 1, known.token);
    if (hasHeaders) override(headers, access.headers);
    const exchange = new Exchange(terms, (result, fault) => {
      open.remove(slot);
      onceFreed(() => onEnd({ result, fault }));
    });
    const slot = open.add(exchange);
    const isLast = renewal.isLast(performance.now(), open.size);
    exchange.send({ headers, body: row.payload, isLast });
  }

  async function resend(row: Row, first: Ending): Promise<Ending> {
    const second = await new Promise<Ending>((resolve) => post(row, resolve));
    // If the receiver is gone, the first request may be what crashed it. That is no outage.
    return second.fault === "unconnected" ? first : second;
  }

  async function afterRefusal(row: Row, first: Ending, admit?: AdmitResend): Promise<Result[]> {
    const isResent = first.fault === "stale" && (await admit?.());
    const { result } = isResent ? await resend(row, first) : first;
    if (result.kind === "busy") await sleep(BUSY_REST_MS);
    return [result];
  }

  return {
    batchSize: 1,
    prepare: () => (performance.now() < known.until ? undefined : askForToken()),
    // Every message passes here, so a delivered one makes a single promise.
    carry: ([row], admit) =>
      new Promise((resolve) =>
        post(row!, (first) =>
          resolve(
            first.result.kind === "delivered" ? [first.result] : afterRefusal(row!, first, admit),
          ),
        ),
      ),
    close() {
      isClosed = true;
      alarm.clear();
      for (const exchange of open.all) exchange.stop();
    },
  };
}

function unsent(error: string): Ending {
  return { result: { kind: "outage", error }, fault: "unconnected" };
}

/** A message's own header gives way to one of the same name in `urls`, in whatever case. */
function override(headers: Record<string, string>, added: Access["headers"]): void {
  for (const name of Object.keys(headers)) {
    if (Object.hasOwn(added, name.toLowerCase())) delete headers[name];
  }
  Object.assign(headers, added);
}
