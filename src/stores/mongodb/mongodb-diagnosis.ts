import { codeOf, describeError } from "../../contracts/errors.js";
import { groupBy } from "../../contracts/group-by.js";
import type { Examination, Finding } from "../../ports/diagnosis.js";
import { versionFinding } from "../kit/table-findings.js";
import { Calls } from "./calls.js";
import { indexesOf, versionOf } from "./migrations.js";
import { type Layout, LAYOUTS, VERSION } from "./schema.js";

const UNAUTHORIZED = 13;

/** `records` are the collections whose documents carry messages. `checkServer` throws for the wrong kind. */
export async function diagnoseMongodb(
  calls: Calls,
  records: readonly Layout[],
  checkServer: () => Promise<void>,
  { stuckAfter }: Examination,
): Promise<Finding[]> {
  const place = `the MongoDB database ${calls.db.databaseName}`;
  const { kind } = await calls.server();
  try {
    await checkServer();
  } catch (error) {
    if (codeOf(error) !== "UNSUPPORTED") throw error;
    const seen = `The store cannot run on this MongoDB server (${kind}).`;
    return [{ level: "failure", seen, fix: describeError(error), isBlocking: true }];
  }
  const version = versionFinding(await versionOf(calls), VERSION, place);
  if (version.level !== "ok") return [version];

  const indexes = await Promise.all(
    [...groupBy([...LAYOUTS, ...records], ({ name }) => name)].map(([name, layouts]) =>
      checkIndexes(calls, { name, indexes: layouts.flatMap((one) => one.indexes) }),
    ),
  );
  const server: Finding =
    kind === "standalone"
      ? {
          level: "warning",
          seen: "MongoDB is a standalone server, with no change streams: relays only poll.",
          fix: "For prompter delivery, make it a replica set. One member will do.",
        }
      : await longTransactions(calls, kind, stuckAfter);
  return [version, ...indexes.flat(), server];
}

async function checkIndexes(calls: Calls, { name, indexes }: Layout): Promise<Finding[]> {
  let found;
  try {
    found = await indexesOf(calls, name);
  } catch (error) {
    if (codeOf(error) !== UNAUTHORIZED) throw error;
    const seen = `The indexes of the collection ${name} could not be listed.`;
    return [{ level: "unknown", seen, fix: `Grant this user "listIndexes" on it.` }];
  }
  const findings = found
    .filter((index) => index.expireAfterSeconds !== undefined)
    .map((index): Finding => ({
      level: "warning",
      seen: `The TTL index ${index.name} deletes documents of ${name}, whatever twinbox still keeps in them.`,
      fix: "Drop it, or let documents expire only long after their last message.",
    }));
  const missing = indexes.filter((wanted) => !found.some((index) => index.name === wanted.name));
  if (missing.length === 0) return findings;
  const seen = `The collection ${name} lacks these indexes: ${missing.map((one) => one.name).join(", ")}.`;
  const fix = `Run the commands of "twinbox migrate --print" in mongosh.`;
  return [...findings, { level: "failure", seen, fix, isBlocking: true }];
}

async function longTransactions(calls: Calls, kind: string, ms: number): Promise<Finding> {
  const pipeline = [
    { $currentOp: { allUsers: true, idleSessions: true } },
    { $match: { "transaction.timeOpenMicros": { $gt: ms * 1000 } } },
    { $sort: { "transaction.timeOpenMicros": -1 } },
    { $limit: 1 },
    { $project: { _id: 0, client: 1, micros: "$transaction.timeOpenMicros" } },
  ];
  try {
    const { cursor } = await new Calls(calls.db.client.db("admin")).command<{
      cursor: { firstBatch: { client?: string; micros: number }[] };
    }>({ aggregate: 1, pipeline, cursor: {} });
    const [oldest] = cursor.firstBatch;
    if (!oldest) {
      const seen = `MongoDB is a ${kind}, with no transaction open for over ${ms / 1000} s.`;
      return { level: "ok", seen };
    }
    return {
      level: "warning",
      seen: `A MongoDB transaction from ${oldest.client ?? "some client"} has been open for ${Math.floor(oldest.micros / 1e6)} s. Its messages wait, and so do writes to its documents.`,
      fix: "End it in its application, or with killSessions. Give slow handlers { transaction: false }.",
    };
  } catch (error) {
    const cause = codeOf(error) === UNAUTHORIZED ? "" : ` (${describeError(error)})`;
    return {
      level: "unknown",
      seen: `MongoDB's open transactions could not be listed${cause}.`,
      fix: `Use a user with "inprog", as in the role clusterMonitor, and a client without the strict Stable API.`,
    };
  }
}
