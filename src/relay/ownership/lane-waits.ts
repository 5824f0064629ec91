import { type Lane, laneKey } from "../../contracts/lane.js";
import { waitOf } from "../../contracts/lease-names.js";
import type { Rows } from "../../ports/rows.js";
import { StoreClock } from "../store-clock.js";

// The look after a wait must come when the store's clock has ended it too.
const MARGIN_MS = 5;

/** A wait that a handler asked of this relay. Times are by `performance.now()`. */
interface Asked {
  endsAt: number;
  /** Only a look that began after this can tell that an operator has ended it. */
  storedAt: number;
}

/**
 * The lanes that wait as a whole, after a `RetryAfter`. Each wait is a lease that runs out by itself,
 * so it also binds the lane's next owner.
 */
export class LaneWaits {
  readonly #rows: Pick<Rows, "leases" | "note">;
  readonly #clock: StoreClock;
  readonly #onError: (error: unknown) => void;
  /** Both by `laneKey`. */
  readonly #asked = new Map<string, Asked>();
  readonly #seen = new Set<string>();
  #storing: Promise<void> = Promise.resolve();

  constructor(rows: Pick<Rows, "leases" | "note" | "tally">, onError: (error: unknown) => void) {
    this.#rows = rows;
    this.#clock = new StoreClock(rows);
    this.#onError = onError;
  }

  /** Resolves once every wait so far is stored, or could not be. */
  get stored(): Promise<void> {
    return this.#storing;
  }

  /** Milliseconds until the first of this relay's own waits ends. */
  get nextEndIn(): number {
    return Math.min(...[...this.#asked.values()].map(({ endsAt }) => endsAt)) - performance.now();
  }

  has(lane: Lane): boolean {
    return this.#asked.has(laneKey(lane)) || this.#seen.has(laneKey(lane));
  }

  /** Of the waits that requests in flight ask for, the longest counts. */
  begin(lane: Lane, ms: number): void {
    const [key, until] = [laneKey(lane), performance.now() + ms];
    if (until <= (this.#asked.get(key)?.endsAt ?? 0)) return;
    const asked = { endsAt: until, storedAt: Infinity };
    this.#asked.set(key, asked);
    const store = async (): Promise<void> => {
      await this.#clock.refresh(lane.service);
      // Another reader of the lane may have been asked for a longer one.
      const [stored] = await this.#rows.leases([waitOf(lane)]);
      const left = Math.ceil(until - performance.now());
      if (this.#asked.get(key) !== asked || left <= 0) return;
      const { ahead } = this.#clock;
      const end = ahead ? Math.ceil(until + ahead.least) : Date.now() + left;
      if (!(Number(stored?.token) > end))
        await this.#rows.note({ lane: waitOf(lane), token: String(end) }, left);
      asked.storedAt = performance.now();
      asked.endsAt = asked.storedAt + left + MARGIN_MS;
    };
    this.#storing = this.#storing.then(store).catch(this.#onError);
  }

  /** Takes in whether a look at the store, begun at `lookedAt`, found the lane's wait. */
  see(lane: Lane, isStored: boolean, lookedAt: number): void {
    const key = laneKey(lane);
    this.#seen[isStored ? "add" : "delete"](key);
    const asked = this.#asked.get(key);
    if (asked && (asked.endsAt <= lookedAt || (!isStored && asked.storedAt < lookedAt)))
      this.#asked.delete(key);
  }
}
