import { setTimeout as sleep } from "node:timers/promises";
import { backoff } from "../../contracts/backoff.js";
import { codeOf, TwinboxError } from "../../contracts/errors.js";
import { lendTransaction } from "./lend-transaction.js";
import { explained, ignore, inTime, isAborted, noAnswer, query, STALL_MS } from "./query.js";
import type { Database, Transaction } from "./spanner-types.js";

const NOT_FOUND = 5;
const SERIALIZABLE = { isolationLevel: 1 };
const ROLLBACK_MS = 5000;

export interface Rules {
  /** Milliseconds after which a transaction is not run again. */
  readonly patience: number;
  /** Once it has aborted, no run begins. */
  readonly signal?: AbortSignal | undefined;
  /** Otherwise the client's default holds, which the application may have lowered. */
  readonly isSerializable?: boolean;
  /** How long a commit may wait, as it does for locks. */
  readonly commitMs?: number;
}

type Work<T> = (tx: Transaction) => T | Promise<T>;
type Result<T> = { readonly value: T } | { readonly error: unknown };
/** `setback` is Spanner's own word that nothing was committed, and that a rerun may succeed. */
type Run<T> = Result<T> | { readonly setback: Error };

/**
 * Runs `work` and commits, again after each abort or lost session. `work` must let the failure of
 * its first statement through, since the next would begin another transaction.
 *
 * The client's runner only lends a session, and replaces a lost one. Its own reruns can be 33 s apart,
 * and repeat a commit whose answer was lost. Its own transaction drops a promise in an outage, which
 * ends the process.
 */
export async function inTransaction<T>(
  database: Database,
  work: Work<T>,
  { patience, signal, isSerializable, commitMs = 4 * STALL_MS }: Rules,
): Promise<T> {
  const until = performance.now() + patience;
  let setbacks = 0;

  async function runOnSession({ session, queryOptions }: Transaction): Promise<Result<T>> {
    for (let previousId: unknown; !signal?.aborted;) {
      const tx = session.transaction(queryOptions);
      tx.setReadWriteTransactionOptions(isSerializable ? SERIALIZABLE : {});
      // A rerun keeps its lock priority: through its session, or through this on a multiplexed one.
      tx.multiplexedSessionPreviousTransactionId = previousId;
      const run = await runAndCommit(tx, work, commitMs);
      if (!("setback" in run)) return run;
      if (performance.now() > until) return { error: outOfPatience(patience, run.setback) };
      await sleep(backoff(++setbacks, { minDelay: 4, maxDelay: 100 }));
      if (!isAborted(run.setback)) throw run.setback;
      previousId = tx.id ?? previousId;
    }
    return { error: signal.reason };
  }

  const result = (await database.runTransactionAsync({}, runOnSession)) as Result<T>;
  if ("error" in result) throw explained(result.error);
  return result.value;
}

/** A transaction of twinbox's own. It ends within `ms`, and starts no commit after that. */
export function change<T>(database: Database, work: Work<T>, ms: number = STALL_MS): Promise<T> {
  const until = performance.now() + ms;
  async function workInTime(tx: Transaction): Promise<T> {
    const value = await work(tx);
    // On a multiplexed session, a commit needs a token that comes with a statement's result.
    if (!tx.id) await query(tx, "SELECT 1");
    if (performance.now() > until) throw noAnswer(ms);
    return value;
  }
  // Fences rely on read locks.
  const rules = { patience: ms, commitMs: ms, isSerializable: true };
  return inTime(ms, inTransaction(database, workInTime, rules));
}

async function runAndCommit<T>(tx: Transaction, work: Work<T>, timeout: number): Promise<Run<T>> {
  // It counts even if its caller caught it, and whatever that threw instead.
  let setback: Error | undefined;
  const onError = (error: unknown): void => void (isSetback(error) && (setback ??= error));
  let value: T;
  try {
    value = await lendTransaction(tx, async (loan) => work(loan), onError);
    if (setback) throw setback;
  } catch (error) {
    await inTime(ROLLBACK_MS, tx.rollback({ timeout: ROLLBACK_MS })).catch(ignore);
    tx.end();
    return setback ? { setback } : { error };
  }
  return tx.commit({ gaxOptions: { timeout } }).then(
    () => ({ value }),
    (error: unknown) => (isSetback(error) ? { setback: error } : { error }),
  );
}

/** Only for errors that come from `tx`: any other gRPC service uses the same codes. */
function isSetback(error: unknown): error is Error {
  if (isAborted(error)) return true;
  return codeOf(error) === NOT_FOUND && /Session not found/.test((error as Error).message);
}

function outOfPatience(ms: number, cause: Error): TwinboxError {
  return new TwinboxError(
    "STORE_BUSY",
    isAborted(cause)
      ? `Spanner kept aborting the transaction for ${ms} ms, so nothing was committed. ` +
          `Keep transactions short, and let fewer of them touch the same rows.`
      : `Spanner kept losing the transaction's session for ${ms} ms, so nothing was committed. ` +
          `Check whether the database was recreated, or something deletes its sessions.`,
    { cause },
  );
}
