import { types } from "node:util";
import { codeOf, TwinboxError } from "../../contracts/errors.js";
import { checkVersion, notMigrated } from "../../contracts/store-errors.js";
import { type Calls } from "./calls.js";
import { type Layout, LAYOUTS, STATE, VERSION } from "./schema.js";

const NAMESPACE_NOT_FOUND = 26;
const NAMESPACE_EXISTS = 48;
// An index on the application's collection is built over all its records.
const BUILD_MS = 6 * 3_600_000;

const STAMP = { q: { _id: "version" }, u: { $max: { version: VERSION } }, upsert: true };

interface Listing<Entry> {
  readonly cursor: { readonly firstBatch: readonly Entry[] };
}

interface ListedIndex {
  readonly name: string;
  readonly expireAfterSeconds?: number;
}

const creation = ({ name, validator }: Layout): object => ({ create: name, validator });
const indexing = ({ name, indexes }: Layout): object[] =>
  indexes.length ? [{ createIndexes: name, indexes }] : [];

/** For `mongosh`. `records` are the collections whose documents carry messages. */
export function migrationScript(records: readonly Layout[]): string {
  const commands = [
    ...LAYOUTS.flatMap((layout) => [creation(layout), ...indexing(layout)]),
    ...records.flatMap(indexing),
    { update: STATE, updates: [STAMP] },
  ];
  return commands.map((command) => `db.runCommand(${toScript(command)});\n`).join("");
}

/** Asks first, so an account that may not change the schema can run it on current collections. */
export async function migrate(calls: Calls, records: readonly Layout[]): Promise<void> {
  const building = calls.withDeadline(BUILD_MS);
  const version = await versionOf(calls);
  if (version >= VERSION) checkVersion(version, VERSION);
  else {
    for (const layout of LAYOUTS) {
      await create(calls, layout);
      for (const command of indexing(layout)) await building.write(command);
    }
    await calls.update(STATE, [STAMP]);
  }
  for (const layout of records) {
    if (!(await isIndexed(calls, layout))) await building.write(indexing(layout)[0]!);
  }
}

export async function checkMigrated(calls: Calls, records: readonly Layout[]): Promise<void> {
  checkVersion(await versionOf(calls), VERSION);
  for (const layout of records) if (!(await isIndexed(calls, layout))) throw notMigrated();
}

async function create(calls: Calls, layout: Layout): Promise<void> {
  try {
    await calls.write(creation(layout));
    return;
  } catch (error) {
    if (codeOf(error) !== NAMESPACE_EXISTS) throw error;
  }
  // Another instance made it just now, or a message was sent before the first migration.
  const { name, validator } = layout;
  const { cursor } = await calls.command<Listing<{ options: object }>>({
    listCollections: 1,
    filter: { name },
  });
  const options = cursor.firstBatch[0]?.options ?? {};
  if ("collation" in options) {
    throw new TwinboxError(
      "UNSUPPORTED",
      `The collection ${name} has a collation, under which different ids could count as one. ` +
        `Drop it, and let the migration create it.`,
    );
  }
  if (validator && !("validator" in options)) await calls.write({ collMod: name, validator });
}

export async function versionOf(calls: Calls): Promise<number> {
  const [state] = await calls.find<{ version: number }>(STATE, STAMP.q);
  return state?.version ?? 0;
}

async function isIndexed(calls: Calls, { name, indexes }: Layout): Promise<boolean> {
  const found = await indexesOf(calls, name);
  return indexes.every((wanted) => found.some((index) => index.name === wanted.name));
}

export async function indexesOf(calls: Calls, name: string): Promise<readonly ListedIndex[]> {
  try {
    return (await calls.command<Listing<ListedIndex>>({ listIndexes: name })).cursor.firstBatch;
  } catch (error) {
    if (codeOf(error) === NAMESPACE_NOT_FOUND) return [];
    throw error;
  }
}

function toScript(value: unknown): string {
  if (types.isDate(value)) return `new Date(${value.getTime()})`;
  if (Array.isArray(value)) return `[${value.map(toScript).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const fields = Object.entries(value)
    .filter(([, field]) => field !== undefined)
    .map(([name, field]) => `${JSON.stringify(name)}: ${toScript(field)}`);
  return `{ ${fields.join(", ")} }`;
}
