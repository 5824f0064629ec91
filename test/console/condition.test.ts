import { expect, test } from "vitest";
import { conditionOf, freshnessOf } from "../../src/console/page/condition.js";
import type { LaneReport } from "../../src/console/protocol.js";

const WAITING = { state: "running", pending: 5, brokerPending: 0, dead: 0, overdue: null };

test.for<[Partial<LaneReport>, string, boolean]>([
  [{ overdue: 2000 }, "Running", false],
  [{ overdue: 3_600_000 }, "Behind", true],
  // As between two runs of drain(), with only delayed messages.
  [{ state: "unowned" }, "No relay", false],
  [{ state: "unowned", overdue: 2000 }, "No relay", true],
  [{ state: "unowned", brokerPending: 3 }, "No relay", true],
  [{ state: "outage", dead: 1 }, "Outage", true],
  [{ lastError: "HTTP 500" }, "Retrying", true],
])("a lane with %j shows as %s; it needs attention: %s", ([fields, label, needsAttention]) => {
  const condition = conditionOf({ ...WAITING, ...fields } as LaneReport);
  expect([condition.label, condition.rank > 0]).toEqual([label, needsAttention]);
});

test.for([
  [59_000, null, "Live"],
  [15_000, null, "45 s old"],
  [null, null, "Reading"],
  [59_000, "connection refused", "Stale"],
] as const)(
  "at 60 s, a service read at %s ms with the error %s is %s",
  ([readAt, error, label]) => {
    const fresh = { name: "mail", lanes: [], readAt: 60_000, error: null };
    const services = [fresh, { ...fresh, readAt, error }];
    expect(freshnessOf({ now: 60_000, services, changes: [] }).label).toBe(label);
  },
);
