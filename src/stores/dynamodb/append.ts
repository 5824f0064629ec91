import { TwinboxError } from "../../contracts/errors.js";
import { type Action, put, update } from "./actions.js";
import { type Item, numberOf } from "./attributes.js";
import { failedConditions } from "./call.js";
import { filePending, fileSettled, filingOf, formatPosition, NEVER, ROW_PREFIX } from "./layout.js";
import { type Draft, queueFor } from "./rows.js";

/** About 170 KB of ids. Every append rewrites the queue, so a longer one would be too slow to use. */
const MAX_QUEUED = 10_000;

const APPEND =
  "SET #rowIds = list_append(if_not_exists(#rowIds, :none), :rowIds), " +
  "#shelf = :shelf, #place = if_not_exists(#place, :place)";

/**
 * Gives `actions` followed by those that store the drafts. A transaction may touch an item only
 * once, so all messages of one key share one append. Its commit is what puts them in order.
 */
export function withDrafts(
  table: string,
  actions: readonly Action[],
  drafts: readonly Draft[],
): Action[] {
  const all = [...actions];
  const appends = new Map<unknown, number>();
  for (const [at, action] of all.entries()) {
    if (isAppend(action) && action.Update?.TableName === table) {
      appends.set(action.Update.Key?.pk, at);
    }
  }

  for (const draft of drafts) {
    const { id, lane, fields } = draft;
    all.push(put(table, rowItem(draft), { condition: "attribute_not_exists(#pk)" }));
    const pk = queueFor(lane, fields);
    if (pk === undefined || fields.publishedAt !== undefined) continue;

    const at = appends.get(pk) ?? all.length;
    const earlier: Item = all[at]?.Update?.ExpressionAttributeValues ?? {};
    const rowIds = [...((earlier[":rowIds"] ?? []) as string[]), id];
    const due = fields.diedAt === undefined ? dueOf(fields) : NEVER;
    const { shelf, place } = filePending("due", lane, pk, due);
    const room = MAX_QUEUED - rowIds.length;
    appends.set(pk, at);
    all[at] = update(
      table,
      { pk },
      {
        update: APPEND,
        condition: "attribute_not_exists(#rowIds) OR size(#rowIds) <= :room",
        values: { none: [], rowIds, shelf, place: earlier[":place"] ?? place, room },
      },
    );
  }
  return all;
}

/** Names a full queue, if that alone cancelled the transaction. Any other error passes unchanged. */
export function explainFullQueue(error: unknown, actions: readonly Action[]): unknown {
  const failed = failedConditions(error).map((at) => actions[at]);
  if (failed.length === 0 || !failed.every(isAppend)) return error;
  const { lane } = filingOf({ place: failed[0]!.Update?.ExpressionAttributeValues?.[":place"] });
  return new TwinboxError(
    "TOO_LARGE",
    `An order key of "${lane.name}" already has ${MAX_QUEUED} messages waiting, so nothing was ` +
      `written. Replay or discard the dead letter at its head, or get its receiver running.`,
    { cause: error },
  );
}

function isAppend(action: Action | undefined): boolean {
  return action?.Update?.UpdateExpression === APPEND;
}

function rowItem({ id, lane, fields }: Draft): Item {
  const pk = ROW_PREFIX + id;
  const row = { ...fields, pk };
  if (fields.publishedAt !== undefined) return row;
  if (fields.diedAt !== undefined) {
    return { ...row, ...fileSettled("dead", lane, pk, formatPosition({ id })) };
  }
  const shelf = fields.orderKey === undefined ? "due" : "queued";
  const failedAt = fields.lastError === undefined ? undefined : Date.now();
  return { ...row, ...filePending(shelf, lane, pk, dueOf(fields), failedAt) };
}

function dueOf(fields: Item): number {
  return numberOf(fields.dueAt) ?? Date.now();
}
