import type { Row } from "../../ports/lane.js";
import type { Page, ReadRequest } from "../../ports/relay-connection.js";

/** A place in the index by due time, in the store's own terms. */
export interface Place {
  readonly dueAt: string | number;
  readonly position: string;
}

export interface DueScan {
  readonly rows: Row[];
  /** Where the next scan should go on. */
  readonly last: Place | undefined;
  /** Whether the scan met a limit that the number of `rows` does not show, such as the bytes. */
  readonly isFull: boolean;
  readonly nextDueIn: number | undefined;
  readonly hasKeys: boolean;
}

export interface Head {
  readonly key: string;
  /** "late" is a head that is ready, but past the request's bytes. */
  readonly row: Row | "blocked" | "late";
  /** The key's next rows. One that may not follow yet has no payload, and ends the run. */
  readonly followers?: readonly Row[];
}

/** The two index scans of a SQL store. Both honour the request's `skip` and `bytes`. */
export interface Scans {
  /** Up to `rows` ready rows that wait by due time, after a place. */
  due(after: Place | undefined): Promise<DueScan>;
  /** Heads in key order from `key` on: `limit` of them, or until one has `limit` - 1 rows before it. */
  heads(key: string, limit: number): Promise<Head[]>;
}

interface Cursor {
  readonly after?: Place | undefined;
  readonly key?: string | undefined;
}

/** Joins both scans into a page. Keys are visited in turn, so a rewind leaves their cursor alone. */
export async function readPage(scans: Scans, request: ReadRequest): Promise<Page> {
  const cursor: Cursor = request.cursor ?? {};
  const due = await scans.due(request.rewind ? undefined : cursor.after);
  const heads = due.hasKeys ? await scans.heads(cursor.key ?? "", request.rows + 1) : [];

  const rows = due.rows.slice();
  const followers = new Map<string, readonly Row[]>();
  let key: string | undefined;
  let visited = 0;
  for (const head of heads) {
    if (head.row === "late" || visited >= request.rows) {
      key = head.key;
      break;
    }
    if (head.row !== "blocked") rows.push(head.row);
    const run = head.followers ?? [];
    const end = run.findIndex(({ payload }) => payload === "");
    if (run.length > 0) followers.set(head.key, end < 0 ? run : run.slice(0, end));
    visited += 1 + run.length;
  }
  return {
    rows,
    followers,
    cursor: { after: due.last ?? cursor.after, key } satisfies Cursor,
    more: key !== undefined || due.rows.length >= request.rows || due.isFull,
    nextDueIn: due.nextDueIn,
  };
}
