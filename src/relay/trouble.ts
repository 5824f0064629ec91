import { describeError } from "../contracts/errors.js";
import type { Logger } from "../ports/logger.js";

const REMINDER_MS = 60_000;
// A failure that comes and goes would otherwise be logged at every turn.
const RELAPSE_MS = 10_000;

/** Logs a lasting failure when it begins, once a minute, and when it ends. */
export class Trouble {
  readonly #logger: Logger;
  readonly #fields: object;
  readonly #activity: string;
  #loggedAt = -Infinity;
  #isLogged = false;
  #failures = 0;

  constructor(logger: Logger, fields: object, activity: string) {
    this.#logger = logger;
    this.#fields = fields;
    this.#activity = activity;
  }

  /** Gives the number of failures in a row. `id` is the message that met this one. */
  report(error: unknown, id?: string): number {
    const failures = ++this.#failures;
    const now = performance.now();
    if (now - this.#loggedAt >= (this.#isLogged ? REMINDER_MS : RELAPSE_MS)) {
      this.#isLogged = true;
      this.#loggedAt = now;
      const fields = { ...this.#fields, ...(id && { id }), failures, error: describeError(error) };
      this.#logger.warn(fields, `${this.#activity} is paused, and resumes by itself`);
    }
    return failures;
  }

  clear(): void {
    if (this.#isLogged) {
      const fields = { ...this.#fields, failures: this.#failures };
      this.#logger.info(fields, `${this.#activity} has resumed`);
    }
    this.#isLogged = false;
    this.#failures = 0;
  }
}
