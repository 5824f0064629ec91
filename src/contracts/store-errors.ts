import { TwinboxError } from "./errors.js";

const SQL_FIX =
  "Pass the tx of service.transaction() or of your ORM's transaction, or the connection that ran BEGIN.";

export function notInTransaction(
  found: string,
  fix: string = SQL_FIX,
  cause?: Error,
): TwinboxError {
  return new TwinboxError(
    "NOT_IN_TRANSACTION",
    `The message was given ${found}, so it would not commit together with your data. Nothing was ` +
      `written. ${fix}`,
    cause && { cause },
  );
}

export function otherDatabase(): TwinboxError {
  return notInTransaction("a transaction on another database than the service's store");
}

export function storeBusy(what: string): TwinboxError {
  return new TwinboxError(
    "STORE_BUSY",
    `${what} did not come free in time. Keep transactions short, and give slow handlers { transaction: false }.`,
  );
}

export function notCommitted(cause?: unknown): TwinboxError {
  return new TwinboxError(
    "NOT_COMMITTED",
    "The transaction had ended before its commit: a failed statement aborted it, or the callback " +
      "ran COMMIT or ROLLBACK itself. Let database errors propagate, or use a savepoint.",
    { cause },
  );
}

export function notMigrated(cause?: unknown): TwinboxError {
  return new TwinboxError(
    "NOT_MIGRATED",
    `twinbox's tables are missing or out of date in this database. ` +
      `Run "twinbox migrate", or call service.migrate().`,
    { cause },
  );
}

/** Refuses tables that this release would misread. */
export function checkVersion(found: number, known: number): void {
  if (found < known) throw notMigrated();
  if (found > known) {
    throw new TwinboxError(
      "TABLES_TOO_NEW",
      `twinbox's tables are at version ${found}, and this release knows up to ${known}. ` +
        `Upgrade the twinbox package.`,
    );
  }
}

export function handlerAbandoned(ms: number): TwinboxError {
  return new TwinboxError(
    "HANDLER_ABANDONED",
    `The handler was still running after ${ms} ms, so its transaction was rolled back. ` +
      `Raise the declaration's timeout, or use { transaction: false } for slow work.`,
  );
}
