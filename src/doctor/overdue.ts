import type { LanePlan } from "../ports/broker.js";
import { boxOf } from "../ports/lane.js";

// Rows come with their payloads, so the search is short.
const PAGE_ROWS = 50;
const PAGES = 10;

/**
 * For how many milliseconds some message has been ready to go, if for over `limit`. The age in
 * `status()` cannot tell: a message that is delayed, backing off or behind its key waits by right.
 */
export async function findOverdue(
  { lane, store: { operations } }: LanePlan,
  limit: number,
  signal: AbortSignal,
): Promise<number | "none" | "unknown"> {
  if (!operations) return "unknown";
  const scope = { service: lane.service, box: boxOf(lane) };
  const filter = { state: "unsettled", lane: lane.name } as const;
  const judgedKeys = new Set<string>();
  let after: string | undefined;
  for (let page = 0; page < PAGES; page++) {
    const rows = await operations.list(scope, filter, PAGE_ROWS, after);
    for (const row of rows) {
      signal.throwIfAborted();
      const { orderKey } = row;
      if (orderKey !== undefined && judgedKeys.has(orderKey)) continue;
      if (row.diedAt !== undefined || -row.dueIn <= limit) continue;
      if (orderKey === undefined) return -row.dueIn;
      judgedKeys.add(orderKey);
      const head = await operations.head(scope, lane.name, orderKey);
      if (head && head.diedAt === undefined && -head.dueIn > limit) return -head.dueIn;
    }
    if (rows.length < PAGE_ROWS) return "none";
    after = rows.at(-1)?.position;
  }
  return "unknown";
}
