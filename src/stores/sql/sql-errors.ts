import { retrying, type RetryPolicy } from "../../contracts/retrying.js";

const CONFLICT_TRIES = 10;

/** Whether an error `matches`, however an ORM or the application has wrapped it. */
export function holdsError(
  error: unknown,
  matches: (fields: Record<string, unknown>) => boolean,
  depth = 8,
): boolean {
  if (Object(error) !== error || depth === 0) return false;
  const fields = error as Record<string, unknown>;
  const wrapped = [fields.cause, fields.meta, fields.driverAdapterError];
  return matches(fields) || wrapped.some((inner) => holdsError(inner, matches, depth - 1));
}

export type RetryConflicts = <T>(
  work: () => Promise<T>,
  terms?: Pick<RetryPolicy, "signal">,
) => Promise<T>;

/** Gives the call that runs `work` again after a serialization failure or a deadlock. */
export function retryingAfter(isConflict: (error: unknown) => boolean): RetryConflicts {
  const when: RetryPolicy["when"] = (error, failures) =>
    failures < CONFLICT_TRIES && isConflict(error);
  return (work, terms) =>
    retrying(work, {
      when,
      minDelay: 2,
      maxDelay: 250,
      // A handler's signal is made on its first use, which only a failure needs.
      get signal() {
        return terms?.signal;
      },
    });
}
