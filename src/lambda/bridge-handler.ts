import { TwinboxError } from "../contracts/errors.js";
import type { PushedLane } from "../relay/pushed-batch.js";
import { wiringOf } from "../service/wiring.js";
import type { BatchHandler } from "./lambda-types.js";

/** The Lambda handler for a service's SQS queues. It posts each message to its route. */
export function bridgeHandler(service: { readonly name: string }): BatchHandler {
  const wiring = wiringOf(service, "bridgeHandler()");
  const plans = wiring.binding.lanes.filter((plan): plan is PushedLane => plan.queue !== undefined);

  return async ({ Records }, context) => {
    const deadline = performance.now() + context.getRemainingTimeInMillis();
    if (Records.length === 0) return { batchItemFailures: [] };
    // A call's records all come from one queue.
    const plan = plans.find(({ queue }) => queue.fromPush(Records[0]));
    const receipts = Records.flatMap((record) => plan?.queue.fromPush(record) ?? []);
    if (!plan || receipts.length < Records.length) {
      throw new TwinboxError(
        "NOT_DECLARED",
        `The messages come from a queue that "${wiring.service}" does not declare, and stay there. ` +
          `Deploy the release that declares it, with the aws() broker.`,
      );
    }
    const { deliverUnlessPaused } = await import("../relay/pausable-batch.js");
    const staying = await deliverUnlessPaused(wiring, plan, receipts, deadline);
    return { batchItemFailures: staying.map(({ id }) => ({ itemIdentifier: id })) };
  };
}
