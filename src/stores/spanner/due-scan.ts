import { earliest } from "../../contracts/earliest.js";
import type { Lane } from "../../contracts/lane.js";
import { upToBytes } from "../../contracts/up-to-bytes.js";
import type { ReadRequest } from "../../ports/session.js";
import { NOW, query } from "./query.js";
import type { Database } from "./spanner-types.js";
import { inLane, RETRY_SHARDS, shardNumbers, SHARDS, TABLES } from "./tables.js";

/** An index entry of a ready row. */
export interface Candidate {
  readonly rowId: string;
  readonly size: number;
}

interface DueScan {
  /** Rows to read, within the request's bounds. */
  readonly taken: readonly Candidate[];
  readonly cursor: DueCursor;
  readonly more: boolean;
  readonly nextDueIn: number | undefined;
}

/** A place in a shard of the index. `dueAt` is Spanner's own text, which keeps every digit. */
interface Place {
  readonly dueAt: string;
  readonly sequence: number;
  readonly rowId: string;
}

/** For each shard, the place after which to read. */
export type DueCursor = readonly Place[];

interface DueEntry extends Candidate, Place {
  readonly shard: number;
  readonly millis: number;
}

const START: DueCursor = shardNumbers(SHARDS + RETRY_SHARDS).map(() => ({
  dueAt: "0001-01-01 00:00:00+00",
  sequence: 0,
  rowId: "",
}));

/** The first entries that fit a request. The last may pass its bytes. */
export function fitting<T extends Candidate>(
  entries: readonly T[],
  { rows, bytes }: ReadRequest,
): T[] {
  return upToBytes(entries.slice(0, rows), bytes);
}

/**
 * Reads the front of each shard of the index by due time. The cursor passes over entries that are
 * deleted, which Spanner must otherwise step through until it has compacted them.
 */
export async function scanDue(
  database: Database,
  lane: Lane,
  request: ReadRequest,
  cursor: DueCursor = START,
): Promise<DueScan> {
  const inShard = inLane(TABLES[lane.kind], "Due", "= shardNumber");
  const after = request.rewind ? START : cursor;
  const isWanted = request.ungrouped ? "AND (m.groupKey IS NULL OR m.orderKey IS NOT NULL)" : "";
  // Twice a shard's share, since rows do not spread evenly. A rewind meets the held rows first.
  const window = Math.ceil(
    (2 * request.rows + (request.rewind ? request.skip.length : 0)) / SHARDS,
  );
  const shards = await query<{ entries: DueEntry[]; nextDueIn?: number }>(
    database,
    `SELECT ARRAY(
       SELECT AS STRUCT m.rowId, m.size, m.dueShard AS shard, m.sequence,
         FORMAT_TIMESTAMP('%E4Y-%m-%d %H:%M:%E*S+00', m.dueAt, 'UTC') AS dueAt, UNIX_MILLIS(m.dueAt) AS millis
       FROM ${inShard} AND m.dueAt >= start AND m.dueAt <= CURRENT_TIMESTAMP() ${isWanted}
         AND (m.dueAt > start OR m.sequence > @sequences[OFFSET(shardNumber)]
           OR (m.sequence = @sequences[OFFSET(shardNumber)] AND m.rowId > @rowIds[OFFSET(shardNumber)]))
       ORDER BY m.dueAt, m.sequence, m.rowId LIMIT @most
     ) AS entries, (
       SELECT UNIX_MILLIS(m.dueAt) + 1 - ${NOW} FROM ${inShard} AND m.dueAt > CURRENT_TIMESTAMP()
       ORDER BY m.dueAt LIMIT 1
     ) AS nextDueIn
     FROM (
       SELECT CAST(text AS TIMESTAMP) AS start, shardNumber
       FROM UNNEST(@starts) AS text WITH OFFSET AS shardNumber
     )`,
    {
      service: lane.service,
      lane: lane.name,
      starts: after.map(({ dueAt }) => dueAt),
      sequences: after.map(({ sequence }) => sequence),
      rowIds: after.map(({ rowId }) => rowId),
      most: window,
    },
  );
  const held = new Set(request.skip);
  const found = inTurn(
    shards.flatMap(({ entries }) => entries).filter(({ rowId }) => !held.has(rowId)),
  );
  const taken = fitting(found, request);
  const left = new Set(found.slice(taken.length));
  const next = [...cursor];
  for (const { entries } of shards) {
    const stop = entries.findIndex((entry) => left.has(entry));
    const shard = entries[0]?.shard;
    if (shard !== undefined)
      next[shard] = stop === 0 ? after[shard]! : entries.at(stop < 0 ? -1 : stop - 1)!;
  }
  return {
    taken,
    cursor: next,
    more: left.size > 0 || shards.some(({ entries }) => entries.length === window),
    nextDueIn: earliest(shards.map(({ nextDueIn }) => nextDueIn)),
  };
}

/** Oldest first, with retries and first attempts taking turns, so that neither starves the other. */
function inTurn(entries: DueEntry[]): DueEntry[] {
  const counts = { fresh: 0, retries: 0 };
  return entries
    .sort((a, b) => a.millis - b.millis || a.sequence - b.sequence)
    .map((entry) => ({ entry, turn: counts[entry.shard < SHARDS ? "fresh" : "retries"]++ }))
    .sort((a, b) => a.turn - b.turn)
    .map(({ entry }) => entry);
}
