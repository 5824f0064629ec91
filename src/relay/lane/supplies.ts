import type { Flow } from "../../contracts/flow.js";
import type { Row } from "../../contracts/lane.js";
import type { RowSupply } from "../rows/row-supply.js";
import { type Breaker, PROBE_GAP_MS } from "./breaker.js";
import type { Settler } from "./settler.js";

/** A supply, and the outcomes that are on their way back to it. */
export interface Origin {
  readonly supply: RowSupply;
  readonly settler: Settler;
}

/** The rows of one request, from when they are taken until their outcomes are known. */
export interface Job {
  readonly origin: Origin;
  readonly queue: Queue;
  rows: readonly Row[];
  isAlone: boolean;
  /** Its number, from the breaker, once it has started. */
  start: number;
  /** Whether it was a probe while the connections of other messages were breaking. */
  isAmidBreaks: boolean;
  /** Whether its request goes again at once if a reused connection is reset. */
  mayResend: boolean;
}

/** One way to choose rows, which has a share of the lane's time. */
interface Queue {
  readonly share: number;
  /** The milliseconds that it has had, divided by its share. */
  used: number;
  readonly origins: readonly Origin[];
  readonly take: (supply: RowSupply, count: number) => Row[];
}

/**
 * Chooses a lane's next rows from among its supplies, and when to store their outcomes. The queues
 * share time, not starts: otherwise each quick message would wait for one more slow retry.
 */
export class Supplies {
  readonly all: readonly Origin[];
  readonly #breaker: Breaker;
  readonly #flow: Flow;
  readonly #bySupply: Queue[];
  readonly #probes: Queue[];
  #nextInLineAt = 0;

  constructor(origins: readonly Origin[], breaker: Breaker, flow: Flow) {
    // Stored rows go first, so that a broker's backlog stays where it is.
    this.all = origins.toSorted((a, b) => +a.supply.isPulled - +b.supply.isPulled);
    this.#breaker = breaker;
    this.#flow = flow;
    this.#bySupply = this.all.map((each) => queueOf(1, [each], (from, count) => from.take(count)));
    const { untried, newestRetry, oldestRetry } = breaker.preferences;
    // A run of bad messages looks like an outage, and a message from either side tells the two apart.
    this.#probes = [
      queueOf(6, this.all, (from) => from.takeNewest(...untried)),
      queueOf(2, this.all, (from) => from.takeNewest(...newestRetry)),
      queueOf(1, this.all, (from) => from.takeNewest(...oldestRetry)),
      queueOf(1, this.all, (from) => this.#takeNextInLine(from)),
    ];
  }

  get hasRows(): boolean {
    return this.all.some(hasRows);
  }

  get isSettled(): boolean {
    return this.all.every(({ settler }) => settler.isEmpty);
  }

  /** Call only while it `hasRows`. Gives nothing if the lane is slowed and all its rows rest. */
  take(count: number): Job | undefined {
    const { isSlowed, isDown } = this.#breaker;
    const gap = Math.max(1000 / this.#flow.ratePerSecond, isSlowed ? PROBE_GAP_MS : 1);
    if (!isSlowed) return takeInTurn(this.#bySupply, count, gap);
    return isDown ? takeFrom(this.#bySupply, 1) : takeInTurn(this.#probes, 1, gap);
  }

  /** Says that the job's request has ended. */
  charge({ queue }: Job, startedAt: number): void {
    queue.used += (performance.now() - startedAt) / this.#flow.concurrency / queue.share;
  }

  /** Stores outcomes early where the next rows wait for them, or where there are no next rows. */
  flushIfNeeded(): void {
    for (const { supply, settler } of this.all) {
      if (supply.needsOutcomes(settler.size)) settler.flush();
      else if (supply.size === 0) settler.flushIfRested();
    }
  }

  /** It needs no rest, so that none waits for ever, and the end of an outage is soon seen. */
  #takeNextInLine(supply: RowSupply): Row[] {
    const now = performance.now();
    if (now < this.#nextInLineAt) return [];
    this.#nextInLineAt = now + this.#breaker.retryGap;
    return supply.take(1);
  }
}

function queueOf(share: number, origins: Queue["origins"], take: Queue["take"]): Queue {
  return { share, used: 0, origins, take };
}

function takeInTurn(queues: Queue[], count: number, gap: number): Job | undefined {
  if (queues.length === 1) return takeFrom(queues, count);
  const job = takeFrom(
    queues.toSorted((a, b) => a.used - b.used),
    count,
  );
  if (!job) return undefined;
  // A queue that has no rows saves up no time.
  for (const each of queues) each.used = Math.max(each.used, job.queue.used);
  job.queue.used += gap / job.queue.share;
  return job;
}

function takeFrom(queues: readonly Queue[], count: number): Job | undefined {
  for (const queue of queues) {
    for (const origin of queue.origins) {
      const rows = hasRows(origin) ? queue.take(origin.supply, count) : [];
      if (rows.length > 0)
        return {
          origin,
          queue,
          rows,
          isAlone: false,
          start: 0,
          isAmidBreaks: false,
          mayResend: false,
        };
    }
  }
  return undefined;
}

function hasRows({ supply, settler }: Origin): boolean {
  return supply.size > 0 && !settler.isFull;
}
