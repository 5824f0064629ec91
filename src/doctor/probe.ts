import { randomUUID } from "node:crypto";
import { Client } from "undici";
import { describeError } from "../contracts/errors.js";
import { isRecord, parseJson } from "../message/json.js";
import { PROBE_HEADER, PROBE_TYPE, type ProbeAnswer } from "../message/probe.js";
import { isWebPage } from "../message/web-page.js";

const MAX_BODY_BYTES = 8 * 1024;

export interface Probe {
  readonly url: URL;
  readonly source: string;
  readonly token: string | undefined;
  readonly signal: AbortSignal;
}

export interface Heard {
  readonly status: number;
  readonly location: string | undefined;
  readonly isPage: boolean;
  /** Milliseconds by which the receiver's clock is ahead, by its Date header. */
  readonly clockAhead: number | undefined;
  /** Set where the body is one of twinbox's errors. */
  readonly problem: ProbeAnswer["refusal"];
  /** Set where the receiver knows probes. */
  readonly answer: ProbeAnswer | undefined;
}

/** Has no id, no CloudEvents version and no body, so that no receiver can take it for a message. */
export function sendBareProbe(probe: Probe): Promise<Heard> {
  return post(probe, {}, "");
}

/** Whether whoever answered a bare probe is sure to run nothing for a full one. */
export function checksType({ answer, problem }: Heard): boolean {
  // Releases from before the probe name the missing header, and this command.
  const isEarlier =
    problem?.code === "MALFORMED_REQUEST" && problem.detail.includes("twinbox curl");
  return answer !== undefined || isEarlier;
}

/**
 * Has a body, to show what middleware does to it, and an envelope, which takes earlier releases as
 * far as refusing its type. With no broker's header on it, they keep nothing of it.
 */
export function sendFullProbe(probe: Probe): Promise<Heard> {
  const envelope = {
    "content-type": "application/json",
    "ce-specversion": "1.0",
    "ce-id": randomUUID(),
    // A declaration may have any name, but not this one.
    "ce-type": `${PROBE_TYPE}.${randomUUID()}`,
  };
  return post(probe, envelope, JSON.stringify({ probe: true }));
}

async function post(
  { url, source, token, signal }: Probe,
  envelope: Record<string, string>,
  body: string,
): Promise<Heard> {
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    [PROBE_HEADER]: "1",
    "ce-type": PROBE_TYPE,
    "ce-source": source,
    ...envelope,
  };
  // As the relay connects: no proxy, and no redirect.
  const client = new Client(url.origin);
  // A request's own signal goes unheard until there is a connection.
  const cutOff = (): void => void client.destroy(signal.reason as Error);
  signal.addEventListener("abort", cutOff);
  try {
    signal.throwIfAborted();
    const response = await client.request({ method: "POST", path: url.pathname, headers, body });
    const clockAhead = Date.parse(String(response.headers.date)) - Date.now();
    const start = await startOf(response.body);
    // An error page may echo the request.
    const hide = (remote: string): string => (token ? remote.replaceAll(token, "…") : remote);
    return {
      status: response.statusCode,
      location: response.headers.location && hide(String(response.headers.location)),
      isPage: isWebPage(start, response.headers, true) === true,
      clockAhead: Number.isNaN(clockAhead) ? undefined : clockAhead,
      ...readJson(response.statusCode, parseJson(hide(start.toString()))),
    };
  } finally {
    signal.removeEventListener("abort", cutOff);
    await client.destroy();
  }
}

async function startOf(body: AsyncIterable<Buffer>): Promise<Buffer> {
  let start = Buffer.alloc(0);
  try {
    for await (const chunk of body) {
      start = Buffer.concat([start, chunk]);
      if (start.length > MAX_BODY_BYTES) break;
    }
  } catch {
    // The status stands though the body stalls or breaks off, and a broker may go by it alone.
  }
  return start;
}

function readJson(status: number, json: unknown): Pick<Heard, "problem" | "answer"> {
  if (status !== 200 || !isRecord(json) || typeof json.takes !== "string") {
    return { problem: refusalIn(json), answer: undefined };
  }
  const answer = {
    takes: json.takes,
    route: typeof json.route === "string" ? json.route : undefined,
    refusal: refusalIn(json.refusal),
    parsed: json.parsed === true,
  };
  return { problem: undefined, answer };
}

function refusalIn(json: unknown): ProbeAnswer["refusal"] {
  if (!isRecord(json) || typeof json.code !== "string" || typeof json.detail !== "string") return;
  return { code: describeError(json.code), detail: describeError(json.detail) };
}
