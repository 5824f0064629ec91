import { type Flow, OVERTIME_MS } from "../../contracts/flow.js";
import { POSTPONED } from "../../contracts/retry-after.js";
import type { Refusal, Result } from "../../ports/broker.js";
import type { Row } from "../../contracts/lane.js";
import type { Outcome } from "../../ports/session.js";
import { backoff } from "../../contracts/backoff.js";
import type { Breaker } from "./breaker.js";
import type { Job } from "./supplies.js";
import { CRASHES_ALONE, type Suspects } from "./suspects.js";

const STILL_RUNNING_MS = 1000;
// No count of attempts ends a handler that keeps asking for a time that has passed.
const SHORTEST_POSTPONEMENT_MS = 100;
// A few gaps between probes.
const SHUFFLE_MS = 3000;

/** Turns a request's result into its row's outcome, and tells the breaker what the result shows. */
export class Judge {
  readonly #flow: Flow;
  readonly #breaker: Breaker;
  readonly #suspects: Suspects;

  constructor(flow: Flow, breaker: Breaker, suspects: Suspects) {
    this.#flow = flow;
    this.#breaker = breaker;
    this.#suspects = suspects;
  }

  /** The outcome of a row that must not be sent at all, if it is one. */
  refuse(row: Row, whyUnsendable: string | undefined): Outcome | undefined {
    if (whyUnsendable !== undefined) return dead(row, 1, whyUnsendable);
    if (!this.#suspects.isGuilty(row)) return undefined;
    return deadOfCrashes(row, CRASHES_ALONE, "The relay's process ended before an answer.");
  }

  /** `isOnlyMessage` says that no other message is in flight or waiting, whose answer could tell more. */
  outcomeOf(row: Row, result: Result, job: Job, isOnlyMessage: boolean): Outcome {
    if (result.kind === "delivered") {
      this.#noteHandled(row, job);
      return { kind: "delivered", position: row.position };
    }
    if (result.kind === "broken") return this.#afterBreak(row, result, job);
    const { kind, error, retryAfter = 0 } = result;
    if (kind === "postponed") {
      this.#noteHandled(row, job);
      const delay = Math.max(retryAfter, SHORTEST_POSTPONEMENT_MS);
      return {
        kind: "retry",
        position: row.position,
        attempts: row.attempts,
        error: POSTPONED,
        delay,
      };
    }
    const isSpent = this.#spendsAttempt(row, result, job, isOnlyMessage);
    const attempts = row.attempts + (isSpent ? 1 : 0);
    if (isSpent && (kind === "rejected" || attempts >= this.#flow.attempts))
      return dead(row, 1, error);
    // When is it tried next? The delay is its own, and holds back only its order key.
    const asked = Math.min(kind === "running" ? STILL_RUNNING_MS : retryAfter, this.#flow.maxDelay);
    const delay = Math.max(asked, isSpent ? backoff(attempts, this.#flow) : 0);
    return { kind: "retry", position: row.position, attempts, error, delay };
  }

  /** Only where the handler may have started, and did not succeed. */
  #spendsAttempt(row: Row, { kind }: Refusal, job: Job, isOnlyMessage: boolean): boolean {
    switch (kind) {
      case "outage":
        this.#breaker.noteDown(job.start);
        return false;
      case "busy":
        this.#breaker.notePutOff(row, job.start);
        return false;
      case "running":
        this.#breaker.notePutOff(row, job.start);
        return this.#suspects.runningFor(row) > this.#flow.timeout + OVERTIME_MS;
      case "unclear": {
        const fault = this.#breaker.noteUnclear(row, job.start, false);
        return fault === "message" || (fault === "unknown" && isOnlyMessage);
      }
      default:
        this.#noteHandled(row, job);
        return true;
    }
  }

  /**
   * A broken connection spends no attempt: it may be a crash, which the suspects count. A balancer with
   * nothing behind it breaks connections too, but it breaks every message's, and handles none between.
   */
  #afterBreak(row: Row, { error }: Refusal, { start, isAlone, isAmidBreaks }: Job): Outcome {
    const [breaker, suspects, flow] = [this.#breaker, this.#suspects, this.#flow];
    const retry = { kind: "retry", position: row.position, attempts: row.attempts, error } as const;
    const isProof = suspects.noteBroken(start) && isAlone;
    const isOwnFault =
      breaker.noteUnclear(row, start, true) === "message" || !breaker.breaksOthers(row);
    // Probes that kept their order would follow the same killer into every restart of the receiver.
    const shuffle = Math.round(Math.random() * SHUFFLE_MS);
    if (isAmidBreaks && !isAlone) return { ...retry, delay: shuffle };
    const breaksAlone = suspects.addBreak(row, isProof);
    if (suspects.isGuilty(row)) return deadOfCrashes(row, CRASHES_ALONE, error);
    const allowed = Math.max(CRASHES_ALONE, flow.attempts - row.attempts);
    if (breaksAlone >= allowed && isOwnFault) return deadOfCrashes(row, breaksAlone, error);
    // Even where its crashes cannot be held against it, it must not keep the receiver down.
    return { ...retry, delay: isAlone ? Math.max(shuffle, backoff(breaksAlone, flow)) : 0 };
  }

  #noteHandled(row: Row, { start }: Job): void {
    this.#breaker.noteHandled(row, start);
    this.#suspects.clear(row);
    this.#suspects.noteHandled(start);
  }
}

function deadOfCrashes(row: Row, crashes: number, lastError: string): Outcome {
  const error =
    `Its handler's process crashed ${crashes} times while this message ran alone. ` +
    `Look for what it does to that process, such as running out of memory. ${lastError}`;
  return dead(row, crashes, error);
}

function dead({ position, attempts }: Row, spent: number, error: string): Outcome {
  return { kind: "dead", position, attempts: attempts + spent, error };
}
