import { whyUnsendable } from "../message/checks.js";
import type { BrokerDestination, LanePlan, Result } from "../ports/broker.js";
import type { Row } from "../ports/lane.js";
import type { Outcome, RelayConnection } from "../ports/relay-connection.js";
import { screened } from "../ports/screen.js";
import { carry } from "../telemetry/carrying.js";
import { Fates } from "../telemetry/fates.js";
import { brokerCourier } from "./courier.js";
import type { RelaySetup } from "./relay-setup.js";
import { postpone, spendAttempt } from "./retry-policy.js";

/** A lane that fills a managed broker's queue or topic. */
export type Outbound = LanePlan & { readonly destination: BrokerDestination };

export function outboundLanes({ binding }: RelaySetup): Outbound[] {
  return binding.managed
    ? binding.lanes.filter((plan): plan is Outbound => plan.destination.kind === "broker")
    : [];
}

/**
 * Hands ready rows to the broker and settles them. Rows not begun by `deadline` get no result.
 * It needs no lease: whoever races with it sends a duplicate at worst, and a key's next row shows
 * only once the broker has confirmed the one before.
 */
export async function handOverRows(
  setup: RelaySetup,
  connection: RelayConnection,
  plan: Outbound,
  rows: readonly Row[],
  deadline: number,
): Promise<Map<Row, Result>> {
  const courier = brokerCourier(plan.destination, { lane: plan.lane, token: "" });
  const fates = new Fates(setup.logger, plan.lane);
  const waiting = [...rows];
  const results = new Map<Row, Result>();
  async function work(): Promise<void> {
    while (waiting.length > 0 && performance.now() < deadline) {
      const batch = waiting.splice(0, plan.destination.batchSize);
      const answers = await screened(
        batch,
        (row) => whyUnsendable(row, setup.binding.limits),
        (fit) => carry(plan, courier, fit),
      );
      const outcomes = batch.map((row, index) => outcomeOf(row, answers[index]!, plan));
      await connection.settle(plan.lane, outcomes, undefined);
      batch.forEach((row, index) => {
        const outcome = outcomes[index]!;
        if (outcome.kind === "dead") fates.died(row, outcome.attempts, outcome.error);
        if (outcome.kind === "retry") fates.deliveryFailed(row, row.attempts + 1, outcome.error);
        results.set(row, answers[index]!);
      });
      if (answers.every(({ kind }) => kind === "outage")) return;
    }
  }
  await allEnded(Array.from({ length: plan.flow.concurrency }, work));
  return results;
}

function outcomeOf(row: Row, result: Result, { flow }: Outbound): Outcome {
  if (result.kind === "delivered") return { kind: "delivered", position: row.position };
  return result.kind === "outage" ? postpone(row, result, flow) : spendAttempt(row, result, flow);
}

/** Like `Promise.all`, but the process may be frozen afterwards, so it leaves nothing running. */
export async function allEnded<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
