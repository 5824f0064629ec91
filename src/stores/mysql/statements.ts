import { notMigrated } from "../../contracts/store-errors.js";
import { within } from "../../contracts/time-limit.js";
import type { Execute } from "../../orms/orm.js";
import { type Parameters, withParameters } from "../sql/dialect.js";
import { holdsError, type RetryConflicts, retryingAfter } from "../sql/sql-errors.js";
import type { Command, Connection, Header, Pool, Settings } from "./mysql2-types.js";

/** How long a statement of the relay or the inbox may take before its socket counts as stalled. */
export const STALL_MS = 10_000;
/** For what an operator asks, which may touch every row. */
export const PATIENT_MS: number = 60 * 60_000;

export const DUPLICATE_KEY = 1062;
export const LOCK_WAIT_TIMEOUT = 1205;
/** A deadlock, and MariaDB's "record has changed since last read". Each rolls the transaction back. */
export const CONFLICTS: readonly number[] = [1213, 1020];
export const MISSING_TABLE = 1146;
const IN_TRANSACTION = 1;

/** Microseconds since the epoch, whatever the session's time zone. */
export const NOW = "timestampdiff(microsecond, '1970-01-01', utc_timestamp(6))";

// The pool's options must not change what we read.
const AS_TEXT = {
  rowsAsArray: true,
  nestTables: false,
  namedPlaceholders: false,
  typeCast: (field: { buffer(): Buffer | null }): string | null =>
    field.buffer()?.toString() ?? null,
};

/** Text goes as its bytes in UTF-8, which no character set, collation or `sql_mode` reads differently. */
export function literal(value: unknown): string {
  if (typeof value === "number" || typeof value === "bigint") return String(value);
  if (Array.isArray(value)) return value.map(literal).join(", ") || "null";
  if (typeof value !== "string") return "null";
  return /^[\w./-]+$/.test(value)
    ? `_binary'${value}'`
    : `_binary x'${Buffer.from(value).toString("hex")}'`;
}

/** A list stands for its items, and an empty one for null. */
export function bind(statement: string, parameters: Parameters = {}): string {
  return withParameters(statement, (name) => literal(parameters[name]));
}

/** Queues a statement before it returns. The answer is a `Header`, or rows of text. */
export function enqueue<Answer>(
  connection: Connection,
  sql: string,
  onError?: () => void,
): [Promise<Answer>, Command] {
  let command!: Command;
  const answer = new Promise<Answer>((resolve, reject) => {
    command = connection.query({ ...AS_TEXT, sql }, (error, result) => {
      if (!error) return resolve(result as Answer);
      onError?.();
      reject(hasErrno(error, [MISSING_TABLE]) ? notMigrated(error) : error);
    });
  });
  return [answer, command];
}

export function ask<Answer = Header>(connection: Connection, sql: string): Promise<Answer> {
  return enqueue<Answer>(connection, sql)[0];
}

export function executeOn(connection: Connection): Execute {
  return async (sql, _values, wanted) =>
    wanted
      ? (await ask(connection, sql)).affectedRows
      : (await ask<unknown[][]>(connection, sql))[0]?.[0];
}

/** MySQL has no variable for this, but each answer without rows tells it. */
export function isInTransaction(answer: unknown): boolean {
  return Boolean(((answer as Partial<Header> | undefined)?.serverStatus ?? 0) & IN_TRANSACTION);
}

/** Whether an error has one of the numbers, however the application or its ORM has wrapped it. */
export function hasErrno(error: unknown, numbers: readonly unknown[]): boolean {
  return holdsError(error, ({ errno, originalCode }) =>
    numbers.includes(errno ?? Number(originalCode)),
  );
}

export const retryingConflicts: RetryConflicts = retryingAfter((error) =>
  hasErrno(error, CONFLICTS),
);

/** Waits for `least`, or for the pool's own connect time-out if that is longer. */
export function checkOut(pool: Pool, least: number): Promise<Connection> {
  const timeout = Math.max(least, pool.config.connectionConfig.connectTimeout);
  const connecting = new Promise<Connection>((resolve, reject) =>
    pool.getConnection((error, connection) => (error ? reject(error) : resolve(connection))),
  );
  return within(timeout, connecting, () => {
    connecting.then((late) => late.release(), ignore);
    return new Error(`MySQL gave no connection within ${timeout} ms.`);
  });
}

/** Ends a connection, however stalled, and fails what waits in its queue. The server rolls back. */
export function drop(connection: Connection): void {
  connection.on("error", ignore);
  connection.stream.destroy(new Error("twinbox closed this connection to MySQL."));
  connection.destroy();
}

export function addressOf({ socketPath, host, port, database }: Settings): string {
  return `mysql://${socketPath ?? `${host}:${port}`}/${database}`;
}

/** With its database, since the application's connection may `USE` another. */
export function qualified({ database = "" }: Settings, table: string): string {
  return `\`${database.replaceAll("`", "``")}\`.${table}`;
}

export function ignore(): void {}
