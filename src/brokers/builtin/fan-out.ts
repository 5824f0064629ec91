import type { TwinboxError } from "../../contracts/errors.js";
import { validTrace } from "../../message/http-binding.js";
import { tooLarge } from "../../message/json.js";
import type { BrokerDestination, Result } from "../../ports/broker.js";
import type { Lease, Row } from "../../ports/lane.js";
import { screened } from "../../ports/screen.js";
import type { Store } from "../../ports/store.js";

export function fanOutIn(store: Store): BrokerDestination {
  return {
    kind: "broker",
    batchSize: 500,
    handOver: (rows, lease) =>
      screened(
        rows,
        ({ type, payload }) => sizeRefusal(store, type, payload)?.message,
        (fit) => fanOut(store, lease, fit),
      ),
  };
}

async function fanOut({ hub }: Store, lease: Lease, rows: readonly Row[]): Promise<Result[]> {
  // The one field that no check refuses. Text that the hub cannot store would stop the topic.
  const messages = rows.map(({ traceparent, tracestate, ...row }) => ({
    ...row,
    ...validTrace({ traceparent, tracestate }),
  }));
  const result = await hub.fanOut(lease, messages);
  if (result === "lease-lost") throw new Error("Another relay has taken this topic over.");
  if (result === "no-subscriptions") {
    throw new Error("The topic has no subscription yet. Its events wait for the first.");
  }
  return rows.map(() => ({ kind: "delivered" }));
}

export function sizeRefusal(
  { hub }: Store,
  event: string,
  payload: string,
): TwinboxError | undefined {
  const max = hub.maxPayloadBytes;
  if (max === undefined || Buffer.byteLength(payload) <= max) return undefined;
  return tooLarge(`For this hub, the payload of "${event}"`, max);
}
