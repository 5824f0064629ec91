import ms from "ms";
import { retrySpan, withDefaults } from "../contracts/flow.js";
import type { Finding } from "../ports/diagnosis.js";
import type { Visit } from "./patient.js";

// A nightly drain() prunes late, but it prunes.
const PRUNING_SLACK_MS = ms("2d");

/** A managed broker compares its own retention, in its diagnosis. */
export function checkRetention({ wiring: { contract, inboxKeep } }: Visit): Finding[] {
  const spans = [...contract.receives, ...contract.subscribes].map(({ name, flow }) => ({
    name,
    span: retrySpan(withDefaults(flow)),
  }));
  const kept = `The inbox keeps a record for ${ms(inboxKeep)}`;
  const outlasting = spans.filter(({ span }) => span > inboxKeep);
  if (outlasting.length === 0) return [{ level: "ok", seen: `${kept}, which covers every retry.` }];
  return outlasting.map(({ name, span }) => ({
    level: "failure",
    seen: `${kept}, but "${name}" may be retried for ${ms(span)}, and then be handled twice.`,
    fix: `Set inbox: { keep: "${Math.ceil(span / ms("1d"))}d" } or more, or lower its retry.attempts.`,
  }));
}

export async function checkPruning({ wiring }: Visit): Promise<Finding[]> {
  const { service, store, inboxKeep } = wiring;
  const fix = `Run "twinbox relay", or drain() on a schedule, for this service: only they prune.`;
  const age = await store.inbox.oldestAge?.(service);
  if (age === undefined) {
    return [
      { level: "unknown", seen: "This store does not show whether the inbox is pruned.", fix },
    ];
  }
  if (age <= inboxKeep + PRUNING_SLACK_MS) {
    return [{ level: "ok", seen: "No record is long past its time." }];
  }
  const seen = `Nobody prunes the inbox: its oldest record is ${ms(age)} old, and should go after ${ms(inboxKeep)}.`;
  return [{ level: "warning", seen, fix }];
}
