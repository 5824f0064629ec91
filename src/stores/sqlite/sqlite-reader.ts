import { type Box, boxOf, type Lane, type Row } from "../../contracts/lane.js";
import { upToBytes } from "../../contracts/up-to-bytes.js";
import type { Session } from "../../ports/session.js";
import type { Head } from "../kit/heads.js";
import { MANY_BLOCKED_KEYS } from "../kit/key-rounds.js";
import { type DueScan, type Place, readPage } from "../kit/read-page.js";
import { numberIn } from "../sql/sql-positions.js";
import { BLOCKS_KEY, BY_DUE_TIME, BY_KEY, IS_UNGROUPED, type Values } from "../sql/sql-columns.js";
import { toWritten, WRITTEN_ROWS } from "../sql/sql-written.js";
import { all, NOW, type Parameters, type SqliteDatabase } from "./connection.js";
import type { DatabaseFile } from "./database-file.js";
import { numbersOf, positionOf, stillStored } from "./positions.js";
import { listOfValues, messagesOf, selectListOfValues, selectMessages } from "./select-values.js";

const IN_LANE = "service = :service and lane = :lane";
const NOT_HELD = "position not in (select value from json_each(:skip))";

type Statements = Record<
  "due" | "laneState" | "heads" | "givenHeads" | "newest" | "written" | "messages" | "ready",
  string
>;

function statementsFor(box: Box, isWanted = "true"): Statements {
  const table = `twinbox_${box}`;
  const byDueTime = `${table} indexed by ${table}_by_due_time where ${IN_LANE} and ${BY_DUE_TIME}`;
  const byKey = `${table} indexed by ${table}_by_key where ${IN_LANE} and ${BY_KEY}`;
  const firstOfKey = (after: string): string =>
    `select position from ${byKey} and ${after} order by order_key, position limit 1`;
  const withHeads = (from: string, limit: string): string => `
    with recursive heads (position, key, due_at, size, visit) as (
      select position, order_key, due_at, octet_length(payload), 1 from ${table}
      where position = (${firstOfKey(`order_key >= ${from}`)})
      union all
      select next.position, next.order_key, next.due_at, octet_length(next.payload), visit + 1
      from heads cross join ${table} as next
      where next.position = (${firstOfKey("order_key > heads.key")})
      limit ${limit}
    )`;
  const isHeadReady = `heads.due_at <= ${NOW} and not exists (
    select 1 from ${table} indexed by ${table}_blocking where ${IN_LANE} and ${BLOCKS_KEY} and order_key = heads.key
  )`;
  const whyUnready = `case when due_at > :dueBy and due_at <= ${NOW} then 'young'
    when (${NOT_HELD} and ${isHeadReady}) is not true then 'blocked' end`;
  const describeHeads = `select ${selectListOfValues(["position", "size", "key", whyUnready])} from heads`;
  const due = (after: string): string => `select * from (
    select position, due_at, octet_length(payload) as size from ${byDueTime}
      and ${after} and due_at <= ${NOW} and ${NOT_HELD} and ${isWanted}
      order by due_at, position limit :rows
  )`;
  return {
    // Two ranges, since SQLite does not seek on a row value that ends in the rowid.
    due: `select ${selectListOfValues(["position", "size"])} from (
      ${due("due_at = :dueAt and position > :position")} union all ${due("due_at > :dueAt")} limit :rows
    )`,
    laneState: `select (select due_at from ${table} where position = :last) as lastDueAt,
      (select due_at - ${NOW} from ${byDueTime} and due_at > ${NOW} order by due_at limit 1) as nextDueIn,
      exists (select 1 from ${byKey}) as hasKeys, ${NOW} as now`,
    heads: `${withHeads(":key", ":rows")} ${describeHeads}`,
    givenHeads: `with heads (position, key, due_at, size) as (
        select position, wanted.value, due_at, octet_length(payload) from json_each(:keys) as wanted
        left join ${table} on position = (${firstOfKey("order_key = wanted.value")})
      ) ${describeHeads}`,
    newest: `select max(position) as newest from ${table}`,
    written: `select ${selectListOfValues(["key", "first", "last", "count"])} from (
      select key, min(position) as first, max(position) as last, count(*) as count from (
        select position, case when ${IN_LANE} and ${BY_KEY} then order_key end as key
        from ${table} where position > :mark order by position limit ${WRITTEN_ROWS}
      ) group by key
    )`,
    messages: `select ${selectMessages(box, "octet_length(payload) <= :bytes")}
      from (select value from json_each(:positions)) cross join ${table}
      where position = value and ${IN_LANE}`,
    ready: `select 1 where exists (select 1 from ${byDueTime} and due_at <= ${NOW})
      or exists (${withHeads("''", "-1")} select 1 from heads where visit > :mostKeys or ${isHeadReady})`,
  };
}

const STATEMENTS = { outbox: statementsFor("outbox"), deliveries: statementsFor("deliveries") };
const UNGROUPED = statementsFor("outbox", IS_UNGROUPED);

/** The rows of a lane that have these numbers, without a payload of more than `bytes`. */
export function loadRows(
  db: SqliteDatabase,
  lane: Lane,
  numbers: readonly Values[number][],
  bytes: number,
): Row[] {
  const given = { ...laneOf(lane), positions: `[${numbers.join(",")}]`, bytes };
  const loaded = messagesOf(all(db, STATEMENTS[boxOf(lane)].messages, given));
  for (const row of loaded)
    Object.assign(row, { position: positionOf(lane.service, lane.name, row) });
  return loaded;
}

export function sqliteReader(
  file: DatabaseFile<SqliteDatabase>,
  isWatched: () => boolean,
): Pick<Session, "read" | "ready"> {
  return {
    read(lane, request) {
      const sql = request.ungrouped ? UNGROUPED : STATEMENTS[boxOf(lane)];
      const { bytes, rows } = request;
      // A held row's number may be another row's by now. Between rewinds that may hide it, as the cursor may.
      const heldIn = (db: SqliteDatabase): readonly string[] =>
        request.rewind || request.cursor === undefined
          ? stillStored(db, boxOf(lane), request.skip, String)
          : request.skip;
      let skip: string | undefined;
      const commonOf = (db: SqliteDatabase): Parameters => ({
        ...laneOf(lane),
        skip: (skip ??= numbersOf(heldIn(db))),
      });

      // Sizes come first and payloads after, so that no more than `bytes` is ever loaded.
      function load(
        db: SqliteDatabase,
        found: readonly Values[],
      ): { rows: Row[]; isFull: boolean } {
        const sized = found.map(([number, size]) => ({ number: number!, size: Number(size) }));
        const numbers = upToBytes(sized, bytes).map(({ number }) => number);
        if (numbers.length === 0) return { rows: [], isFull: false };
        const isFull = sized.reduce((sum, { size }) => sum + size, 0) >= bytes;
        return { rows: loadRows(db, lane, numbers, bytes), isFull };
      }

      function due(db: SqliteDatabase, after: Place | undefined): DueScan {
        const from = {
          dueAt: after?.dueAt ?? -Number.MAX_VALUE,
          position: Number(after?.position ?? 0),
        };
        const loaded = load(db, listOfValues(all(db, sql.due, { ...commonOf(db), ...from, rows })));
        const last = loaded.rows.length > 0 ? numberIn(loaded.rows.at(-1)!.position) : null;
        const [state] = all(db, sql.laneState, { ...laneOf(lane), last });
        const { lastDueAt, nextDueIn, hasKeys, now } = state!;
        return {
          ...loaded,
          last: lastDueAt === null ? undefined : { dueAt: Number(lastDueAt), position: last! },
          nextDueIn: nextDueIn === null ? undefined : Number(nextDueIn),
          hasKeys: Number(hasKeys) === 1,
          now: Number(now),
        };
      }

      function heads(db: SqliteDatabase, statement: string, parameters: Parameters): Head[] {
        const visited = listOfValues(all(db, statement, { ...commonOf(db), ...parameters }));
        const ready = visited.filter(([, , , whyUnready]) => whyUnready === null);
        const loaded = new Map(
          load(db, ready.slice(0, rows)).rows.map((row) => [numberIn(row.position), row]),
        );
        return visited.map(([number, , key, whyUnready]) => ({
          key: String(key),
          row: (whyUnready as "young" | "blocked" | null) ?? loaded.get(String(number)) ?? "late",
        }));
      }

      return readPage(
        {
          due: (after) => file.read((db) => due(db, after)),
          heads: (key, limit, dueBy) =>
            file.read((db) => heads(db, sql.heads, { key, rows: limit, dueBy: dueBy ?? null })),
          changes: {
            writes: {
              newest: () => file.read((db) => Number(all(db, sql.newest)[0]?.newest)),
              after: (mark) =>
                file.read((db) =>
                  toWritten(listOfValues(all(db, sql.written, { ...laneOf(lane), mark }))),
                ),
            },
            headsOf: (keys) =>
              file.read((db) =>
                heads(db, sql.givenHeads, { keys: JSON.stringify(keys), dueBy: null }),
              ),
          },
        },
        request,
      );
    },

    ready(lanes) {
      const mostKeys = isWatched() ? MANY_BLOCKED_KEYS : null;
      return file.read((db) =>
        lanes.filter(
          (lane) =>
            all(db, STATEMENTS[boxOf(lane)].ready, { ...laneOf(lane), mostKeys }).length > 0,
        ),
      );
    },
  };
}

function laneOf({ service, name }: Lane): Parameters {
  return { service, lane: name };
}
