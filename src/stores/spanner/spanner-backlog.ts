import { laneKeyIn, type Scope } from "../../ports/lane.js";
import type { Backlog, DeadFilter, DeadRow, LaneCount } from "../../ports/store.js";
import { NOW, PATIENT_MS, query } from "./query.js";
import type { Database, Transaction } from "./spanner-types.js";
import {
  RETRY_SHARDS,
  rowColumns,
  shardNumbers,
  SHARDS,
  type Table,
  tablesOf,
  through,
  toRow,
} from "./tables.js";
import { change } from "./transaction.js";
import { announce } from "./wake-ups.js";

/** Dead letters changed by one commit. */
const BATCH_ROWS = 500;

interface Letter {
  readonly rowId: string;
  readonly lane: string;
  readonly now: number;
}

type Count = Pick<LaneCount, "name" | "pending" | "dead"> & {
  readonly oldest: number | null;
  readonly earliestDue: number | null;
  readonly error: string | null;
};

export function spannerBacklog(database: Database): Backlog {
  const shards = shardNumbers(SHARDS);

  /** The first dead rows by their random keys, which is a stable order but not that of death. */
  async function deadRowIds(
    table: Table,
    { service }: Scope,
    { id, lane }: DeadFilter,
    most: number,
    after: string,
  ): Promise<string[]> {
    const found = await query<{ deadId: string }>(
      database,
      `SELECT deadId FROM UNNEST(@shards) AS shardNumber, UNNEST(ARRAY(
         SELECT m.rowId FROM ${through(table, "Death")}
           AND m.shard = shardNumber AND m.service = @service AND m.rowId > @after
           AND (@id IS NULL OR m.messageId = @id) AND (@lane IS NULL OR m.${table.lane} = @lane)
         ORDER BY m.rowId LIMIT @most
       )) AS deadId ORDER BY deadId LIMIT @most`,
      { shards, service, after, most, id: id ?? null, lane: lane ?? null },
      PATIENT_MS,
    );
    return found.map(({ deadId }) => deadId);
  }

  // It moves on by key, so a replayed letter that dies again at once is not met twice.
  async function changeDead(
    scope: Scope,
    filter: DeadFilter,
    apply: (tx: Transaction, table: string, letters: Letter[]) => void,
  ): Promise<number> {
    let count = 0;
    for (const table of tablesOf(scope.box)) {
      for (let after: string | undefined = ""; after !== undefined;) {
        const rowIds: string[] = await deadRowIds(table, scope, filter, BATCH_ROWS, after);
        if (rowIds.length === 0) break;
        const changed = await change(database, async (tx) => {
          const letters = await query<Letter>(
            tx,
            `SELECT rowId, ${table.lane} AS lane, ${NOW} AS now FROM ${stillDead(table)}`,
            { rowIds },
          );
          if (letters.length > 0) apply(tx, table.name, letters);
          return letters.map(({ lane }) => laneKeyIn(scope, lane));
        });
        announce(database, changed);
        count += changed.length;
        after = rowIds[BATCH_ROWS - 1];
      }
    }
    return count;
  }

  return {
    async count({ service, box }) {
      const found = await query<Count>(
        database,
        `SELECT name, SUM(pending) AS pending, SUM(dead) AS dead, UNIX_MILLIS(MIN(sent)) AS oldest,
           MAX(error) AS error, UNIX_MILLIS(MIN(GREATEST(sent, dueAt))) AS earliestDue
         FROM (${tablesOf(box).flatMap(unsettledOf).join(" UNION ALL ")})
         GROUP BY name ORDER BY name`,
        { service, shards, dueShards: shardNumbers(SHARDS + RETRY_SHARDS) },
        PATIENT_MS,
      );
      return found.map((lane) => ({
        ...lane,
        oldest: lane.oldest ?? undefined,
        earliestDue: lane.earliestDue ?? undefined,
        error: lane.error ?? undefined,
      }));
    },

    async listDead(scope, filter, limit, after = "") {
      const pages = tablesOf(scope.box).map(async (table) => {
        const rowIds = await deadRowIds(table, scope, filter, limit, after);
        if (rowIds.length === 0) return [];
        return query<object>(
          database,
          `SELECT ${rowColumns(table)}, ${table.lane} AS lane, IFNULL(error, '') AS error,
             UNIX_MILLIS(deadAt) AS diedAt FROM ${stillDead(table)}`,
          { rowIds },
          PATIENT_MS,
        );
      });
      const rows = (await Promise.all(pages)).flat().map(toRow<DeadRow>);
      return rows.sort((a, b) => (a.position < b.position ? -1 : 1)).slice(0, limit);
    },

    replay: (scope, filter) =>
      changeDead(scope, filter, (tx, table, letters) => {
        const afresh = { deadAt: null, error: null, attempts: 0, delayMs: 0 };
        const rows = letters.map(({ rowId, now }) => ({
          rowId,
          waitFrom: new Date(now),
          ...afresh,
        }));
        tx.update(table, rows);
      }),

    discard: (scope, filter) =>
      changeDead(scope, filter, (tx, table, letters) => {
        const rowIds = letters.map(({ rowId }) => rowId);
        tx.deleteRows(table, rowIds);
      }),
  };
}

function stillDead({ name }: Table): string {
  return `${name}@{FORCE_INDEX=_BASE_TABLE} WHERE rowId IN UNNEST(@rowIds) AND deadAt IS NOT NULL`;
}

/** Each pending or dead row once, from the indexes alone. */
function unsettledOf(table: Table): string[] {
  const { lane, time } = table;
  return [
    `SELECT m.${lane} AS name, 1 AS pending, 0 AS dead, m.${time} AS sent, m.error, m.dueAt
     FROM ${through(table, "Due")} AND m.dueShard IN UNNEST(@dueShards)`,
    `SELECT m.${lane}, 1, 0, m.${time}, NULL, m.dueAt
     FROM ${through(table, "Key")} AND m.keyShard IN UNNEST(@shards)`,
    `SELECT m.${lane}, 0, 1, NULL, NULL, NULL
     FROM ${through(table, "Death")} AND m.shard IN UNNEST(@shards)`,
  ].map((select) => `${select} AND m.service = @service`);
}
