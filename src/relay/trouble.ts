import { describeError } from "../contracts/errors.js";
import type { Message } from "../message/message.js";
import type { Logger } from "../ports/logger.js";
import { redact } from "../telemetry/redact.js";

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

  /** Gives the number of failures in a row. `message` is the one that met this failure. */
  report(error: unknown, message?: Message): number {
    const failures = ++this.#failures;
    const now = performance.now();
    if (now - this.#loggedAt >= (this.#isLogged ? REMINDER_MS : RELAPSE_MS)) {
      this.#isLogged = true;
      this.#loggedAt = now;
      const text = describeError(error);
      const about = message ? { id: message.id, error: redact(text, message) } : { error: text };
      const fields = { ...this.#fields, failures, ...about };
      this.#logger.warn(fields, `${this.#activity} is interrupted, and goes on by itself`);
    }
    return failures;
  }

  clear(): void {
    if (this.#isLogged) {
      const fields = { ...this.#fields, failures: this.#failures };
      this.#logger.info(fields, `${this.#activity} has recovered`);
    }
    this.#isLogged = false;
    this.#failures = 0;
  }
}
