import { codeOf } from "../../contracts/errors.js";
import { notMigrated } from "../../contracts/store-errors.js";
import { within } from "../../contracts/time-limit.js";
import type { Values } from "../sql/sql-columns.js";
import { holdsError, type RetryConflicts, retryingAfter } from "../sql/sql-errors.js";
import type { Client, Pool, Result } from "./pg-types.js";
import { heldOn, noteServer, type Prepared, STAY_ON_INDEXES } from "./prepared.js";

/** How long a statement of the relay or the inbox may take before its socket counts as stalled. */
export const STALL_MS = 10_000;
/** For what an operator asks, which may touch every row. */
export const PATIENT_MS: number = 60 * 60_000;
/** Where the application has set no connect time-out. A serverless database can wake in this time. */
export const CONNECT_MS = 30_000;
/** What a primary answers once a failover has made it a standby. */
export const READ_ONLY = "25006";

// Prisma has one code of its own for both.
const CONFLICTS = ["40001", "40P01", "P2034"];
/** A missing table, schema, column, or index for ON CONFLICT. */
export const MISSING_TABLES: ReadonlySet<string> = new Set(["42P01", "3F000", "42703", "42P10"]);
// The application's type parsers must not change what we read.
const AS_TEXT = { getTypeParser: (): StringConstructor => String };

/** Runs one statement by itself on some connection, and gives its rows as arrays of text. */
export type Run = (
  statement: string | Prepared,
  values?: readonly unknown[],
  timeout?: number,
) => Promise<Values[]>;

export function sqlState(error: unknown): string {
  return String(codeOf(error));
}

export function explained(error: unknown, state: string = sqlState(error)): unknown {
  return MISSING_TABLES.has(state) ? notMigrated(error) : error;
}

/** Whether an error has one of the states, however an ORM or the application has wrapped it. */
export function hasState(error: unknown, states: readonly unknown[]): boolean {
  return holdsError(error, ({ code, sqlState, originalCode }) =>
    [code, sqlState, originalCode].some((state) => states.includes(state)),
  );
}

export const retryingConflicts: RetryConflicts = retryingAfter((error) =>
  hasState(error, CONFLICTS),
);

/**
 * Starts a statement or a script before it returns, and gives the last command's result. The
 * driver is slow to copy options, so the paths of every message pass none.
 */
export async function execute(
  client: Client,
  statement: string | Prepared,
  values?: readonly unknown[],
  options?: object,
): Promise<Result> {
  const { text, name } = typeof statement === "string" ? { text: statement, name: "" } : statement;
  const held = name !== "" && heldOn(client);
  const config = held ? { ...options, text, name } : options ? { ...options, text } : text;
  try {
    const result = await client.query(config, values);
    if (held) held.add(name);
    return Array.isArray(result) ? result.at(-1)! : result;
  } catch (error) {
    throw explained(error);
  }
}

/** Like `execute`, and gives rows of text. A `timeout` of 0 leaves the client's own. */
export async function query(
  client: Client,
  statement: string | Prepared,
  values: readonly unknown[] = [],
  timeout = 0,
): Promise<Values[]> {
  const options = { rowMode: "array", types: AS_TEXT, query_timeout: timeout };
  return (await execute(client, statement, values, options)).rows as Values[];
}

/** Finds out whether the client reaches its server directly, and so can keep prepared statements. */
export async function examine(client: Client, timeout: number): Promise<boolean> {
  const [[pid] = []] = await query(client, "select pg_backend_pid()", [], timeout);
  return noteServer(client, pid);
}

/** Lends `work` a client of the pool. After an error it is dropped, unless it `isReusable`. */
export async function withClient<T>(
  pool: Pool,
  timeout: number,
  work: (client: Client) => Promise<T>,
  isReusable?: (error: unknown, client: Client) => boolean | Promise<boolean>,
): Promise<T> {
  const { max, connectionTimeoutMillis } = pool.options;
  const wait = Math.max(
    timeout,
    connectionTimeoutMillis || (pool.totalCount < max ? CONNECT_MS : 0),
  );
  const connecting = pool.connect();
  const client = await within(wait, connecting, () => {
    connecting.then((late) => late.release(), ignore);
    return new Error(`PostgreSQL gave no connection within ${wait} ms.`);
  });
  // The pool stops listening while a client is out, and an unheard error ends the process.
  client.on("error", ignore);
  let isBroken = false;
  try {
    return await work(client);
  } catch (error) {
    isBroken = !(await isReusable?.(error, client));
    throw error;
  } finally {
    client.off("error", ignore);
    client.release(isBroken);
  }
}

/** `isOwn` says that the application never sees the pool's clients, so their settings may change. */
export function runOn(pool: Pool, isOwn = false): Run {
  const staysOnIndexes = new WeakMap<Client, boolean>();
  return (statement, values = [], timeout = STALL_MS) => {
    async function runOnClient(client: Client): Promise<Values[]> {
      if (typeof statement === "string") return query(client, statement, values, timeout);
      if (!staysOnIndexes.has(client)) {
        const mayBeSet = (await examine(client, timeout)) && isOwn;
        if (mayBeSet) await query(client, STAY_ON_INDEXES, [], timeout);
        staysOnIndexes.set(client, mayBeSet);
      }
      const quicker = staysOnIndexes.get(client) ? statement.onIndexes : undefined;
      return query(client, quicker ?? statement, values, timeout);
    }
    // A script, which has no values, may have left its transaction open.
    const isReusable = (error: unknown): boolean => values.length > 0 && hasState(error, CONFLICTS);
    // A default isolation level of serializable makes our own statements conflict.
    return retryingConflicts(() => withClient(pool, timeout, runOnClient, isReusable));
  };
}

export function ignore(): void {}
