import type { Scope } from "../../ports/lane.js";
import type { Backlog, DeadFilter, DeadRow, LaneCount } from "../../ports/store.js";
import type { Action } from "./actions.js";
import { type Item, numberOf, textOf } from "./attributes.js";
import { batches } from "./batches.js";
import { filingOf, ROW_PREFIX } from "./layout.js";
import type { Hit } from "./recent.js";
import { idOf, isUnsettled, toRow } from "./rows.js";
import { discard, reviseRows, revive, type Stored } from "./settle.js";
import type { Table } from "./table.js";
import { under, walkShelf } from "./walk.js";

const ENTRIES_AT_ONCE = 2000;
const ROWS_AT_ONCE = 48;
// A count of up to so many rows is exact. A larger one trusts the index, and may lag as it does.
const RECHECKED_ROWS = 100;

/** One pending or dead message, as far as a count needs it. */
export interface Counted {
  readonly lane: string;
  readonly isDead: boolean;
  readonly fields: Item;
}

/** `elsewhere` gives the messages that wait outside the table. */
export function dynamodbBacklog(
  table: Table,
  elsewhere?: (scope: Scope) => AsyncIterable<Counted>,
): Backlog {
  async function* inTable({ service, box }: Scope): AsyncGenerator<Counted> {
    const doubted = new Set<string>();
    for (const shelf of ["due", "queued", "dead"] as const) {
      for await (const hit of walkShelf(table, shelf, service, under(`${box}/`), ENTRIES_AT_ONCE)) {
        if (!hit.pk.startsWith(ROW_PREFIX) || doubted.has(hit.pk)) continue;
        if (doubted.size < RECHECKED_ROWS) doubted.add(hit.pk);
        else yield toCounted(hit);
      }
    }
    yield* [...(await table.getMany([...doubted])).values()].filter(isUnsettled).map(toCounted);
  }

  // It moves on by position, so a replayed letter that dies again at once is not met twice.
  async function* dead(scope: Scope, filter: DeadFilter, after = ""): AsyncGenerator<DeadRow[]> {
    const all = under(`${scope.box}/`);
    const range = after ? { ...all, from: under(`${all.from}${after}/`).to } : all;
    const entries = walkShelf(table, "dead", scope.service, range, ROWS_AT_ONCE);
    const isInLane = (hit: Hit): boolean =>
      filter.lane === undefined || filter.lane === filingOf(hit).lane.name;
    for await (const hits of batches(entries, ROWS_AT_ONCE, isInLane)) {
      const rows = await table.getMany(hits.map(({ pk }) => pk));
      yield hits
        .map(({ pk }) => rows.get(pk))
        .flatMap((row) => (row?.diedAt === undefined ? [] : toDeadRow(row)))
        .filter(({ id }) => filter.id === undefined || filter.id === id);
    }
  }

  async function changeDead(
    scope: Scope,
    filter: DeadFilter,
    change: (table: string, stored: Stored) => Action[],
  ): Promise<number> {
    let count = 0;
    for await (const letters of dead(scope, filter)) {
      const changed = await reviseRows(table, letters, (stored) =>
        stored.row.diedAt === undefined ? [] : change(table.name, stored),
      );
      count += changed?.length ?? 0;
    }
    return count;
  }

  return {
    async count(scope) {
      const lanes = new Map<string, LaneCount>();
      for (const source of elsewhere ? [elsewhere, inTable] : [inTable]) {
        for await (const one of source(scope)) lanes.set(one.lane, add(lanes.get(one.lane), one));
      }
      return [...lanes.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    },

    async listDead(scope, filter, limit, after) {
      const letters: DeadRow[] = [];
      for await (const some of dead(scope, filter, after)) {
        if (letters.push(...some) >= limit) break;
      }
      return letters.slice(0, limit);
    },

    replay: (scope, filter) => changeDead(scope, filter, revive),
    discard: (scope, filter) => changeDead(scope, filter, discard),
  };
}

function toCounted(row: Item): Counted {
  const { shelf, lane } = filingOf(row);
  return { lane: lane.name, isDead: shelf === "dead", fields: row };
}

function add(count: LaneCount | undefined, { lane, isDead, fields }: Counted): LaneCount {
  const before = count ?? {
    name: lane,
    pending: 0,
    dead: 0,
    oldest: undefined,
    earliestDue: undefined,
    error: undefined,
  };
  if (isDead) return { ...before, dead: before.dead + 1 };
  const sentAt = numberOf(fields.sentAt) ?? Date.now();
  // An index entry has its due time in its key alone.
  const dueAt = numberOf(fields.dueAt) ?? (filingOf(fields).due || 0);
  return {
    ...before,
    pending: before.pending + 1,
    oldest: Math.min(before.oldest ?? Infinity, sentAt),
    earliestDue: Math.min(before.earliestDue ?? Infinity, Math.max(sentAt, dueAt)),
    error: textOf(fields.lastError) ?? before.error,
  };
}

function toDeadRow(row: Item): DeadRow {
  const { lane } = filingOf(row);
  return {
    ...toRow(lane, row, { id: idOf(row) }),
    lane: lane.name,
    error: textOf(row.lastError) ?? "",
    diedAt: numberOf(row.diedAt) ?? 0,
  };
}
