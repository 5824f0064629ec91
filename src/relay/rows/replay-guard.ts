import { boxOf, type Lane } from "../../contracts/lane.js";
import type { Rows } from "../../ports/rows.js";
import type { Outcome } from "../../ports/session.js";
import type { LaneTable } from "./stored-rows.js";

const ROWS_AT_ONCE = 16;

/**
 * A `settle` whose reply was lost is tried again. If it had been applied, and an operator has
 * replayed its dead letter since, the repeat would kill the message again. So it is left out.
 */
export function sparingReplays(table: LaneTable, lane: Lane, storeRows: Rows): LaneTable {
  /** Deaths that may or may not be stored, with the time of their first try. */
  const doubted = new WeakMap<Outcome, number>();
  return {
    read: (request) => table.read(request),
    async settle(outcomes) {
      const startedAt = performance.now();
      const scope = { service: lane.service, box: boxOf(lane) };
      const stored = new Set<Outcome>();
      // A batch that failed comes again in parts.
      for (const unchecked = outcomes.filter((each) => doubted.has(each)); unchecked.length > 0;) {
        const some = unchecked.splice(0, ROWS_AT_ONCE);
        const positions = some.map(({ position }) => position);
        const rows = await storeRows.list(scope, { state: "unsettled", positions }, ROWS_AT_ONCE);
        for (const outcome of some) {
          const triedAt = doubted.get(outcome)!;
          const row = rows.find(({ position }) => position === outcome.position);
          // Only a replay makes a row that we hold fall due anew.
          const isReplayed = row?.attempts === 0 && -row.dueIn <= performance.now() - triedAt;
          if (isReplayed || row?.diedAt !== undefined) stored.add(outcome);
        }
      }
      const rest = stored.size === 0 ? outcomes : outcomes.filter((each) => !stored.has(each));
      try {
        return rest.length === 0 || (await table.settle(rest));
      } catch (error) {
        for (const outcome of rest)
          if (outcome.kind === "dead" && !doubted.has(outcome)) doubted.set(outcome, startedAt);
        throw error;
      }
    },
  };
}
