import { statfsSync, statSync } from "node:fs";
import type { Finding } from "../../ports/diagnosis.js";
import { versionFinding } from "../shared/table-findings.js";
import { all, closeConnection, fileOf, NOW, type SqliteDatabase, whenFree } from "./connection.js";
import { LATEST_VERSION, versionOf } from "./migrations.js";

const MIB = 1024 * 1024;
// SQLite starts the log anew at about 4 MiB, unless a reader holds it back.
const LARGE_LOG_BYTES = 256 * MIB;
const LOW_DISK_BYTES = 100 * MIB;

/** On a connection of its own, since the store's would switch a stranger's file to WAL. */
export async function diagnoseSqlite(
  open: () => SqliteDatabase,
  signal: AbortSignal,
): Promise<Finding[]> {
  const db = open();
  try {
    db.exec("pragma busy_timeout = 0");
    return await whenFree(() => {
      const file = String(fileOf(db));
      const hasTables = all(db, "select 1 from sqlite_master where name = 'twinbox_migrations'");
      const version = hasTables.length > 0 ? versionOf(db) : 0;
      return file
        ? [versionFinding(version, LATEST_VERSION, file), ...fileFindings(file)]
        : [IN_MEMORY];
    }, signal);
  } finally {
    closeConnection(db);
  }
}

const IN_MEMORY: Finding = {
  level: "failure",
  seen: "The database is in memory, so each connection has another.",
  fix: "Give sqlite() a file.",
  isBlocking: true,
};

function fileFindings(file: string): Finding[] {
  const findings: Finding[] = [];
  const logBytes = statSync(`${file}-wal`, { throwIfNoEntry: false })?.size ?? 0;
  if (logBytes > LARGE_LOG_BYTES) {
    findings.push({
      level: "warning",
      seen: `The write-ahead log has grown to ${Math.round(logBytes / MIB)} MiB, as it does behind a long transaction.`,
      fix: `End any such transaction, then run "pragma wal_checkpoint(truncate)".`,
    });
  }
  const { bavail, bsize, blocks } = statfsSync(file);
  if (blocks > 0 && bavail * bsize < LOW_DISK_BYTES) {
    findings.push({
      level: "warning",
      seen: `The database's disk has ${Math.floor((bavail * bsize) / MIB)} MiB free.`,
      fix: "Make room. On a full disk nothing can be sent or settled.",
    });
  }
  return findings;
}

export function oldestInboxAge(db: SqliteDatabase, service: string): number {
  const sql = `select ${NOW} - min(recorded_at) as age from twinbox_inbox where service = :service`;
  return Number(all(db, sql, { service })[0]?.age ?? 0);
}
