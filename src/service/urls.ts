import { TwinboxError } from "../contracts/errors.js";
import { invalidType, isName } from "../contracts/options.js";
import type { Contract } from "../contracts/ownership.js";
import { isRecord } from "../message/json.js";

export type Urls = ReadonlyMap<string, string>;

/** Gives each base URL without a slash at its end. An unset entry counts as missing. */
export function parseUrls(urls: unknown): Urls {
  if (!isRecord(urls)) throw invalidType("urls", urls, "Pass base URLs by service name.");
  const entries = Object.entries(urls).filter(([, url]) => url !== undefined && url !== "");
  return new Map(entries.map(([service, url]) => [service, parseBase(service, url)]));
}

/** Where nothing will be sent, a URL that is unset or built from an unset variable is no obstacle. */
export function withStandInUrls(urls: unknown, { name, sends }: Contract): Urls {
  const given = new Map(isRecord(urls) ? Object.entries(urls) : []);
  const baseOf = (service: string): string => {
    try {
      return parseBase(service, given.get(service));
    } catch {
      return "https://unset.invalid";
    }
  };
  const services = [name, ...sends.map(({ to }) => to), ...given.keys()];
  return new Map(services.map((service) => [service, baseOf(service)]));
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
