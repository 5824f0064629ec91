import { describeError } from "../contracts/errors.js";
import type { LanePlan } from "../ports/binding.js";
import type { Result } from "../ports/broker.js";
import type { Credentials } from "../ports/identity.js";
import type { Courier } from "../relay/courier.js";
import type { Tenure } from "../relay/ownership/lease-keeper.js";
import type { RelaySetup } from "../relay/relay-setup.js";
import { type AccessTo, urlOf, type Urls } from "./urls.js";

/** A courier's code is loaded with its first row, so a process that never posts loads no HTTP client. */
export function couriers(
  urls: Urls,
  accessTo: AccessTo,
  credentials: Credentials,
): RelaySetup["courierFor"] {
  async function load(
    { destination, flow }: LanePlan,
    tenure: Tenure | undefined,
  ): Promise<Courier> {
    if (destination.kind === "broker") {
      const { brokerCourier } = await import("../relay/courier.js");
      return brokerCourier(destination, tenure?.lease);
    }
    const { httpCourier } = await import("../relay/http/http-courier.js");
    const { service, path } = destination;
    return httpCourier({
      url: urlOf(urls, service, path),
      access: accessTo(service),
      flow,
      token: () => credentials.token(service),
    });
  }

  return (plan, tenure) => {
    let loaded: Omit<Courier, "batchSize"> | undefined;
    async function loadOrFail(): Promise<void> {
      loaded = await load(plan, tenure).catch((error: unknown) => {
        const unsent: Result = { kind: "outage", error: describeError(error) };
        return { carry: (rows) => Promise.resolve(rows.map(() => unsent)), close() {} };
      });
    }
    return {
      batchSize: plan.destination.kind === "broker" ? plan.destination.batchSize : 1,
      prepare: () => (loaded ? loaded.prepare?.() : loadOrFail()),
      carry: (rows, admitResend) => loaded!.carry(rows, admitResend),
      close: () => loaded?.close(),
    };
  };
}
