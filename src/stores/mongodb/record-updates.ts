import { codeOf } from "../../contracts/errors.js";
import { type Calls, FAILED_VALIDATION, type Statement } from "./calls.js";
import { BY_ID, FIELD, MARKS, MESSAGES } from "./record-format.js";
import { CARRIERS } from "./schema.js";

/** The second is how Atlas's shared clusters refuse. */
const UNAUTHORIZED: readonly unknown[] = [13, 8000];

/** The update that drops the elements of an array for which `isGone` holds of `$$this`. */
export function removing(path: string, isGone: object): object[] {
  const size = (array: string): object => ({ $size: { $ifNull: [`$${array}`, []] } });
  const isInUse = { $or: [size(MESSAGES), size(MARKS)] };
  return [
    { $set: { [path]: { $filter: { input: `$${path}`, cond: { $not: [isGone] } } } } },
    { $set: { [FIELD]: { $cond: [isInUse, `$${FIELD}`, "$$REMOVE"] } } },
  ];
}

/**
 * Updates twinbox's field in the application's records, and gives the `_id` of each that had to be
 * left out. MongoDB validates the whole record, and stops at the first that fails, so the statement
 * must be safe to repeat.
 */
export async function updateRecords(
  calls: Calls,
  name: string,
  statement: Statement,
): Promise<unknown[]> {
  const refused: unknown[] = [];
  for (;;) {
    try {
      const q = refused.length ? { ...statement.q, _id: { $nin: refused } } : statement.q;
      await calls.update(name, [{ ...statement, q }]);
      return refused;
    } catch (error) {
      if (codeOf(error) !== FAILED_VALIDATION) throw error;
      if (refused.length === 0 && (await bypass(calls, name, statement))) return [];
      const id = (error as { errInfo?: { failingDocumentId?: unknown } }).errInfo
        ?.failingDocumentId;
      if (id === undefined) throw error;
      refused.push(id);
    }
  }
}

// Not the first try, since the usual role, readWrite, may not ask for it.
async function bypass(calls: Calls, name: string, statement: Statement): Promise<boolean> {
  try {
    await calls.update(name, [statement], { bypassDocumentValidation: true });
    return true;
  } catch (error) {
    if (UNAUTHORIZED.includes(codeOf(error))) return false;
    throw error;
  }
}

export async function removeEmptyCarriers(calls: Calls): Promise<void> {
  const isEmpty = { [`${MESSAGES}._id`]: { $exists: false }, [`${MARKS}.0`]: { $exists: false } };
  await calls.remove(CARRIERS, isEmpty, BY_ID);
}
