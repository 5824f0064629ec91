import { codeOf } from "../../contracts/errors.js";
import { retrying } from "../../contracts/retrying.js";
import type { Session } from "./mongodb-types.js";

export const NO_SUCH_TRANSACTION = 251;

/** The driver's private state. `txnNumberIncrement` is set to 0 for each command that goes out. */
interface Internals {
  readonly transaction?: { readonly isStarting?: boolean; transition?(state: string): void };
  txnNumberIncrement?: number;
}

/**
 * Lets a `write`, which must be safe to repeat, run beside the application's first operation.
 *
 * Until one has been answered, the driver asks the server to start the transaction with every
 * operation, and the server refuses all but the first. Here only the first to go out asks. If the
 * driver's state is not as expected, the server's refusal stands, and nothing commits.
 */
export async function besideFirstOperation(
  session: Session,
  write: () => Promise<unknown>,
): Promise<unknown> {
  const internals = session as Internals;
  const { transaction } = internals;
  const field = Object.getOwnPropertyDescriptor(session, "txnNumberIncrement");
  if (!transaction?.isStarting || !transaction.transition || !field?.writable) return write();

  let increment = internals.txnNumberIncrement;
  Object.defineProperty(session, "txnNumberIncrement", {
    get: () => increment,
    set(value: number) {
      const isLaterCommand = increment === 0 && value === 0;
      if (isLaterCommand && transaction.isStarting)
        transaction.transition!("TRANSACTION_IN_PROGRESS");
      increment = value;
    },
  });
  try {
    // On its own connection, the write may reach the server before the operation that went first.
    return await retrying(write, {
      when: (error, failures) => codeOf(error) === NO_SUCH_TRANSACTION && failures < 8,
      minDelay: 1,
      maxDelay: 100,
    });
  } finally {
    Object.defineProperty(session, "txnNumberIncrement", { ...field, value: increment });
  }
}
