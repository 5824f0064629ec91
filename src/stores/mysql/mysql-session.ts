import type { Session } from "../../ports/session.js";
import { LEASE_STALL_MS } from "../kit/time-limits.js";
import { watchAnnouncements } from "../kit/wake-ups.js";
import type { Dialect } from "../sql/dialect.js";
import { sqlLeases } from "../sql/sql-leases.js";
import { sqlPruning } from "../sql/sql-pruning.js";
import { checkMigrated } from "./migrations.js";
import { sqlOn } from "./mysql-dialect.js";
import { mysqlGroups } from "./mysql-groups.js";
import { mysqlReader } from "./mysql-reader.js";
import { mysqlSettle } from "./mysql-settle.js";
import type { Pool } from "./mysql2-types.js";
import { ownPool } from "./own-pool.js";
import { addressOf } from "./statements.js";

const WORK_CONNECTIONS = 3;

/** The server tells nobody of a commit, so only those of this process give hints. */
export async function mysqlSession(model: Pool, dialect: Dialect, keep: number): Promise<Session> {
  const [work, leasing] = [ownPool(model, WORK_CONNECTIONS), ownPool(model, 1, LEASE_STALL_MS)];
  const closing = new AbortController();
  const { acquire, renew } = sqlLeases(dialect, sqlOn(leasing.run));
  let isWatched = false;

  async function close(): Promise<void> {
    closing.abort();
    work.close();
    leasing.close();
  }
  await checkMigrated(leasing.run).catch(async (error: unknown) => {
    await close();
    throw error;
  });

  return {
    ...mysqlReader(work.run, () => isWatched),
    acquire,
    renew,
    ...mysqlSettle(work.run, dialect, keep),
    groups: mysqlGroups(work.run, dialect),
    prune: sqlPruning(dialect, sqlOn(work.run)),
    close,
    watch(wake) {
      isWatched = true;
      watchAnnouncements(addressOf(model.config.connectionConfig), wake, closing.signal);
    },
  };
}
