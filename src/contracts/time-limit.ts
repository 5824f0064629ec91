import { LONGEST_WAIT } from "./duration.js";

/** Settles as `work` does, or rejects with `onLimit()` after `ms`. */
export function within<T>(ms: number, work: Promise<T>, onLimit: () => Error): Promise<T> {
  // Every statement of a handler passes here, so it makes as few promises as it can.
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(onLimit()), Math.min(ms, LONGEST_WAIT)).unref();
    work.then(
      (result) => {
        clearTimeout(timer);
        resolve(result);
      },
      (error: Error) => {
        clearTimeout(timer);
        reject(error);
      },
    );
  });
}
