import type { Rows } from "../ports/rows.js";
import { atMost } from "./timing.js";

// Well within the second that a relay has to store its notes and free its leases when it stops.
const PATIENCE_MS = 250;
const REUSED_MS = 60_000;

/** The database's time. Hosts' clocks disagree and jump, so a time that is stored goes by this one. */
export async function readClock(rows: Pick<Rows, "tally">, service: string): Promise<number> {
  // No service has this name, so there is nothing to count.
  const scope = { service: `clock ${service}`, box: "deliveries" } as const;
  return (await rows.tally(scope, { state: "dead" })).now;
}

/** That clock for a lane, which must not wait for a busy pool or a stalled socket. */
export class StoreClock {
  /** The bounds of how far it is ahead of `performance.now()`, once a reading has come. */
  ahead: { readonly least: number; readonly most: number } | undefined;
  readonly #rows: Pick<Rows, "tally">;
  #askedAt = -Infinity;
  #waiting: Promise<void> = Promise.resolve();

  constructor(rows: Pick<Rows, "tally">) {
    this.#rows = rows;
  }

  /** Asks unless it has done so lately, and waits a moment. A later answer still counts. It never rejects. */
  refresh(service: string): Promise<void> {
    const askedAt = performance.now();
    if (askedAt - this.#askedAt < REUSED_MS) return this.#waiting;
    this.#askedAt = askedAt;
    const reading = readClock(this.#rows, service).then(
      (now) => (this.ahead = { least: now - performance.now(), most: now + 1 - askedAt }),
      () => (this.#askedAt = -Infinity),
    );
    return (this.#waiting = atMost(PATIENCE_MS, reading));
  }
}
