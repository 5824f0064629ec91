import { expect, test } from "vitest";
import { conditionOf } from "../../src/console/page/condition.js";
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
