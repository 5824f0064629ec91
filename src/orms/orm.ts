import { TwinboxError } from "../contracts/errors.js";
import { notInTransaction } from "../contracts/store-errors.js";
import type { Isolation } from "../ports/store.js";

/** What twinbox needs of one tool, on any database. `Db` is its client, and `Tx` its transaction. */
export interface Orm<Db = object, Tx = object> {
  readonly name: string;
  /** Whether a value is the tool's client or one of its transactions. */
  knows(value: object): boolean;
  isTransaction(value: Db | Tx): boolean;
  /** Throws where it can tell that the transaction has ended. */
  join(tx: Tx): Way;
  /** Runs `work` in a transaction, with none of the tool's own time limits. */
  begin(db: Db, work: (tx: Tx) => Promise<void>, isolation?: Isolation): PromiseLike<unknown>;
  /** For a tool whose `tx` would outlive the transaction of `begin`: gives one that does not. */
  lend?(tx: Tx, isLive: () => boolean, db: Db): Tx;
  /** Set where the application's hooks go on using `tx` around the commit. */
  readonly hasCommitHooks?: boolean;
  /**
   * Gives a `tx` for a connection whose transaction twinbox has begun and will end. It calls `mute`
   * before it begins, and the connection ignores all calls from then until it is done.
   */
  open?(db: Db, mute: () => void, inSavepoint: (work: () => unknown) => unknown): Tx | Promise<Tx>;
  /** Set where the tool may keep its connection for ever after a COMMIT or ROLLBACK that failed. */
  readonly mayKeepConnection?: boolean;
  /** Throws unless the client can hold several transactions at once. */
  checkPooled?(db: Db): void;
  /** For a tool that has a pool of its own. */
  poolSize?(db: Db): number | undefined;
}

/** The way into a transaction: the driver's connection where the tool shows it, or else the tool. */
export type Way = (Passage | { readonly connection: unknown }) & {
  /**
   * Set where the tool keeps no note of the transaction's end, so the database's code must. It is
   * the same object for as long as the transaction lasts, and serves no other.
   */
  readonly scope?: object | undefined;
};

/**
 * Runs a statement with the database's own placeholders, and gives the first row's `value`. On MySQL,
 * where a write gives no rows, "count" asks for the number of rows that it changed.
 */
export type Execute = (
  text: string,
  values?: readonly Value[],
  wanted?: "count",
) => Promise<unknown>;
export type Value = string | number | null;

export interface Passage {
  readonly run: Execute;
  /**
   * Set where `run` is not safe for a caller that does not await. The transaction commits only after
   * `work`, and not at all if that rejects.
   */
  write?<T>(work: (run: Execute) => Promise<T>, aborting: Aborting): Promise<T>;
  /**
   * For a tool that runs on MySQL. Runs `statement` after each of the transaction's that fails, ahead
   * of the next. Gives the call that stops this.
   */
  followFailures?(statement: string): (() => void) | Promise<() => void>;
  /** Set where the tool may run a statement outside the transaction, so the server must decide. */
  readonly isUnsure?: boolean;
}

/** How a transaction is kept from committing, on one database. */
export interface Aborting {
  /** Whether any statement that fails does so. */
  readonly isAutomatic: boolean;
  /** Does so with a statement that fails, and rejects with its error. */
  abort(run: Execute): Promise<unknown>;
  /** It must follow each statement of the application's that fails in the middle of a write. */
  readonly afterFailure?: string;
}

export function hasMethods(value: unknown, ...names: string[]): boolean {
  return names.every((name) => typeof (value as Record<string, unknown>)?.[name] === "function");
}

export function endedTransaction(): TwinboxError {
  return notInTransaction("a transaction that has ended");
}

export function unknownInternals(tool: string): TwinboxError {
  return new TwinboxError(
    "UNSUPPORTED",
    `This version of ${tool} differs from those that twinbox knows, so your data might commit ` +
      `without its message. Upgrade twinbox, or use a version of ${tool} that its page on ORMs names.`,
  );
}
