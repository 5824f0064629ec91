import type { Retry } from "../contracts/flow.js";
import type { Refusal } from "../ports/broker.js";
import type { Row } from "../ports/lane.js";
import type { Outcome } from "../ports/relay-connection.js";
import { backoff } from "./backoff.js";

type Spent = Pick<Row, "position" | "attempts">;

/** What becomes of a row whose failure is its own. */
export function spendAttempt(row: Spent, refusal: Refusal, retry: Retry): Outcome {
  const failure = { position: row.position, attempts: row.attempts + 1, error: refusal.error };
  if (refusal.kind === "rejected" || failure.attempts >= retry.attempts) {
    return { kind: "dead", ...failure };
  }
  const delay = Math.max(backoff(failure.attempts, retry), askedWait(refusal, retry));
  return { kind: "retry", ...failure, delay };
}

/** What becomes of a row that met an outage: it goes to the back, with its attempts unspent. */
export function postpone({ position, attempts }: Spent, refusal: Refusal, retry: Retry): Outcome {
  return {
    kind: "retry",
    position,
    attempts,
    error: refusal.error,
    delay: askedWait(refusal, retry),
  };
}

/** How long a lane in an outage waits before its next probe. */
export function probeDelay(probes: number, refusal: Refusal, retry: Retry): number {
  const maxDelay = Math.min(5000, Math.max(100, retry.maxDelay));
  return Math.max(backoff(probes, { minDelay: 50, maxDelay }), askedWait(refusal, retry));
}

function askedWait({ retryAfter = 0 }: Refusal, { maxDelay }: Retry): number {
  return Math.min(retryAfter, maxDelay);
}
