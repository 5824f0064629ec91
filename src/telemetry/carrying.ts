import * as otel from "@opentelemetry/api";
import { spanContextOf, traceOf } from "../identity/context.js";
import type { LanePlan } from "../ports/binding.js";
import type { Result } from "../ports/broker.js";
import type { Row } from "../contracts/lane.js";
import { type Attempt, attempts } from "./channels.js";
import { instruments } from "./instruments.js";
import { hasSdk, untraced } from "./sdk.js";
import { attributesOf, endSpan, secondsSince, startSpan, withError } from "./spans.js";

const DELIVER = { name: "deliver", type: "send", kind: otel.SpanKind.CLIENT } as const;
const FORWARD = { ...DELIVER, name: "forward" } as const;

export type Send = (rows: readonly Row[]) => Promise<Result[]>;

/** Sends rows, and records each row's attempt if anybody listens. */
export function carry(plan: LanePlan, send: Send, rows: readonly Row[]): Promise<Result[]> {
  const results = hasSdk() ? carryTraced(plan, send, rows) : send(rows);
  if (attempts.hasSubscribers) announce(plan, rows, results);
  return results;
}

function announce({ lane }: LanePlan, rows: readonly Row[], carrying: Promise<Result[]>): void {
  const startedAt = performance.now();
  void carrying.then((results) => {
    const seconds = secondsSince(startedAt);
    rows.forEach((row, index) => {
      const kind = results[index]?.kind ?? "outage";
      attempts.publish({ lane, kind, seconds, age: ageOf(row) } satisfies Attempt);
    });
  });
}

async function carryTraced(
  { lane, destination }: LanePlan,
  send: Send,
  rows: readonly Row[],
): Promise<Result[]> {
  const operation = destination.kind === "route" ? DELIVER : FORWARD;
  const shared = attributesOf(operation, lane);
  const spans = rows.map((row) => {
    const own = { "messaging.message.id": row.id, "twinbox.attempt": row.attempts + 1 };
    return startSpan(operation, { ...shared, ...own }, row, otel.ROOT_CONTEXT);
  });
  const traced = rows.map((row, index) => {
    // A trace that `send` did not count could take a message past its broker's size limit.
    if (operation === FORWARD && !spanContextOf(row)) return row;
    const { traceparent = row.traceparent } = traceOf(spans[index]!.spanContext());
    return { ...row, traceparent };
  });
  const startedAt = performance.now();
  const results = await untraced(() => send(traced));

  const [{ sent, sendDuration, latency }, seconds] = [instruments(), secondsSince(startedAt)];
  rows.forEach((row, index) => {
    const errorType = errorTypeOf(results[index]);
    const attributes = withError(shared, errorType);
    sent.add(1, attributes);
    sendDuration.record(seconds, attributes);
    if (results[index]?.kind === "delivered") latency.record(ageOf(row), attributes);
    endSpan(spans[index]!, errorType);
  });
  return results;
}

function errorTypeOf(result: Result | undefined): string | undefined {
  if (!result) return "unavailable";
  if (result.kind === "delivered" || result.kind === "postponed") return undefined;
  return /^HTTP (\d{3})/.exec(result.error)?.[1] ?? REASONS[result.kind];
}

/** What metrics call each kind of failure. */
export const REASONS = {
  failed: "failed",
  rejected: "rejected",
  outage: "unavailable",
  unclear: "unavailable",
  broken: "unavailable",
  running: "busy",
  busy: "busy",
} as const;

// The store's clock may be ahead of ours.
function ageOf({ time }: Row): number {
  return Math.max(0, Date.now() - time) / 1000;
}
