import { describeError, TwinboxError } from "../contracts/errors.js";
import { checkOptionNames, invalidType, isName } from "../contracts/options.js";
import type { Contract } from "../contracts/ownership.js";
import { checkHeaders } from "../message/checks.js";
import { isRecord } from "../message/json.js";
import type { Access, Dispatcher } from "../ports/access.js";

export type Urls = ReadonlyMap<string, string>;

/** An entry of `urls`, for a service that takes more than a URL to reach. */
export interface Endpoint {
  readonly url: string | undefined;
  /** Added to every request, such as a gateway's key. They are never stored or logged. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** Default: the one that `fetch` uses. twinbox never closes it. */
  readonly dispatcher?: Dispatcher | undefined;
}

export type AccessTo = (service: string) => Access;

const OPEN_ACCESS: Access = { headers: {}, dispatcher: undefined };

/** Gives each base URL without a slash at its end. An unset entry counts as missing. */
export function parseUrls(urls: unknown): Urls {
  return new Map(entriesOf(urls).map(([service, { url }]) => [service, parseBase(service, url)]));
}

/** Gives a function, so that printing a service cannot show the headers. */
export function parseAccess(urls: unknown): AccessTo {
  const all = new Map(
    entriesOf(urls).map(([service, entry]) => [service, accessIn(service, entry)]),
  );
  return (service) => all.get(service) ?? OPEN_ACCESS;
}

/** For a broker that calls the route itself. */
export function checkPushable(service: string, { headers, dispatcher }: Access): void {
  if (!dispatcher && Object.keys(headers).length === 0) return;
  throw new TwinboxError(
    "UNSUPPORTED",
    `The broker calls the routes of "${service}" itself, so it cannot use the ` +
      `${dispatcher ? "dispatcher" : "headers"} in that entry of "urls". Give a plain URL that ` +
      `the broker can reach. For calls of your own, pass them to fetch().`,
  );
}

/** Where nothing will be sent, a URL that is unset or built from an unset variable is no obstacle. */
export function withStandInUrls(urls: unknown, { name, sends }: Contract): Urls {
  const given = new Map(isRecord(urls) ? Object.entries(urls) : []);
  const baseOf = (service: string): string => {
    try {
      return parseBase(service, endpointOf(given.get(service)).url);
    } catch {
      return "https://unset.invalid";
    }
  };
  const services = [name, ...sends.map(({ to }) => to), ...given.keys()];
  return new Map(services.map((service) => [service, baseOf(service)]));
}

function entriesOf(urls: unknown): [string, Record<string, unknown>][] {
  if (!isRecord(urls)) throw invalidType("urls", urls, "Pass base URLs by service name.");
  return Object.entries(urls).flatMap(([service, value]) => {
    const entry = endpointOf(value);
    checkOptionNames(
      entry,
      ["url", "headers", "dispatcher"],
      `The entry of "${service}" in "urls"`,
    );
    return entry.url === undefined || entry.url === "" ? [] : [[service, entry]];
  });
}

function endpointOf(value: unknown): Record<string, unknown> {
  return isRecord(value) && !(value instanceof URL) ? value : { url: value };
}

function accessIn(service: string, { headers = {}, dispatcher }: Record<string, unknown>): Access {
  const where = `of "${service}" in "urls"`;
  try {
    checkHeaders(headers);
  } catch (error) {
    throw new TwinboxError("INVALID_OPTION", `The headers ${where}: ${describeError(error)}`);
  }
  if (dispatcher !== undefined) {
    if (!isRecord(dispatcher) || typeof dispatcher.dispatch !== "function") {
      throw invalidType(
        `The dispatcher ${where}`,
        dispatcher,
        "Pass one of undici's, such as new Agent().",
      );
    }
    if (process.versions.bun || process.versions.deno) {
      throw new TwinboxError(
        "UNSUPPORTED",
        `On Bun and Deno, fetch ignores the dispatcher ${where}. Remove it, and name a proxy ` +
          `in HTTP_PROXY or HTTPS_PROXY.`,
      );
    }
  }
  const named = Object.entries(headers).map(
    ([name, value]) => [name.toLowerCase(), value] as const,
  );
  return { headers: Object.fromEntries(named), dispatcher: dispatcher as Dispatcher | undefined };
}

function parseBase(service: string, value: unknown): string {
  const url = URL.parse(String(value));
  if (
    !url ||
    !/^https?:$/.test(url.protocol) ||
    url.search ||
    url.hash ||
    url.username ||
    url.password
  ) {
    // The value is left out, since it may hold a password.
    throw new TwinboxError(
      "INVALID_OPTION",
      `The URL of "${service}" is not a base URL. Use one such as "http://127.0.0.1:3000": ` +
        `http or https, with no user, query or fragment.`,
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** `path` below a service's base URL. It cannot lead to another host. */
export function urlOf(urls: Urls, service: string, path: string): URL {
  const base = urls.get(service);
  if (base === undefined) {
    throw new TwinboxError(
      "MISSING_URL",
      isName(service)
        ? `There is no URL for service "${service}". ` +
            `Add its base URL to "urls": { "${service}": "http://127.0.0.1:3000" }.`
        : `Expected a service's name, and then a path, as in fetch("billing", "/quote").`,
    );
  }
  return new URL(path.startsWith("/") ? base + path : `${base}/${path}`);
}
