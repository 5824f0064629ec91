import { codeOf, TwinboxError } from "../../contracts/errors.js";
import { within } from "../../contracts/time-limit.js";
import { notMigrated } from "../../contracts/store-errors.js";
import type { Queryable } from "./spanner-types.js";

/** How long a call of twinbox's own may take. */
export const STALL_MS = 15_000;
/** For counts over a whole backlog, and for the reruns of an application's transaction. */
export const PATIENT_MS = 60_000;

const ABORTED = 10;

// By default the transport repeats any failed query, an aborted one too, after 2 s and 4 s.
const IN_TRANSACTION = { noResponseRetries: 0 };
// Here the client ignores `maxResumeRetries`, and asks an unavailable server again until the time-out,
// with no pause. The transport's one repeat, after half a second, is that pause.
const ON_DATABASE = { noResponseRetries: 1, maxRetryDelay: 0.5 };

export const NOW = "UNIX_MILLIS(CURRENT_TIMESTAMP())";

type Value = string | number | null | undefined;
/** Numbers are integers. NULL, and an array with no number in it, are of strings. */
export type Params = Readonly<Record<string, Value | readonly Value[]>>;

export function ignore(): void {}

/** Runs a query, and gives `undefined` for NULL. On a database it is a strong snapshot, which takes no locks. */
export async function query<Found>(
  on: Queryable,
  sql: string,
  params: Params = {},
  timeout: number = STALL_MS,
): Promise<Found[]> {
  const request = {
    sql,
    params: {} as Record<string, unknown>,
    types: {} as Record<string, object>,
  };
  for (const [name, value] of Object.entries(params)) {
    request.params[name] = value ?? null;
    request.types[name] = typeOf(value);
  }
  const retryRequestOptions = "commit" in on ? IN_TRANSACTION : ON_DATABASE;
  const limits = { gaxOptions: { timeout, retryRequestOptions }, maxResumeRetries: 2 };
  try {
    const [rows] = await inTime(timeout, on.run({ ...request, ...limits, json: true }));
    return (rows as Found[]).map(withoutNulls);
  } catch (error) {
    throw explained(error);
  }
}

/** For a query that always has one row. */
export async function queryOne<Found>(on: Queryable, sql: string, params?: Params): Promise<Found> {
  return (await query<Found>(on, sql, params))[0]!;
}

/** A call's own deadline does not cover the client's wait for a session or for credentials. */
export function inTime<T>(ms: number, work: Promise<T>): Promise<T> {
  return within(ms, work, () => noAnswer(ms));
}

export function noAnswer(ms: number): TwinboxError {
  return new TwinboxError(
    "STORE_BUSY",
    `Spanner did not finish a call within ${ms} ms. Check that it is reachable and not ` +
      `overloaded, and that no transaction is left open.`,
  );
}

export function isAborted(error: unknown): boolean {
  return codeOf(error) === ABORTED;
}

export function withoutNulls<Found>(found: Found): Found {
  const cells = found as Record<string, unknown>;
  for (const name in cells) cells[name] ??= undefined;
  return found;
}

export function explained(error: unknown): unknown {
  const isOurs =
    /Table not found: (twinbox|tasksMessages|pubsubMessages)|Unrecognized name: (replaceKey|groupKey|claimedFor)|index called \w+ByReplaceKey/;
  return error instanceof Error && isOurs.test(error.message) ? notMigrated(error) : error;
}

function typeOf(value: Params[string]): object {
  const type = [value].flat().some((item) => typeof item === "number") ? "int64" : "string";
  return Array.isArray(value) ? { type: "array", child: { type } } : { type };
}
