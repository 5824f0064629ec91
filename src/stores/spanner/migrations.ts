import { codeOf } from "../../contracts/errors.js";
import { retrying } from "../../contracts/retrying.js";
import { checkVersion, notMigrated } from "../../contracts/store-errors.js";
import { isAborted, query } from "./query.js";
import { ADDITIONS, MIGRATIONS } from "./schema.js";
import type { Database } from "./spanner-types.js";

const MARKER = "twinboxVersion";
const TRIES = 60;

// An empty table marks each finished migration. A row could not: the script must be DDL alone.
function statementsAfter(version: number): string[] {
  return MIGRATIONS.flatMap((statements, index) => {
    const marker = `CREATE TABLE IF NOT EXISTS ${MARKER}${index + 1} (id INT64) PRIMARY KEY (id)`;
    return index < version ? [] : [...statements, marker];
  });
}

export function migrationScript(): string {
  return `${[...statementsAfter(0), ...Object.values(ADDITIONS)].join(";\n\n")};\n`;
}

/** Asks first, so an account that may not change the schema can run it on current tables. */
export function migrate(database: Database): Promise<void> {
  async function applyMissing(): Promise<void> {
    const version = await versionOf(database);
    if (version >= MIGRATIONS.length) checkVersion(version, MIGRATIONS.length);
    const statements = [...statementsAfter(version), ...(await missingAdditions(database))];
    if (statements.length === 0) return;
    const [operation] = await database.updateSchema(statements);
    await operation.promise();
    await checkMigrated(database);
  }
  // An index that another process is building makes our own statement do nothing.
  const when = (error: unknown, failures: number): boolean =>
    failures < TRIES && (isRace(error) || codeOf(error) === "NOT_MIGRATED");
  return retrying(applyMissing, { when, minDelay: 50, maxDelay: 5000 });
}

export async function checkMigrated(database: Database): Promise<void> {
  checkVersion(await versionOf(database), MIGRATIONS.length);
  if ((await missingAdditions(database)).length > 0) throw notMigrated();
}

/** The statements of those that are absent, or still being built. */
export async function missingAdditions(database: Database): Promise<string[]> {
  const present = await query<{ name: string }>(
    database,
    `SELECT name FROM (
       SELECT CONCAT(table_name, '.', column_name) AS name FROM information_schema.columns WHERE table_schema = ''
       UNION ALL SELECT index_name FROM information_schema.indexes
       WHERE table_schema = '' AND index_state = 'READ_WRITE'
     ) WHERE name IN UNNEST(@names)`,
    { names: Object.keys(ADDITIONS) },
  );
  const names = new Set(present.map(({ name }) => name));
  return Object.entries(ADDITIONS).flatMap(([name, ddl]) => (names.has(name) ? [] : [ddl]));
}

export async function versionOf(database: Database): Promise<number> {
  const markers = await query<{ name: string }>(
    database,
    `SELECT table_name AS name FROM information_schema.tables
     WHERE table_schema = '' AND STARTS_WITH(table_name, '${MARKER}')`,
  );
  return Math.max(0, ...markers.map(({ name }) => Number(name.slice(MARKER.length)) || 0));
}

// Spanner gives these the code of a lasting fault, so only their words tell them apart.
function isRace(error: unknown): boolean {
  const words = /concurrent|in progress|Duplicate name in schema/i;
  return isAborted(error) || (error instanceof Error && words.test(error.message));
}
