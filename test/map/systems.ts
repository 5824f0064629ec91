import { builtin, service } from "twinbox";
import { aws } from "twinbox/aws";
import { gcp } from "twinbox/gcp";
import { sqlite } from "twinbox/sqlite";
import { review, type ReviewOptions } from "../../src/map/review.js";
import { systemMap } from "../../src/map/system-map.js";
import type { ServiceOptions } from "../../src/service/service-types.js";
import { wiringOf } from "../../src/service/wiring.js";

export type System = Record<string, Partial<ServiceOptions>>;

export const neverOpened = () =>
  sqlite(() => {
    throw new Error("A map needs no database.");
  });
export const onGcp = gcp({ project: "secret-project", location: "europe-west1" });
export const onAws = (prefix = "") => aws({ region: "eu-west-1", account: "123456789012", prefix });

export function mapOf(system: System, shared: Partial<ServiceOptions> = {}) {
  const wirings = Object.entries(system).map(([name, options]) => {
    const hosts = [name, ...(options.sends ?? []).map(({ to }) => to)];
    const urls = Object.fromEntries(hosts.map((host) => [host, "https://secret.example"]));
    const defaults = { name, urls, store: neverOpened(), broker: builtin({ hub: neverOpened() }) };
    return wiringOf(service({ ...defaults, ...shared, ...options }), "mapOf()");
  });
  return systemMap(wirings);
}

/** Each finding's problem, by its level and id. */
export function findingsOf(map: ReturnType<typeof mapOf>, options?: ReviewOptions) {
  const { findings } = review(map, options);
  return Object.fromEntries(findings.map(({ level, id, problem }) => [`${level} ${id}`, problem]));
}
