import { show, TwinboxError } from "../../contracts/errors.js";
import { type Calls, defined } from "./calls.js";
import { HANDLED } from "./claims.js";
import type { Collection, Fields } from "./mongodb-types.js";
import { FIELD, MARKS, MESSAGES } from "./record-format.js";
import { INBOX } from "./schema.js";
import { asFields } from "./write-arguments.js";

type Name = "deleteOne" | "deleteMany" | "findOneAndDelete";
type Delete = (filter?: object, options?: Fields) => Promise<Fields | null>;

interface Holder {
  readonly _id: unknown;
  readonly [FIELD]: { readonly handled?: readonly { readonly id: string }[] };
}

const TRIES = 3;

/** The driver's deletes, refused while a matched record holds messages. */
export function guardedDeletes(calls: Calls, collection: Collection): Record<Name, Delete> {
  async function guarded(name: Name, given: object, options: Fields): Promise<Fields | null> {
    const filter = asFields(given, "filter");
    // It has to match what the delete matches, on the server that the delete goes to.
    const terms = defined({
      session: options.session,
      collation: options.collation,
      let: options.let,
    });
    const reading = { ...terms, readPreference: "primary", raw: false, projection: { [MARKS]: 1 } };
    const having = (path: string, limit: number): Promise<Holder[]> =>
      collection
        .find({ $and: [filter, { [`${path}.0`]: { $exists: true } }] }, { ...reading, limit })
        .toArray() as Promise<Holder[]>;

    let result: Fields | null | undefined;
    let deletedCount = 0;
    for (let tries = 0; ; tries++) {
      const [busy] = await having(MESSAGES, 1);
      if (busy) throw stillHolding(collection, busy, deletedCount);
      const marked = await having(MARKS, 0);
      if (result !== undefined && marked.length === 0) return result;
      if (tries === TRIES) throw stillHolding(collection, marked[0]!, deletedCount);

      // A mark may be the only proof that a handler has run.
      const ids = marked.flatMap((record) => record[FIELD].handled!.map(({ id }) => id));
      if (ids.length > 0) {
        await calls.update(INBOX, [{ q: { _id: { $in: ids } }, u: HANDLED, multi: true }]);
      }
      // This spares a record that has gained a message since, and the next round reports it.
      const isFree = {
        [`${MESSAGES}.0`]: { $exists: false },
        [MARKS]: { $not: { $elemMatch: { id: { $nin: ids } } } },
      };
      const driver = collection as unknown as Record<Name, Delete>;
      result = await driver[name]({ $and: [filter, isFree] }, options);
      if (name === "findOneAndDelete") {
        if (options.includeResultMetadata ? result!.value : result) return result;
      } else if (name === "deleteMany") {
        deletedCount += Number(result!.deletedCount ?? 0);
        result = { ...result, deletedCount };
      } else if (result!.deletedCount !== 0) return result;
    }
  }

  const method =
    (name: Name): Delete =>
    (filter = {}, options = {}) =>
      guarded(name, filter, options);
  return {
    deleteOne: method("deleteOne"),
    deleteMany: method("deleteMany"),
    findOneAndDelete: method("findOneAndDelete"),
  };
}

function stillHolding(
  { collectionName }: Pick<Collection, "collectionName">,
  { _id }: Pick<Holder, "_id">,
  deleted: number,
): Error {
  return new TwinboxError(
    "STORE_BUSY",
    `The document ${show(_id)} of "${collectionName}" still holds messages, which would be lost ` +
      `with it, so ${deleted ? `only ${deleted} others were` : "nothing was"} deleted. Try again ` +
      `once a relay has published them, and replay or discard its dead letters. To pass over such ` +
      `documents, add withoutMessages to the filter.`,
  );
}
