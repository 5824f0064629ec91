import type { Run } from "./statements.js";

/**
 * The lease connections of a store's open sessions. What a relay asks while it stands by goes there:
 * the application's pool may be busy, and would keep a second connection open in each replica.
 */
export class LeaseConnections {
  readonly #open = new Set<Run>();
  readonly #fallback: Run;

  constructor(fallback: Run) {
    this.#fallback = fallback;
  }

  /** Offers a session's connection until `stop` aborts. */
  lend(run: Run, stop: AbortSignal): void {
    this.#open.add(run);
    stop.addEventListener("abort", () => this.#open.delete(run));
  }

  /** For statements that are safe to repeat, since the session may close under one. */
  readonly run: Run = async (...statement) => {
    const [lent] = this.#open;
    if (!lent) return this.#fallback(...statement);
    return lent(...statement).catch((error: unknown) => {
      if (this.#open.has(lent)) throw error;
      return this.run(...statement);
    });
  };
}
