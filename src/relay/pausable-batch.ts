import { describeError } from "../contracts/errors.js";
import { within } from "../contracts/time-limit.js";
import type { Receipt } from "../ports/queue.js";
import { leasesIn } from "../ports/look-up.js";
import { pauseOf } from "../ports/marks.js";
import { PAUSE_LOOK_MS } from "./pauses.js";
import { deliverBatch, type PushedLane } from "./pushed-batch.js";
import type { RelaySetup } from "./relay-setup.js";
import { atMost, Repeater } from "./timing.js";

const ANSWER_MS = 3000;
const HIDDEN_MS = 10_000;

/** `deliverBatch`, except that a paused lane's messages go back to the queue. */
export async function deliverUnlessPaused(
  setup: RelaySetup,
  plan: PushedLane,
  receipts: readonly Receipt[],
  deadline: number,
): Promise<Receipt[]> {
  const { lane, leaseStore, queue } = plan;
  // Until the store says otherwise. A pause must hold while the store is away, too.
  let isPaused = true;
  const looking = new Repeater(async () => {
    try {
      const asking = leasesIn(leaseStore, [pauseOf(lane)]);
      isPaused =
        (await within(ANSWER_MS, asking, () => new Error("It gave no answer."))).length > 0;
    } catch (error) {
      const fields = { service: lane.service, lane: lane.name, error: describeError(error) };
      setup.logger.warn(fields, "The store could not tell whether the lane is paused");
    }
    return PAUSE_LOOK_MS;
  });
  try {
    await looking.run();
    if (!isPaused) return await deliverBatch(setup, plan, receipts, deadline, () => isPaused);
    // If this fails, they come back when their hold ends.
    await queue.hide(receipts, HIDDEN_MS).catch(() => {});
    return [...receipts];
  } finally {
    await atMost(PAUSE_LOOK_MS, looking.stop());
  }
}
