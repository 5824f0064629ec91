import { eventHeaders } from "./http-binding.js";
import type { Message } from "./message.js";

/** Names the producer's own headers, so that a receiver can keep them with a dead letter. */
export const OWN_HEADERS_HEADER = "twinbox-headers";

/** When the broker took the message, in milliseconds since the epoch. */
export const HANDED_OVER_HEADER = "twinbox-handed-over";

/** The headers with which a broker pushes a message. The broker adds the token. */
export function pushHeaders(message: Message): Record<string, string> {
  const headers = eventHeaders(message);
  const own = Object.keys(JSON.parse(message.headers ?? "{}") as object);
  if (own.length > 0) headers[OWN_HEADERS_HEADER] = own.join(",");
  headers[HANDED_OVER_HEADER] = String(Date.now());
  return headers;
}
