import { codeOf, TwinboxError } from "../../contracts/errors.js";
import { retrying } from "../../contracts/retrying.js";
import { inTime } from "../../contracts/time-limit.js";
import { type Calls, ignore, MAJORITY, PATIENT_MS, STALL_MS } from "./calls.js";
import { NO_SUCH_TRANSACTION } from "./first-operation.js";
import type { Session } from "./mongodb-types.js";
import { BOXES } from "./schema.js";
import { SessionGuard } from "./session-guard.js";

// A failover ends a transaction unannounced, but so does a failed statement whose error was caught.
const MOST_VANISHINGS = 3;
const IN_DOUBT = "UnknownTransactionCommitResult";
const NO_MATCH = { find: BOXES.outbox, filter: { _id: "" } };
const OPTIONS = {
  readConcern: { level: "snapshot" },
  writeConcern: MAJORITY,
  readPreference: "primary",
};

/**
 * Runs `work` and commits, again after each conflict until `signal` aborts. Unlike `withTransaction`,
 * it gives each run a session that ends with it, so the driver refuses a `tx` that is kept for longer.
 */
export function inTransaction<T>(
  calls: Calls,
  work: (session: Session) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const until = performance.now() + PATIENT_MS;
  let vanishings = 0;
  function isRerun(error: unknown): boolean {
    // The failure of a send that nobody awaited comes as a cause.
    const cause = codeOf(error) === "NOT_COMMITTED" ? (error as Error).cause : error;
    if (!hasLabel(cause, "TransientTransactionError") || hasLabel(cause, IN_DOUBT)) return false;
    if (codeOf(cause) === NO_SUCH_TRANSACTION && ++vanishings === MOST_VANISHINGS) {
      throw endedEarly(cause);
    }
    if (performance.now() > until) throw contended(cause);
    return true;
  }
  async function startAndWork(session: Session): Promise<T> {
    // An operation that overtakes the first finds no transaction, which must not happen again.
    if (vanishings > 0) await calls.inside(session).command(NO_MATCH);
    return work(session);
  }
  const policy = { when: isRerun, minDelay: 1, maxDelay: 250, signal };
  return retrying(() => runOnce(calls.db.client.startSession(), startAndWork), policy);
}

/** Like `inTransaction`, but a conflict rejects. */
export async function runOnce<T>(
  session: Session,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const guard = SessionGuard.of(session);
  try {
    session.startTransaction(OPTIONS);
    // An early commit would record a handler that has half run.
    guard.isLent = true;
    const value = await work(session);
    guard.isLent = false;
    if (session.hasEnded) throw endedEarly();
    // Asking again is safe: the server commits once, and repeats its answer.
    const until = performance.now() + PATIENT_MS;
    await retrying(() => inTime("MongoDB", PATIENT_MS, session.commitTransaction()), {
      when: (error) => hasLabel(error, IN_DOUBT) && performance.now() < until,
      minDelay: 100,
      maxDelay: 100,
    });
    return value;
  } finally {
    guard.isLent = false;
    // This aborts a transaction that is still open.
    await inTime("MongoDB", STALL_MS, session.endSession()).catch(ignore);
  }
}

function hasLabel(error: unknown, label: string): boolean {
  const labelled = error as { hasErrorLabel?(label: string): boolean } | undefined;
  return labelled?.hasErrorLabel?.(label) === true;
}

function endedEarly(cause?: unknown): TwinboxError {
  return new TwinboxError(
    "NOT_COMMITTED",
    "The transaction had ended before its commit: a failed operation aborted it, it outlived the " +
      "server's transactionLifetimeLimitSeconds, or the callback ended the session. " +
      "Let database errors propagate, and keep transactions short.",
    { cause },
  );
}

function contended(cause: unknown): TwinboxError {
  return new TwinboxError(
    "STORE_BUSY",
    `MongoDB kept aborting the transaction for ${PATIENT_MS} ms, so nothing was committed. ` +
      `Keep transactions short, and let fewer of them write to the same documents.`,
    { cause },
  );
}
