import type { Route } from "../contracts/declarations.js";
import { checkOptionNames, invalidOption } from "../contracts/options.js";
import { admit } from "./admit.js";
import { answeringProbes } from "./answer-probe.js";
import { addDirectCall } from "./direct-call.js";
import { checkReturned } from "./failed-response.js";
import type { Handler, HandlerOptions } from "./handler-types.js";
import { type Incoming, toFetchHandler } from "./incoming.js";
import type { LazyAbort } from "./lazy-abort.js";
import { Problem } from "./problem.js";
import { createReceiver, type ReceiverSetup, type Work } from "./receiver.js";
import { checkCallers, refusalLog } from "./refusals.js";

export type { Work };

/** Gives a receiver its two ways in: HTTP, and a relay's direct call. Takes its `work` from `checkedWork`. */
export function createHandler(
  setup: ReceiverSetup,
  route: Route,
  work: Work,
  options: HandlerOptions,
): Handler {
  const receiver = createReceiver(setup, route, work, options);
  const { door, timeout } = receiver;
  const logRefusal = refusalLog(setup.logger, { service: setup.service, lane: route.name });

  async function answer(request: Incoming, abort: LazyAbort): Promise<Problem | undefined> {
    const timer = abort.timeOutIn(timeout);
    try {
      await receiver.receive(await admit(door, request, abort), abort);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      logRefusal(error);
      return error;
    } finally {
      clearTimeout(timer);
    }
  }

  const handler = toFetchHandler(answeringProbes(door, logRefusal, answer));
  addDirectCall(handler, receiver, logRefusal);
  return Object.assign(handler, { path: route.path });
}

/** Checks the arguments of `handler()`, and gives work that throws whenever it has failed. */
export function checkedWork(route: Route, work: unknown, options: HandlerOptions): Work {
  const what = `the handler of "${route.name}"`;
  checkOptionNames(options, ["callers", "transaction", "isolation"], what);
  const { callers, transaction = true } = options;
  if (typeof work !== "function")
    throw invalidOption(`The work of ${what}`, work, "Pass a function.");
  if (typeof transaction !== "boolean") {
    throw invalidOption(`transaction of ${what}`, transaction, "Use true or false.");
  }
  if (!transaction && options.isolation !== undefined) {
    throw invalidOption(
      `isolation of ${what}`,
      options.isolation,
      "It has no transaction: leave out one of the two options.",
    );
  }
  checkCallers(callers, what);
  return async (delivery) => checkReturned(await (work as Work)(delivery));
}
