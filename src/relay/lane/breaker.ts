import { LRUCache } from "lru-cache";
import type { LanePlan } from "../../ports/binding.js";
import type { Row } from "../../contracts/lane.js";
import { backoff } from "../../contracts/backoff.js";

// Two messages make an outage, unless they are known to fail while others get through.
const UNEXPLAINED_RUN = 2;
const ANY_RUN = 10;
const DOWN_GAPS = { minDelay: 250, maxDelay: 5000 };
// After unclear answers the next message may well succeed, so it waits less than for a receiver that is down.
export const PROBE_GAP_MS = 100;
// Each first try in an outage moves a message from the broker into the store.
const PULLED_PROBE_GAP_MS = 1000;
const RETRY_GAP_MS = 1000;

/** Whose fault an unclear answer is. "unknown" means that no other request has told yet. */
export type Fault = "destination" | "message" | "unknown";

/** Asks for the row with the highest score among those that fit. */
export type Preference = readonly [fits: (row: Row) => boolean, score?: (row: Row) => number];

/** A message's tries since the destination last handled it. */
interface Refusals {
  count: number;
  /** Until then, another try of it is unlikely to tell anything new. */
  restsUntil: number;
  /** The starts of its first and its latest unclear answer. */
  first?: number;
  last: number;
  /** Whether the latest was a broken connection. */
  isBroken: boolean;
}

/**
 * Answers "is the lane slowed?" from what the destination has said of late, and tells whether other
 * messages meet the same unclear answers. `start` numbers the requests in the order in which they began.
 * An answer refutes only what earlier requests met: a receiver that is shutting down finishes its old
 * requests while it refuses new ones.
 */
export class Breaker {
  /** A message's first rest, and the gap between probes while all messages rest. */
  readonly retryGap: number;
  /** The best probes. A retry that a handler has run, and that nothing has refused since, counts as the oldest. */
  readonly preferences: Record<"untried" | "newestRetry" | "oldestRetry", Preference> = {
    untried: [(row) => this.#isUntried(row), (row) => row.time],
    newestRetry: [(row) => this.#isRested(row), (row) => row.time],
    oldestRetry: [
      (row) => this.#isRested(row),
      (row) => (this.#refusals.has(row.id) ? -row.time : 1),
    ],
  };
  readonly #gap: number;
  readonly #downGaps: typeof DOWN_GAPS;
  /** By message id. */
  readonly #refusals = new LRUCache<string, Refusals>({
    maxSize: 10_000,
    sizeCalculation: () => 1,
  });
  /** The latest messages whose unclear answer no handled request has refuted. */
  #run: Refusals[] = [];
  /** Set from the start of the request that found the destination down, until something answers. */
  #down: { readonly since: number; probes: number } | undefined;
  #isSlowed = false;
  #starts = 0;
  #latestHandled = -1;
  /** Requests that began before this one began before the last outage was over. */
  #recoveredAt = 0;
  #nextStartAt = 0;

  constructor({ flow, source }: Pick<LanePlan, "flow" | "source">) {
    const longest = Math.max(PROBE_GAP_MS, flow.maxDelay);
    const maxDelay = Math.min(DOWN_GAPS.maxDelay, longest);
    this.#gap = Math.min(source ? PULLED_PROBE_GAP_MS : PROBE_GAP_MS, longest);
    this.retryGap = Math.max(2 * this.#gap, Math.min(RETRY_GAP_MS, longest));
    this.#downGaps = { minDelay: Math.min(DOWN_GAPS.minDelay, maxDelay / 2), maxDelay };
  }

  /** Whether the destination is taken to be away. */
  get isOutage(): boolean {
    if (this.isDown || this.#run.length >= ANY_RUN) return true;
    if (this.#run.length < UNEXPLAINED_RUN) return false;
    return this.#run.filter((each) => !this.#isExplained(each)).length >= UNEXPLAINED_RUN;
  }

  /** Whether the outage is certain, and not inferred from unclear answers. */
  get isDown(): boolean {
    return this.#down !== undefined;
  }

  /** Whether starts are spaced out. Each is then a *probe*. */
  get isSlowed(): boolean {
    return this.#isSlowed;
  }

  /** Milliseconds until the next start is allowed. It never depends on an answer that is still to come. */
  wait(now: number): number {
    return this.#isSlowed ? this.#nextStartAt - now : 0;
  }

  /** Whether the connections of other messages break, with nothing handled since. */
  breaksOthers(row: Row): boolean {
    return this.#run.some((each) => each.isBroken && each !== this.#refusals.peek(row.id));
  }

  /** Notes a request's start, and gives its number. */
  start(now: number): number {
    if (this.#isSlowed) {
      if (this.#down) this.#down.probes++;
      this.#space(now);
    }
    return this.#starts++;
  }

  /** The destination ran the request in earnest, whatever came of it. */
  noteHandled(row: Row, start: number): void {
    const wasOutage = this.isOutage;
    this.#noteAnswered(start);
    this.#isSlowed = false;
    this.#latestHandled = Math.max(this.#latestHandled, start);
    if (this.#refusals.size > 0) this.#refusals.delete(row.id);
    if (this.#run.length > 0) this.#run = this.#run.filter(({ last }) => last > start);
    if (wasOutage && !this.isOutage) this.#recoveredAt = this.#starts;
  }

  /** The request certainly did not run, for a reason that would stop any other too. */
  noteDown(start: number): void {
    if (start < this.#recoveredAt) return;
    if (!this.#down) [this.#down, this.#isSlowed] = [{ since: start, probes: 1 }, false];
    this.#slowDown();
  }

  /** The destination is there, but had no room, or is still at work on a copy. */
  notePutOff(row: Row, start: number): void {
    this.#refuse(row);
    this.#noteAnswered(start);
  }

  noteUnclear(row: Row, start: number, isBroken: boolean): Fault {
    const own = Object.assign(this.#refuse(row), { last: start, isBroken });
    own.first ??= start;
    if (start < this.#recoveredAt) return "destination";
    this.#noteAnswered(start);
    const isRepeat = this.#run.includes(own);
    this.#run = [...this.#run.filter((each) => each !== own), own].slice(-ANY_RUN);
    if (!this.isOutage) return this.#isExplained(own) || isRepeat ? "message" : "unknown";
    this.#slowDown();
    return "destination";
  }

  #isUntried(row: Row): boolean {
    return row.attempts === 0 && !this.#refusals.has(row.id);
  }

  /** Whether it is a retry that has had its rest, which doubles with each refusal. */
  #isRested(row: Row): boolean {
    const refusals = this.#refusals.peek(row.id);
    return refusals ? refusals.restsUntil <= performance.now() : row.attempts > 0;
  }

  #isExplained({ first }: Refusals): boolean {
    return this.#latestHandled > first!;
  }

  #refuse({ id }: Row): Refusals {
    const own = this.#refusals.get(id) ?? { count: 0, restsUntil: 0, last: -1, isBroken: false };
    own.restsUntil = performance.now() + this.retryGap * 2 ** own.count++;
    this.#refusals.set(id, own);
    return own;
  }

  /** Something answers again, so the destination is no longer certain to be away. */
  #noteAnswered(start: number): void {
    if (this.#down && start >= this.#down.since) [this.#down, this.#isSlowed] = [undefined, false];
  }

  #slowDown(): void {
    if (!this.#isSlowed) this.#space(performance.now());
    this.#isSlowed = true;
  }

  #space(now: number): void {
    this.#nextStartAt = now + (this.#down ? backoff(this.#down.probes, this.#downGaps) : this.#gap);
  }
}
