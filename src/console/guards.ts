import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { Refusal } from "./refusal.js";

// On any port, since SSH and kubectl forward from a port of the user's choice.
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
const MAX_BODY_BYTES = 65_536;

export const SECURITY_HEADERS: Readonly<Record<string, string>> = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
    "require-trusted-types-for 'script'; trusted-types 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cache-control": "no-store",
};

/** Refuses other sites, and names that have been pointed at loopback. */
export function checkSite({ headers, method, url }: IncomingMessage): void {
  const { host = "", origin, "sec-fetch-site": site = "none" } = headers;
  if (!LOOPBACK_HOST.test(host)) {
    throw new Refusal(403, "Open the console as 127.0.0.1 or localhost. No other name is served.");
  }
  // The link may be clicked in a web terminal. The page holds no data, and no address acts.
  if (method === "GET" && url === "/") return;
  const isOwnOrigin = origin === undefined || origin === `http://${host}`;
  if (!isOwnOrigin || (site !== "same-origin" && site !== "none")) {
    throw new Refusal(403, "The console answers only its own page.");
  }
}

export function checkToken({ headers }: IncomingMessage, token: string): void {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  if (!timingSafeEqual(digest(headers.authorization ?? ""), digest(`Bearer ${token}`))) {
    throw new Refusal(401, "The token is wrong. Open the link that twinbox console printed.");
  }
}

/** Node reads no more than the stated length, so this bounds the body. */
export function checkLength({ headers }: IncomingMessage): void {
  const length = headers["content-length"];
  if (length === undefined) throw new Refusal(411, "The request must state its length.");
  if (Number(length) > MAX_BODY_BYTES) {
    throw new Refusal(413, `The request is over the limit of ${MAX_BODY_BYTES} bytes.`);
  }
}
