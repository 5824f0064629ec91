import type { Lane, Row } from "../../contracts/lane.js";
import { upToBytes } from "../../contracts/up-to-bytes.js";
import type { Page, ReadRequest } from "../../ports/session.js";
import type { Writes } from "../kit/changed-keys.js";
import type { Head } from "../kit/heads.js";
import { type DueScan, readPage } from "../kit/read-page.js";
import type { Calls } from "./calls.js";
import type { KeyHead, Messages } from "./messages.js";
import { LEASES } from "./schema.js";
import { type StoredMessage, toRow } from "./stored-message.js";

/**
 * Reads a page of a lane. A payload comes with its message if it is within its share of the page's
 * bytes, and otherwise only once the message is known to fit the page.
 */
export async function readLane(
  calls: Calls,
  messages: Messages,
  lane: Lane,
  request: ReadRequest,
  streamed?: Writes,
): Promise<Page> {
  const { rows: limit, bytes, ungrouped } = request;
  const skip = [...request.skip, ...(messages.setAside?.() ?? [])];
  const { now, kind } = await calls.server();

  async function fetch(positions: string[], most: number): Promise<Map<string, StoredMessage>> {
    const found = positions.length > 0 ? await messages.fetch(positions, most) : [];
    return new Map(found.map((stored) => [stored._id, stored]));
  }

  /** Gives each message's row, or nothing if it was removed before its payload was read. */
  async function rowsOf(chosen: readonly StoredMessage[]): Promise<(Row | undefined)[]> {
    const isLarge = ({ payload, size }: StoredMessage): boolean => !payload && size <= bytes;
    const large = chosen.filter(isLarge).map(({ _id }) => _id);
    const whole = await fetch(large, bytes);
    return chosen
      .map((stored) => (isLarge(stored) ? whole.get(stored._id) : stored))
      .map((stored) => stored && toRow(stored));
  }

  async function due(after: DueScan["last"]): Promise<DueScan> {
    // Most reads find nothing due, which one small query tells.
    const first = await messages.nextDue(lane, Math.min(now + 1, Number(after?.dueAt ?? 0)));
    const [found, next] =
      first === undefined || first > now
        ? [[], first]
        : await Promise.all([
            messages.due(lane, {
              after,
              before: now + 1,
              skip,
              ungrouped,
              limit,
              bytes: bytes / limit,
            }),
            messages.nextDue(lane, now + 1),
          ]);
    const chosen = upToBytes(found, bytes);
    const last = chosen.at(-1);
    return {
      rows: (await rowsOf(chosen)).filter((row) => row !== undefined),
      last: last && { position: last._id, dueAt: last.dueAt.getTime() },
      isFull: found.length === limit || found.reduce((sum, { size }) => sum + size, 0) >= bytes,
      nextDueIn: next === undefined ? undefined : next - now,
      hasKeys: true,
      now,
    };
  }

  async function toHeads(keys: readonly KeyHead[], dueBy = now): Promise<Head[]> {
    const held = new Set(skip);
    const free = keys.flatMap(({ position }) => (position && !held.has(position) ? position : []));
    const found = await fetch(free, bytes / free.length);
    // A plain insert is due in 1970, and its writer's clock may be ahead.
    const isYoung = (time: Date): boolean => time.getTime() > dueBy && time.getTime() <= now;
    const judged = keys.map(({ position = "", isEnd }) => {
      const head = found.get(position);
      if (!head || head.state !== "queued" || head.dueAt.getTime() > now)
        return isEnd ? "late" : "blocked";
      return isYoung(head.dueAt) || isYoung(head.createdAt) ? "young" : head;
    });
    const ready = judged.filter((head) => typeof head === "object");
    const chosen = upToBytes(ready.slice(0, limit), bytes);
    const rows = (await rowsOf(chosen)).map((row) => row ?? ("blocked" as const));
    let next = 0;
    return judged.map((head, index) => ({
      key: keys[index]!.key,
      row: typeof head === "string" ? head : (rows[next++] ?? "late"),
    }));
  }

  const page = await readPage(
    {
      due,
      heads: async (from, most, dueBy) =>
        toHeads(await messages.heads(lane, from, most, now), dueBy),
      changes: {
        headsOf: async (keys) => toHeads(await messages.headsOf(lane, keys, now)),
        writes: messages.writesOf?.(lane, now) ?? streamed,
      },
    },
    request,
  );
  // A standalone server shows a write before it is on disk, and a crash would take back the data
  // of a message that has gone out. A write that changes nothing still waits for the journal.
  if (kind === "standalone" && page.rows.length > 0) await calls.remove(LEASES, { _id: "" });
  return page;
}
