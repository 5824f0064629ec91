import { crc32 } from "node:zlib";
import type { Box, Row } from "../../ports/lane.js";
import { numberIn } from "../shared/sql-positions.js";
import { all, type SqliteDatabase } from "./connection.js";
import { listOfValues, selectListOfValues } from "./select-values.js";

const TIME_BITS = 20;
const IDENTITY = selectListOfValues(["position", "service", "lane", "message_id", "created_at"]);

/** `row.position` is the number alone. SQLite has no hash function, so the fingerprint is made here. */
export function positionOf(
  service: string,
  lane: string,
  { position, id, time }: Pick<Row, "position" | "id" | "time">,
): string {
  const hash = crc32(`${position}/${service}/${lane}/${id}/${time}`);
  return `${position}.${hash * 2 ** TIME_BITS + (time & (2 ** TIME_BITS - 1))}`;
}

/** Those of the positions whose rows are still there. To change them, call it in the same transaction. */
export function stillStored(db: SqliteDatabase, box: Box, positions: readonly string[]): string[] {
  if (positions.length === 0) return [];
  const [found] = all(
    db,
    `select ${IDENTITY} from (select value from json_each(:numbers))
     cross join twinbox_${box} where position = value`,
    { numbers: numbersOf(positions) },
  );
  const stored = new Set(
    listOfValues(found!).map(([number, service, lane, id, time]) =>
      positionOf(String(service), String(lane), {
        position: String(number),
        id: String(id),
        time: Math.floor(Number(time)),
      }),
    ),
  );
  return positions.filter((position) => stored.has(position));
}

/** As JSON. */
export function numbersOf(positions: readonly string[]): string {
  return `[${positions.map((position) => BigInt(numberIn(position))).join(",")}]`;
}
