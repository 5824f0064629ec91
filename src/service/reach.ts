import { TwinboxError } from "../contracts/errors.js";
import { invalidType } from "../contracts/options.js";
import type { LanePlan, RouteDestination } from "../ports/binding.js";
import { type DirectCall, directCallOf } from "../receiver/direct-call.js";
import { HandlerCouriers } from "../relay/handler-courier.js";
import type { RelaySetup } from "../relay/relay-setup.js";
import { refuseMisspelling } from "./urls.js";
import type { Wiring } from "./wiring.js";

/** A service as one relay or drain sees it, given the handlers that it calls itself. */
export interface Reach {
  readonly setup: RelaySetup;
  /** Gives the handlers that its stop has cut off a moment to end. */
  woundUp(): Promise<void>;
}

/** `caller` names the function that was given `handlers`, for errors. */
export function reachOf(wiring: Wiring, handlers: unknown, caller: string): Reach {
  const { service, urls, logger } = wiring;
  const calls = callsByLane(wiring, handlers ?? [], `handlers of ${caller}`);
  const couriers = new HandlerCouriers();

  function choose(plans: readonly LanePlan[]): LanePlan[] {
    const left = plans.filter((plan) => !calls.has(plan) && lacksUrl(wiring, plan));
    const reasons = left.map(({ lane, destination }) => {
      const receiver = (destination as RouteDestination).service;
      refuseMisspelling(wiring, receiver);
      return (
        `${caller} has no handler for "${lane.name}", and no URL for service "${receiver}". ` +
        `Pass the handler in "handlers", or add the base URL to "urls": ` +
        `{ "${receiver}": "http://127.0.0.1:3000" }.` +
        (urls.size > 0 ? ` It has URLs for: ${[...urls.keys()].join(", ")}.` : "")
      );
    });
    if (left.length > 0 && left.length === plans.length)
      throw new TwinboxError("MISSING_URL", `There is no lane to deliver. ${reasons[0]}`);
    for (const [index, { lane }] of left.entries())
      logger.warn(
        { service, lane: lane.name },
        `The lane is left to other relays. ${reasons[index]}`,
      );
    return plans.filter((plan) => !left.includes(plan));
  }

  return {
    setup: {
      ...wiring,
      choose,
      isPosted: (plan) => !calls.has(plan) && !lacksUrl(wiring, plan),
      courierFor(plan, tenure) {
        const call = calls.get(plan);
        return call ? couriers.to(call, plan) : wiring.courierFor(plan, tenure);
      },
    },
    woundUp: () => couriers.woundUp(),
  };
}

/** The lanes that lead to a handler, as they would if it were mounted on its path. */
export function lanesTo(
  { binding }: Wiring,
  { service, path }: Pick<DirectCall, "service" | "path">,
): LanePlan[] {
  return binding.lanes.filter(
    ({ destination: to }) => to.kind === "route" && to.service === service && to.path === path,
  );
}

export function lacksUrl({ urls }: Wiring, { destination }: LanePlan): boolean {
  return destination.kind === "route" && !urls.has(destination.service);
}

function callsByLane(wiring: Wiring, handlers: unknown, what: string): Map<LanePlan, DirectCall> {
  const fix =
    "List the results of service.handler() in an array, with nothing wrapped around them.";
  if (!Array.isArray(handlers)) throw invalidType(what, handlers, fix);
  const calls = new Map<LanePlan, DirectCall>();
  for (const handler of handlers) {
    const call = directCallOf(handler);
    if (!call) throw invalidType(`One of the ${what}`, handler, fix);
    const whose = `"${call.name}" of service "${call.service}"`;
    if (wiring.binding.managed?.push) {
      throw new TwinboxError(
        "UNSUPPORTED",
        `The broker posts ${whose} to its route itself, so a relay cannot call its handler. ` +
          `Mount the handler on a server, and leave it out of the ${what}.`,
      );
    }
    const plans = lanesTo(wiring, call);
    if (plans.length === 0) {
      throw new TwinboxError(
        "NOT_DECLARED",
        `Service "${wiring.service}" has no lane to ${whose}, so its relay would never call that ` +
          `handler. Give it to the relay of the service that sends the command or has the ` +
          `subscription, or mount it on a server.`,
      );
    }
    for (const plan of plans) {
      if ((calls.get(plan) ?? call) !== call)
        throw new TwinboxError("INVALID_OPTION", `The ${what} hold two for ${whose}. Keep one.`);
      calls.set(plan, call);
    }
  }
  return calls;
}
