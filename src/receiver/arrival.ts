import { describeError, show } from "../contracts/errors.js";
import { isName } from "../contracts/options.js";
import { contextIn } from "../identity/authenticate.js";
import { traceIn } from "../identity/context.js";
import { checkId, checkOrderKey, isReservedHeader } from "../message/checks.js";
import { OWN_HEADERS_HEADER } from "../message/pushed-headers.js";
import { ATTEMPT_HEADER, CONTEXT_HEADER, decodeAttribute } from "../message/http-binding.js";
import type { Context, Message } from "../message/message.js";
import type { HeaderSource } from "./incoming.js";
import { malformed } from "./problem.js";
import { hasPushHeaders } from "./push-formats.js";

/** What a request says about its message, apart from the payload. */
export interface Envelope {
  readonly id: string;
  readonly source: string;
  readonly type: string;
  readonly orderKey: string | undefined;
  readonly context: Context;
  /** Unset where a managed broker delivers: its own count includes our outages. */
  readonly attempt: number | undefined;
  readonly headers: HeaderSource;
}

export interface Arrival extends Envelope {
  readonly payload: string;
}

/** Reads the headers of a CloudEvent in binary mode. `isWrapped` says that they came in a broker's wrapper. */
export function readEnvelope(headers: HeaderSource, isWrapped: boolean): Envelope {
  try {
    const version = required(headers, "ce-specversion");
    if (version !== "1.0") throw new Error(`ce-specversion is ${show(version)}. Send 1.0.`);
    const [id, source, type] = [
      required(headers, "ce-id"),
      name(headers, "ce-source"),
      name(headers, "ce-type"),
    ];
    const orderKey = optional(headers, "ce-partitionkey");
    checkId(id);
    if (orderKey !== undefined) checkOrderKey(orderKey, type);
    return {
      id,
      source,
      type,
      orderKey,
      context: contextIn(headers),
      attempt: isWrapped ? undefined : attemptIn(headers),
      headers,
    };
  } catch (error) {
    throw malformed(describeError(error));
  }
}

/** The message as a store keeps it, so that a relay can post it again. */
export function toMessage({ id, source, type, orderKey, payload, headers }: Arrival): Message {
  const names = new Set(headers.get(OWN_HEADERS_HEADER)?.toLowerCase().split(","));
  // Through a broker, a publisher writes this list, and must not get the token stored by naming it.
  const own = [...headers].filter(([header]) => names.has(header) && !isReservedHeader(header));
  const time = Date.parse(headers.get("ce-time") ?? "");
  return {
    id,
    source,
    type,
    orderKey,
    // Only text that is not JSON has a NUL, which a database would refuse.
    payload: payload.replaceAll("\0", "\ufffd"),
    time: time >= 0 && time <= Date.now() ? time : Date.now(),
    context: optional(headers, CONTEXT_HEADER),
    headers: own.length > 0 ? JSON.stringify(Object.fromEntries(own)) : undefined,
    ...traceIn(headers),
  };
}

function attemptIn(headers: HeaderSource): number | undefined {
  const attempt = headers.get(ATTEMPT_HEADER);
  if (attempt === null) return hasPushHeaders(headers) ? undefined : 1;
  if (/^[1-9]\d{0,9}$/.test(attempt)) return Number(attempt);
  throw new Error(`${ATTEMPT_HEADER} is ${show(attempt)}. Send a whole number from 1.`);
}

function name(headers: HeaderSource, header: string): string {
  const value = required(headers, header);
  if (isName(value)) return value;
  throw new Error(`${header} is ${show(value)}, which is not a name.`);
}

function required(headers: HeaderSource, header: string): string {
  const value = optional(headers, header);
  if (value !== undefined) return value;
  throw new Error(`The ${header} header is missing. "twinbox curl" prints a complete request.`);
}

function optional(headers: HeaderSource, header: string): string | undefined {
  const value = headers.get(header);
  try {
    return value ? decodeAttribute(value) : undefined;
  } catch {
    throw new Error(`The ${header} header is not percent-encoded UTF-8.`);
  }
}
