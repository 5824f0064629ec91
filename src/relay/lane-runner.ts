import { whyUnsendable } from "../message/checks.js";
import type { Limits } from "../message/message.js";
import type { LanePlan } from "../ports/binding.js";
import type { Refusal, Result } from "../ports/broker.js";
import type { Row } from "../ports/lane.js";
import type { Logger } from "../ports/logger.js";
import type { Outcome } from "../ports/relay-connection.js";
import { carry } from "../telemetry/carrying.js";
import { Fates } from "../telemetry/fates.js";
import { untraced } from "../telemetry/sdk.js";
import { type Breaker, FIRST_TRY_GAP_MS } from "./breaker.js";
import type { Courier } from "./courier.js";
import { Judge, type Try } from "./judge.js";
import type { Tenure } from "./lease-keeper.js";
import { Pacer } from "./pacer.js";
import type { RowSupply } from "./row-supply.js";
import { Settler } from "./settler.js";
import type { SoloGate } from "./solo-gate.js";
import type { Suspects } from "./suspects.js";
import { Alarm, Condition } from "./timing.js";
import { Trouble } from "./trouble.js";

// A renewal that comes late may still keep the lease, and then wakes nobody.
const LATE_RENEWAL_MS = 100;
const NO_RESULT: Refusal = { kind: "outage", error: "The broker gave no result for the message." };

export interface Tally {
  delivered: number;
  failed: number;
}

export interface LaneParts {
  readonly plan: LanePlan;
  /** Unset where the lane needs no lease. */
  readonly tenure?: Tenure | undefined;
  /** Makes its supplies, which call `onChange` when they have more rows or have run dry. */
  readonly supplies: (onChange: () => void) => RowSupply[];
  readonly courier: Courier;
  readonly breaker: Breaker;
  readonly suspects: Suspects;
  readonly gate: SoloGate;
  readonly limits: Limits;
  readonly logger: Logger;
  /** Whether to probe an outage until it ends. Otherwise the lane stalls at the first failed probe. */
  readonly waitsOutOutages: boolean;
  /** Called when the lane has stored its last outcome, with nothing in flight. */
  readonly onQuiet: () => void;
}

/**
 * - `running`: the only state in which a request starts.
 * - `paused`: by an operator. It keeps its lease, and holds no rows but those in flight.
 * - `leaving`: it hands the lane over if its requests end soon, and otherwise goes back.
 * - `stopping`: its requests have their grace time.
 * - `ended`: answers no longer count.
 */
type State = "running" | "paused" | "leaving" | "stopping" | "ended";

/** A supply, and the outcomes that are on their way back to it. */
interface Feed {
  readonly supply: RowSupply;
  readonly settler: Settler;
}

/** The rows of one request, from when they are taken until their outcomes are known. */
interface Job {
  readonly feed: Feed;
  readonly rows: readonly Row[];
  /** Set where it goes alone. */
  onEnd?: () => void;
}

/** The delivery loop of one lane. A relay, `drain()`, a function's call and the test kit all run it. */
export class LaneRunner {
  readonly plan: LanePlan;
  readonly tally: Tally = { delivered: 0, failed: 0 };
  readonly #parts: LaneParts;
  readonly #feeds: Feed[];
  readonly #judge: Judge;
  readonly #pacer: Pacer;
  readonly #fates: Fates;
  readonly #trouble: Trouble;
  readonly #changes = new Condition();
  readonly #alarm = new Alarm(() => this.#pump());
  /** Suspects that wait for their mark or their turn alone. */
  readonly #held = new Set<Job>();
  /** Those of them that are marked, and start next. */
  readonly #marked: Job[] = [];
  readonly #inFlight = new Set<Job>();
  #state: State = "paused";
  #isPaused = true;
  /** Set while the lane takes no row, because it reads or writes its suspects. */
  #isMarking = false;
  #lastProbeWasOldest = false;
  #stalledBy: string | undefined;

  /** It begins paused: call `setPaused`. */
  constructor(parts: LaneParts) {
    const { plan, tenure, breaker, suspects, logger } = parts;
    const fields = { service: plan.lane.service, lane: plan.lane.name };
    this.plan = plan;
    this.#parts = parts;
    this.#judge = new Judge(plan.flow, breaker, suspects);
    this.#pacer = new Pacer(plan.flow.ratePerSecond, performance.now());
    this.#fates = new Fates(logger, plan.lane);
    this.#trouble = new Trouble(logger, fields, "Delivery");
    this.#feeds = parts
      .supplies(() => this.#pump())
      .map((supply) => ({
        supply,
        settler: new Settler({
          settle: (outcomes) => supply.settle(outcomes),
          trouble: new Trouble(logger, fields, "Storing outcomes"),
          onDeath: (row, { attempts, error }) => this.#fates.died(row, attempts, error),
          onSettled: () => {
            this.#pump();
            if (this.#isQuiet) parts.onQuiet();
          },
          onLeaseLost: () => tenure?.forfeit(),
        }),
      }));
  }

  get isInOutage(): boolean {
    return this.#parts.breaker.isOutage;
  }

  /** The error of the outage that it does not wait out, if it has met one. */
  get stalledBy(): string | undefined {
    return this.#stalledBy;
  }

  /** Milliseconds that the next owner must wait, for the rate to hold across the two. */
  get owedWait(): number {
    return this.#pacer.wait(performance.now());
  }

  /** Whether it has work under way, or may yet get some that was sent before the time `since`. */
  isBusy(since: number): boolean {
    if (!this.#isQuiet) return true;
    if (this.#stalledBy !== undefined) return false;
    return this.#feeds.some(({ supply }) => supply.size > 0 || supply.mayHaveMore(since));
  }

  /** Says that the store may have new rows, or that whatever held the lane back may have passed. */
  wake(): void {
    // Whoever wakes the lane may be a request, whose trace must not become the lane's.
    untraced(this.#wake);
  }

  /** Starts what it may, without asking the store. */
  resume(): void {
    this.#pump();
  }

  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
    if (this.#state === "running" || this.#state === "paused") this.#followPause();
  }

  /** Stops with nothing cut off if what is in flight ends within `ms`. Otherwise it carries on. */
  async tryToLeave(ms: number): Promise<boolean> {
    if (this.#state !== "running" && this.#state !== "paused") return false;
    this.#state = "leaving";
    const hasLanded = await this.#changes.until(() => this.#inFlight.size === 0, ms);
    if (this.#state !== "leaving") return false;
    if (hasLanded) await this.stop(0).then(() => this.flush());
    else this.#followPause();
    return hasLanded;
  }

  /** Starts nothing more, gives requests in flight `grace`, and cuts off the rest at no cost to them. */
  async stop(grace: number): Promise<void> {
    if (this.#state === "stopping" || this.#state === "ended") return;
    this.#state = "stopping";
    const stopping = this.#feeds.map(({ supply }) => supply.stop());
    this.#putBackHeld();
    await this.#changes.until(() => this.#inFlight.size === 0, grace);
    this.#end();
    await Promise.all(stopping);
  }

  /** After `stop`: resolves once every outcome is stored and the rest is given back, or at `abandon`. */
  async flush(): Promise<void> {
    for (const { settler } of this.#feeds) settler.flush();
    await this.#changes.until(() => this.#feeds.every(({ settler }) => settler.isEmpty));
    await Promise.all([
      ...this.#feeds.map(({ supply }) => supply.close()),
      this.#parts.suspects.save(),
    ]);
  }

  /** Ends at once, and stores no more outcomes. */
  abandon(): void {
    for (const { supply, settler } of this.#feeds) {
      settler.stop();
      void supply.close();
    }
    this.#putBackHeld();
    this.#end();
  }

  readonly #wake = (): void => {
    if (this.#state === "running") for (const { supply } of this.#feeds) supply.wake();
    this.#pump();
  };

  get #isQuiet(): boolean {
    const hasJobs = this.#inFlight.size + this.#held.size > 0 || this.#isMarking;
    return !hasJobs && this.#feeds.every(({ settler }) => settler.isEmpty);
  }

  #followPause(): void {
    this.#state = this.#isPaused ? "paused" : "running";
    if (!this.#isPaused) return this.wake();
    for (const { supply } of this.#feeds) supply.suspend();
    this.#putBackHeld();
  }

  #putBackHeld(): void {
    for (const job of this.#held) {
      job.feed.supply.putBack(job.rows[0]!);
      this.#finish(job);
    }
    this.#held.clear();
    this.#marked.length = 0;
    this.#parts.gate.review();
  }

  #end(): void {
    this.#state = "ended";
    for (const job of this.#inFlight) this.#finish(job);
    this.#alarm.clear();
    this.#parts.courier.close();
    this.#changes.check();
  }

  #pump(): void {
    while (this.#mayStart() && this.#startNext());
    for (const { supply, settler } of this.#feeds) {
      if (supply.needsOutcomes(settler.size)) settler.flush();
      else if (supply.size === 0) settler.flushIfRested();
    }
    this.#changes.check();
  }

  #mayStart(): boolean {
    const { tenure, breaker, gate } = this.#parts;
    if (this.#state !== "running" || this.#inFlight.size >= this.plan.flow.concurrency)
      return false;
    const next = this.#marked[0];
    if (!gate.isOpen && !next?.onEnd) return false;
    if (!next && !this.#hasRows) return false;
    const now = performance.now();
    // Checked for every start: a process that was frozen wakes here before any timer has run.
    const forLease = tenure && now >= tenure.endsAt ? LATE_RENEWAL_MS : 0;
    const wait = Math.max(forLease, this.#pacer.wait(now), next ? 0 : breaker.wait(now));
    if (wait > 0) this.#alarm.setIn(wait);
    return wait <= 0;
  }

  get #hasRows(): boolean {
    if (this.#isMarking || this.#stalledBy !== undefined) return false;
    // The gap to the next probe counts from the start of the one that is held.
    if (this.#held.size > 0 && this.#parts.breaker.isSlowed) return false;
    return this.#feeds.some(hasRows);
  }

  /** False if there is nothing to start just now. */
  #startNext(): boolean {
    const { breaker, suspects, gate } = this.#parts;
    if (this.#marked.length > 0) return this.#send(this.#marked.shift()!);
    if (!suspects.isLoaded) return this.#whileMarking(suspects.load());
    const job = breaker.isSlowed ? this.#takeProbe() : this.#take();
    const row = job?.rows[0];
    if (!job || !row) return job !== undefined;
    if (!suspects.needsMark(row)) return this.#send(job);

    this.#held.add(job);
    if (!suspects.goesAlone(row, breaker.isSlowed)) return this.#whileMarking(this.#mark(job));
    const request = async (): Promise<void> => {
      const ended = new Promise<void>((resolve) => (job.onEnd = resolve));
      await this.#mark(job);
      this.#pump();
      await ended;
      // While its mark stands, the crash of another request would count against it.
      await suspects.save();
    };
    gate.runAlone(
      () => this.#held.has(job),
      () => this.#untilEnded(request()),
    );
    return true;
  }

  /** Waits for `work`, but not past the lane's end. */
  async #untilEnded(work: Promise<void>): Promise<void> {
    let isDone = false;
    void work.then(() => ((isDone = true), this.#changes.check()));
    await this.#changes.until(() => isDone || this.#state === "ended");
  }

  #whileMarking(work: Promise<void>): false {
    this.#isMarking = true;
    void work.then(() => ((this.#isMarking = false), this.#pump()));
    return false;
  }

  async #mark(job: Job): Promise<void> {
    await this.#parts.suspects.mark(job.rows[0]!, !!job.onEnd);
    if (this.#held.has(job)) this.#marked[job.onEnd ? "unshift" : "push"](job);
  }

  #take(): Job {
    // Supplies take turns.
    if (this.#feeds.length > 1) this.#feeds.push(this.#feeds.shift()!);
    const feed = this.#feeds.find(hasRows)!;
    return this.#jobOf(feed, feed.supply.take(this.#parts.courier.batchSize));
  }

  /** A run of bad messages looks like an outage. A message from far behind them tells the two apart. */
  #takeProbe(): Job | undefined {
    const { breaker } = this.#parts;
    // Stored rows go first, so that a broker's backlog stays where it is.
    const feeds = this.#feeds
      .filter(hasRows)
      .sort((a, b) => +a.supply.isPulled - +b.supply.isPulled);
    const mayRetry = breaker.mayRetry(performance.now());
    // However seldom probes can start, every other one is left to the untried messages.
    const looksFirst = !mayRetry || (this.#lastProbeWasOldest && !breaker.isDown);
    this.#lastProbeWasOldest = false;
    for (const feed of looksFirst ? feeds : []) {
      const rows = feed.supply.takeNewest((row) => breaker.isUntried(row));
      if (rows.length > 0) return this.#jobOf(feed, rows);
    }
    this.#lastProbeWasOldest = mayRetry;
    if (mayRetry) return this.#jobOf(feeds[0]!, feeds[0]!.supply.take(1));
    this.#alarm.setIn(FIRST_TRY_GAP_MS);
    return undefined;
  }

  /** Settles the rows that must not be sent, and leaves them out. */
  #jobOf(feed: Feed, taken: readonly Row[]): Job {
    const rows = taken.filter((row) => {
      const outcome = this.#judge.refuse(row, whyUnsendable(row, this.#parts.limits));
      if (outcome) this.#record(feed, row, outcome);
      return !outcome;
    });
    return { feed, rows };
  }

  #send(job: Job): true {
    const { breaker, gate, courier } = this.#parts;
    const [now, isProbe] = [performance.now(), breaker.isSlowed];
    const isAmidUnclear = isProbe && !breaker.isDown;
    const request: Try = { start: breaker.start(now), isAlone: !!job.onEnd, isAmidUnclear };
    if (this.#held.size > 0) this.#held.delete(job);
    this.#inFlight.add(job);
    gate.count(1);
    this.#pacer.spend(now, job.rows.length);
    void carry(this.plan, courier, job.rows).then((results) => {
      if (!this.#inFlight.has(job)) return;
      const isOnly = job.rows.length === 1 && this.#isOnlyMessage();
      job.rows.forEach((row, index) => {
        const result = results[index] ?? NO_RESULT;
        this.#record(job.feed, row, this.#judge.outcomeOf(row, result, request, isOnly));
        this.#followBreaker(row, result, isProbe);
      });
      this.#finish(job);
      this.#pump();
    });
    return true;
  }

  #isOnlyMessage(): boolean {
    if (this.#inFlight.size + this.#held.size > 1) return false;
    // A lane that is coming to rest has let go of the rows that would tell.
    return this.#state === "running" && !this.#feeds.some(hasRows);
  }

  #finish(job: Job): void {
    this.#parts.suspects.unmark(job.rows[0]!);
    if (this.#inFlight.delete(job)) this.#parts.gate.count(-1);
    job.onEnd?.();
  }

  #record({ settler }: Feed, row: Row, outcome: Outcome): void {
    this.tally[outcome.kind === "delivered" ? "delivered" : "failed"]++;
    if (outcome.kind === "retry" && outcome.attempts > row.attempts)
      this.#fates.deliveryFailed(row, outcome.attempts, outcome.error);
    settler.add(row, outcome);
  }

  #followBreaker(row: Row, result: Result, isProbe: boolean): void {
    const { breaker, waitsOutOutages } = this.#parts;
    if (!breaker.isSlowed) this.#stalledBy = undefined;
    if (!breaker.isOutage) return this.#trouble.clear();
    if (result.kind === "delivered" || !breaker.isSlowed) return;
    this.#trouble.report(result.error, row);
    if (!waitsOutOutages && (isProbe || breaker.isDown)) this.#stalledBy = result.error;
  }
}

function hasRows({ supply, settler }: Feed): boolean {
  return supply.size > 0 && !settler.isFull;
}
