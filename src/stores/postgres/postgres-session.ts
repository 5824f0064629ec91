import type { Page, Session } from "../../ports/session.js";
import { LEASE_STALL_MS } from "../kit/time-limits.js";
import type { Dialect } from "../sql/dialect.js";
import { sqlLeases } from "../sql/sql-leases.js";
import { sqlPruning } from "../sql/sql-pruning.js";
import { type Announcer, GAP_MS } from "./announcer.js";
import type { Driver } from "./driver.js";
import { checkMigrated } from "./migrations.js";
import type { Pool } from "./pg-types.js";
import { postgresClaim } from "./postgres-claim.js";
import { sqlOn } from "./postgres-dialect.js";
import { postgresGroups } from "./postgres-groups.js";
import { type LeaseConnections } from "./postgres-leases.js";
import { postgresReader } from "./postgres-reader.js";
import { postgresSettle } from "./postgres-settle.js";
import { ignore, type Run } from "./statements.js";
import type { PostgresWake } from "./wake.js";

const WORK_CONNECTIONS = 3;
const BUSY_ROWS = 3;

export interface SessionParts {
  readonly driver: Driver;
  readonly dialect: Dialect;
  readonly announcer: Announcer;
  readonly schema: string;
  readonly keep: number;
  readonly wakeBy: PostgresWake;
  readonly leaseConnections: LeaseConnections;
}

/**
 * Every write is one statement, so a relay that freezes never holds a lock. All that a relay does
 * while it stands by goes over one connection, which it lends to its store until it closes.
 */
export async function postgresSession(parts: SessionParts): Promise<Session> {
  const { driver, dialect, announcer, schema, keep, wakeBy, leaseConnections } = parts;
  const s = `"${schema}"`;
  const [work, leasing] = [driver.open(WORK_CONNECTIONS), driver.open(1)];
  // No statement may hold the leases' connection for longer than one of their own.
  const runBriefly: Run = (statement, values) => leasing.run(statement, values, LEASE_STALL_MS);
  const closing = new AbortController();
  let isWatched = false;
  const reader = postgresReader(work.run, s, () => isWatched);
  const { acquire, renew } = sqlLeases(dialect, sqlOn(runBriefly));

  async function close(): Promise<void> {
    closing.abort();
    await Promise.all([work.close(), leasing.close()]);
  }
  await checkMigrated(leasing.run, schema).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  leaseConnections.lend(runBriefly, closing.signal);

  return {
    acquire,
    ready: reader.ready,
    groups: postgresGroups(work.run, s, dialect),
    settle: postgresSettle(work.run, s, keep, announcer),
    claim: postgresClaim(work.run, s),
    prune: sqlPruning(dialect, sqlOn(work.run)),
    close,

    async renew(leases, ms) {
      const kept = await renew(leases, ms);
      // A relay that waits for a freed lane hears of it at once.
      if (ms === 0 && kept.length > 0 && wakeBy === "notify")
        await runBriefly(`notify ${s}`).catch(ignore);
      return kept;
    },

    async read(lane, request) {
      const page = await reader.read(lane, request);
      return isWatched && wakeBy === "notify" ? readOnIfBusy(page) : page;
    },

    async watch(wake, health) {
      isWatched = true;
      if (wakeBy === "poll") return;
      announcer.watch(wake, closing.signal);
      if (wakeBy === "replication") {
        const { followLog } = await import("./follow-log.js");
        const model = driver.source as Pool;
        return followLog({ model, run: runBriefly, schema, wake, health }, closing.signal);
      }
      const onChange = (isListening: boolean): void => health?.setListening(isListening);
      void leasing.listen({ quotedChannel: s, wake, onChange }, closing.signal);
    },
  };
}

/** Producers announce a flood only now and then. A freed order key leads to a read anyway. */
function readOnIfBusy(page: Page): Page {
  const isBusy =
    !page.more && page.rows.filter(({ orderKey }) => orderKey === undefined).length >= BUSY_ROWS;
  return isBusy ? { ...page, nextDueIn: Math.min(page.nextDueIn ?? GAP_MS, GAP_MS) } : page;
}
