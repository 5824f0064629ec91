import { codeOf } from "../../contracts/errors.js";
import { query } from "./query.js";
import type { Transaction } from "./spanner-types.js";

// The client sets `ended` only when a commit is answered, and drops a row that is buffered meanwhile.

const FAILED_PRECONDITION = 9;

type Callback = (error: unknown) => void;

const ending = new WeakSet<Transaction>();
const lastSteps = new WeakMap<Transaction, Promise<unknown>>();

/** Runs a step that must read before it buffers, after the earlier ones. If one fails, so does the commit. */
export function inTurn<T>(tx: Transaction, step: () => Promise<T>): Promise<T> {
  const result = (lastSteps.get(tx) ?? Promise.resolve()).then(step);
  lastSteps.set(tx, result);
  return result;
}

export function isEnding(tx: Transaction): boolean {
  return tx.ended || ending.has(tx);
}

/** Until it has begun, such a transaction commits in one request, of which nobody can be asked. */
export function mayCommitUnseen(tx: Transaction): boolean {
  return !tx.id && tx._useInRunner !== true;
}

/**
 * For the first `send` in a transaction that the application began. Only Spanner can tell whether its
 * commit has gone out already. From now on, this one object's commit and rollback wait for the
 * answer, and so for the rows of a `send` that nobody awaits.
 */
export function isStillOpen(tx: Transaction): Promise<boolean> {
  // An abort, or any other fault, will meet the commit too.
  const isOpen = (error?: unknown): boolean => !tx.ended && codeOf(error) !== FAILED_PRECONDITION;
  // With no id, the client's runner has yet to begin the transaction, and collects the rows after that.
  const answer = tx.id ? query(tx, "SELECT 1").then(() => isOpen(), isOpen) : Promise.resolve(true);
  for (const name of ["commit", "rollback"] as const) {
    const end = tx[name].bind(tx);
    tx[name] = (...args: unknown[]) => {
      ending.add(tx);
      const callback = args.find((arg) => typeof arg === "function") as Callback | undefined;
      const onFailure = name === "rollback" ? () => end(...args) : callback;
      return answer.then(() => lastSteps.get(tx)).then(() => end(...args), onFailure);
    };
  }
  return answer;
}
