// Timers are late by a few milliseconds, and a fast lane must be able to make that up.
const SLACK_MS = 10;

/** Spaces starts evenly, so that no second holds more than the rate. */
export class Pacer {
  readonly #interval: number;
  #nextAt: number;

  /** It makes up no time from before `since`, which the lane's last owner may have used. */
  constructor(ratePerSecond: number, since: number) {
    this.#nextAt = since;
    this.#interval = (1000 + SLACK_MS) / ratePerSecond;
  }

  /** Milliseconds until the next start is allowed. */
  wait(now: number): number {
    return Math.max(0, this.#nextAt - now);
  }

  spend(now: number, starts: number): void {
    this.#nextAt = Math.max(this.#nextAt, now - SLACK_MS) + this.#interval * starts;
  }
}
