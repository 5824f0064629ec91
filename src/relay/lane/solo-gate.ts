import { atMost, Condition } from "../timing.js";

// A slow suspect, or a slow request before it, must not hold every lane for its whole time-out.
const HOLD_MS = 10_000;

/** Lets one request run alone among all of a relay's requests to routes, so that a crash is its own. */
export class SoloGate {
  readonly #onOpen: () => void;
  readonly #changes = new Condition();
  #inFlight = 0;
  #isOpen = true;
  #restsUntil = 0;
  #last: Promise<void> = Promise.resolve();

  constructor(onOpen: () => void) {
    this.#onOpen = onOpen;
  }

  /** Whether other requests may start. */
  get isOpen(): boolean {
    return this.#isOpen;
  }

  /** Counts requests as they start and end. */
  count(change: number): void {
    this.#inFlight += change;
    this.#changes.check();
  }

  /** Says that a request may no longer be wanted. */
  review(): void {
    this.#changes.check();
  }

  /** Runs `request` after every earlier one that was to be alone, unless it is no longer wanted by then. */
  runAlone(isWanted: () => boolean, request: () => Promise<void>): void {
    this.#last = this.#last.then(async () => {
      // Suspects that come again and again leave at least half of the time to all others.
      const rest = this.#restsUntil - performance.now();
      if (rest > 0) await this.#changes.until(() => !isWanted(), rest);
      if (!isWanted()) return;
      const closedAt = performance.now();
      this.#isOpen = false;
      await this.#changes.until(() => this.#inFlight === 0, HOLD_MS);
      const running = isWanted() ? request() : Promise.resolve();
      await atMost(HOLD_MS, running);
      this.#isOpen = true;
      this.#restsUntil = 2 * performance.now() - closedAt;
      this.#onOpen();
      await running;
    });
  }
}
