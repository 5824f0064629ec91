import type { LaneReport, Overview } from "../protocol.js";
import { duration } from "./format.js";
import type { Tone } from "./parts.js";

// As the runbook's alert on an old backlog.
const BEHIND_MS = 15 * 60_000;
const OLD_READING_MS = 10_000;

export interface Condition {
  readonly label: string;
  readonly tone: Tone;
  /** 0 for a lane that needs nobody. The worst has the highest. */
  readonly rank: number;
  /** What the state means, and what moves the lane. */
  readonly advice?: string;
}

export function conditionOf(lane: LaneReport): Condition {
  const { state, pending, overdue, brokerPending, dead, problem, lastError } = lane;
  if (state === "outage") {
    const advice = "Its destination is failing. It spends no attempts, and resumes by itself.";
    return { label: "Outage", tone: "bad", rank: 7, advice };
  }
  if (state === "unowned" && (overdue !== null || brokerPending)) {
    const advice = "No relay holds it. Start “twinbox relay”, or check what calls drain().";
    return { label: "No relay", tone: "bad", rank: 6, advice };
  }
  if (state === "paused") {
    return {
      label: "Paused",
      tone: "warn",
      rank: 4,
      advice: "Its messages wait until it is resumed.",
    };
  }
  if (state === "orphaned") return { label: "Orphaned", tone: "warn", rank: 3 };
  if (dead > 0) {
    const advice =
      "Messages that share a dead letter’s order key wait until it is replayed or discarded.";
    return { label: "Dead letters", tone: "bad", rank: 5, ...(pending > 0 && { advice }) };
  }
  if (problem) return { label: "Problem", tone: "warn", rank: 2 };
  if (lastError) {
    const advice =
      "A message that failed waits for its next attempt, and so do later ones of its order key.";
    return { label: "Retrying", tone: "warn", rank: 1, advice };
  }
  if (overdue !== null && overdue > BEHIND_MS) {
    const advice = `A message has been due for ${duration(overdue)}. Look for a slow handler, or a low rate or concurrency.`;
    return { label: "Behind", tone: "warn", rank: 1, advice };
  }
  if (state === "unowned") return { label: "No relay", tone: "idle", rank: 0 };
  return { label: "Running", tone: "good", rank: 0 };
}

/** How far the figures on the page can be trusted. */
export function freshnessOf({ now, services }: Overview): Pick<Condition, "label" | "tone"> {
  if (services.some(({ error }) => error !== null)) return { label: "Stale", tone: "bad" };
  if (services.some(({ readAt }) => readAt === null)) return { label: "Reading", tone: "idle" };
  const age = now - Math.min(...services.map(({ readAt }) => readAt!));
  if (age > OLD_READING_MS) return { label: `${duration(age)} old`, tone: "warn" };
  return { label: "Live", tone: "good" };
}
