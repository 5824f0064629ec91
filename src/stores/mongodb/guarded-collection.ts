import type { Calls } from "./calls.js";
import { guardedDeletes } from "./guarded-deletes.js";
import type { Collection, Fields } from "./mongodb-types.js";
import { FIELD } from "./record-format.js";
import { asDocument, asFields, asReplacement, asUpdate, unsupported } from "./write-arguments.js";
import { replacing } from "./write-record.js";

type Method = (...args: unknown[]) => Promise<unknown>;

interface Cursor {
  map(transform: (document: unknown) => unknown): Cursor;
  addStage(stage: Fields): Cursor;
}

type Driver = Record<"find" | "aggregate" | "watch", (...args: unknown[]) => Cursor> &
  Record<"findOne" | "findOneAndUpdate" | "findOneAndDelete" | "dropIndex", Method> &
  Record<"insertOne" | "insertMany" | "updateOne" | "updateMany" | "bulkWrite", Method>;

/** Stages that must come first, or that use an index only there. */
const LEADING = /^\$(match|sort|skip|limit|sample|geoNear|\w*[sS]earch\w*|\w+Stats|\w+Fusion)$/;

// A bundler may give a Mongoose model and a store each their own copy of this module.
const ORIGINAL = Symbol.for("twinbox.mongodb.original");

/** The driver's own collection behind a guarded one. Anything else is given back. */
export function unguarded(collection: unknown): unknown {
  return (collection as { [ORIGINAL]?: Collection } | undefined)?.[ORIGINAL] ?? collection;
}

/**
 * The driver's collection, whose reads leave out twinbox's field and whose writes cannot change it.
 * `carrying` names every collection that holds messages.
 */
export function guardedCollection(
  calls: Calls,
  original: Collection,
  carrying: readonly string[],
): Collection {
  const driver = original as unknown as Driver;
  const deletes = guardedDeletes(calls, original);
  const { collectionName } = original;

  const refuseBuilder = (): never => {
    throw couldLose("A bulk builder", collectionName, "Use bulkWrite().");
  };
  const refuseWhole = (call: string) => (): Promise<never> =>
    Promise.reject(couldLoseAll(call, collectionName));

  const guards = {
    find: (filter = {}, options?: Fields) => driver.find(filter, hiding(options)).map(hidden),
    findOne: async (filter = {}, options?: Fields) =>
      hidden(await driver.findOne(filter, hiding(options))),
    aggregate(pipeline: Fields[] = [], options?: Fields) {
      const stages = [...pipeline];
      const place = stages.findIndex((stage) => !LEADING.test(Object.keys(stage)[0] ?? ""));
      stages.splice(place < 0 ? stages.length : place, 0, { $unset: FIELD });
      return guardedAggregate(driver, carrying)(stages, options);
    },
    watch(pipeline: Fields[] = [], options?: Fields) {
      const $unset = [`fullDocument.${FIELD}`, `fullDocumentBeforeChange.${FIELD}`];
      return driver.watch([{ $unset }, ...pipeline], options);
    },

    insertOne: async (document: unknown, options?: Fields) =>
      driver.insertOne(toInsert(document), options),
    insertMany: async (documents: unknown[], options?: Fields) =>
      driver.insertMany(documents.map(toInsert), options),
    updateOne: async (filter: Fields, update: unknown, options?: Fields) =>
      driver.updateOne(filter, asUpdate(update), options),
    updateMany: async (filter: Fields, update: unknown, options?: Fields) =>
      driver.updateMany(filter, asUpdate(update), options),
    replaceOne: async (filter: Fields, document: unknown, options?: Fields) =>
      driver.updateOne(filter, toReplace(document), options),
    findOneAndUpdate: async (filter: Fields, update: unknown, options?: Fields) =>
      hiddenIn(await driver.findOneAndUpdate(filter, asUpdate(update), options), options),
    findOneAndReplace: async (filter: Fields, document: unknown, options?: Fields) =>
      hiddenIn(await driver.findOneAndUpdate(filter, toReplace(document), options), options),
    bulkWrite: async (operations: Record<string, Fields>[], options?: Fields) =>
      driver.bulkWrite(
        operations.map((each) => bulkOperation(each, collectionName)),
        options,
      ),

    deleteOne: deletes.deleteOne,
    deleteMany: deletes.deleteMany,
    findOneAndDelete: async (filter: Fields, options?: Fields) =>
      hiddenIn(await deletes.findOneAndDelete(filter, options), options),

    initializeOrderedBulkOp: refuseBuilder,
    initializeUnorderedBulkOp: refuseBuilder,
    drop: refuseWhole("drop()"),
    rename: refuseWhole("rename()"),
    dropIndexes: refuseWhole("dropIndexes()"),
    dropIndex: (name: string, options?: Fields) =>
      name.startsWith("twinbox_") ? refuseWhole("dropIndex()")() : driver.dropIndex(name, options),
  };
  return withGuards(original, guards);
}

/** A collection that has `guards` in place of the methods of those names. */
export function withGuards(original: Collection, guards: object): Collection {
  return Object.assign(Object.create(original) as Collection, guards, { [ORIGINAL]: original });
}

/** A collection's `aggregate`, which cannot write to the collections that `carrying` names. */
export function guardedAggregate(
  collection: object,
  carrying: readonly string[],
): Driver["aggregate"] {
  return (pipeline = [], options) => {
    const stages = (pipeline as Fields[]).map((stage) => checkStage(stage, carrying));
    const cursor = (collection as Driver).aggregate(stages, options);
    // The cursor's own builders, such as out(), all come through here.
    const addStage = cursor.addStage.bind(cursor);
    cursor.addStage = (stage) => addStage(checkStage(stage, carrying));
    return cursor;
  };
}

export function checkStage(stage: Fields, carrying: readonly string[]): Fields {
  const output = (stage.$out ?? (stage.$merge as Fields)?.into ?? stage.$merge) as Fields;
  const target = (output?.coll ?? output) as string;
  if (!carrying.includes(target)) return stage;
  throw couldLose("$out and $merge", target, "Write to another collection.");
}

/** One operation of `bulkWrite()`, in a form that keeps the messages. */
export function bulkOperation(
  operation: Record<string, Fields>,
  collectionName: string,
): Record<string, Fields> {
  const [kind, terms = {}] = Object.entries(operation)[0] ?? [];
  if (kind === "insertOne") return { insertOne: { document: toInsert(terms.document ?? terms) } };
  if (kind === "updateOne" || kind === "updateMany") {
    return { [kind]: { ...terms, update: asUpdate(terms.update) } };
  }
  if (kind !== "replaceOne") {
    throw couldLose(`${kind} in bulkWrite()`, collectionName, "Call deleteOne() or deleteMany().");
  }
  const { replacement, ...rest } = terms;
  return { updateOne: { ...rest, update: toReplace(replacement) } };
}

export function couldLoseAll(call: string, collectionName: string): Error {
  return couldLose(call, collectionName, "Drain the service, then go through the driver's Db.");
}

function couldLose(call: string, collectionName: string, instead: string): Error {
  return unsupported(`${call} could lose the pending messages of "${collectionName}". ${instead}`);
}

// The caller's own object where possible, since the driver gives it its `_id`.
function toInsert(document: unknown): unknown {
  return FIELD in asFields(document, "document") ? asDocument(document) : document;
}

function toReplace(document: unknown): object[] {
  return replacing(asReplacement(document), undefined);
}

// It saves sending the payloads. An exclusion cannot join the caller's own projection.
function hiding(options: Fields = {}): Fields {
  return { ...options, projection: options.projection ?? { [FIELD]: 0 } };
}

function hidden(document: unknown): unknown {
  if (document) delete (document as Fields)[FIELD];
  return document;
}

function hiddenIn(result: unknown, options: Fields = {}): unknown {
  hidden(options.includeResultMetadata ? (result as Fields).value : result);
  return result;
}
