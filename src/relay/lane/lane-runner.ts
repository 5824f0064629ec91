import { describeError } from "../../contracts/errors.js";
import type { Row } from "../../contracts/lane.js";
import type { Flights } from "../../contracts/lease-names.js";
import { whyUnsendable } from "../../message/checks.js";
import type { LanePlan } from "../../ports/binding.js";
import type { Refusal, Result } from "../../ports/broker.js";
import type { Outcome } from "../../ports/session.js";
import type { Share } from "../../ports/source.js";
import { carry, type Send } from "../../telemetry/carrying.js";
import type { Fates } from "../../telemetry/fates.js";
import { untraced } from "../../telemetry/sdk.js";
import type { Courier } from "../courier.js";
import type { Tenure } from "../ownership/lease-keeper.js";
import { Alarm, Condition } from "../timing.js";
import type { Trouble } from "../trouble.js";
import type { Assignment, Shared } from "./assignment.js";
import { Breaker, PROBE_GAP_MS } from "./breaker.js";
import { type Claims, isReplaceable } from "./claims.js";
import { Judge } from "./judge.js";
import { LaneLimits } from "./lane-limits.js";
import { laneParts } from "./lane-parts.js";
import { SoloGate } from "./solo-gate.js";
import type { Job, Supplies } from "./supplies.js";
import type { Suspects } from "./suspects.js";
import { WaitingJobs } from "./waiting-jobs.js";

export type { Assignment, Shared, Tally } from "./assignment.js";

// A renewal that comes late may still keep the lease, and then wakes nobody.
const LATE_RENEWAL_MS = 100;
const NO_RESULT: Refusal = { kind: "outage", error: "The broker gave no result for the message." };

/**
 * - `running`: the only state in which a request starts.
 * - `paused`: by an operator, or for a `RetryAfter`. It keeps its lease, and holds no rows but those in flight.
 * - `leaving`: it hands the lane over if its requests end soon, and otherwise goes back.
 * - `stopping`: its requests have their grace time.
 * - `ended`: answers no longer count.
 */
type State = "running" | "paused" | "leaving" | "stopping" | "ended";

/** The delivery loop of one lane. A relay, `drain()`, a function's call and the test kit all run it. */
export class LaneRunner {
  readonly plan: LanePlan;
  /** Unset where the lane needs no lease, or this relay only reads its share of the source. */
  readonly tenure: Tenure | undefined;
  readonly breaker: Breaker;
  readonly suspects: Suspects;
  readonly limits: LaneLimits;
  /** How many messages it has delivered. */
  delivered = 0;
  /** The error of the outage that it does not wait out, if it has met one. */
  stalledBy: string | undefined;
  /** Called when a handler asks that the whole lane wait. The owner then pauses it. */
  onAskedToWait: ((ms: number) => void) | undefined;
  readonly #shared: Shared;
  readonly #gate: SoloGate;
  readonly #courier: Courier;
  readonly #supplies: Supplies;
  readonly #judge: Judge;
  readonly #claims: Claims;
  readonly #fates: Fates;
  readonly #trouble: Trouble;
  readonly #changes = new Condition();
  readonly #alarm = new Alarm(() => this.pump());
  readonly #waiting: WaitingJobs;
  readonly #inFlight = new Set<Job>();
  /** Nothing starts while the suspects are read or written, so that each mark is exact, or while the courier gets ready. */
  #isPreparing = false;
  /** How many resends wait for their turn. They go before any other start. */
  #resends = 0;
  #state: State = "paused";
  #isPaused = true;

  /** It begins paused: call `setPaused`. */
  constructor(shared: Shared, assignment: Assignment, tenure?: Tenure) {
    const { plan, breaker = new Breaker(plan) } = assignment;
    this.plan = plan;
    this.tenure = tenure;
    this.breaker = breaker;
    this.limits = new LaneLimits(plan);
    this.#shared = shared;
    // Only a handler runs the application's code, and so can crash.
    this.#gate = plan.destination.kind === "route" ? shared.gate : new SoloGate(this.pump);
    this.#courier = shared.setup.courierFor(plan, tenure);
    const parts = laneParts(shared, assignment, {
      tenure,
      breaker,
      limits: this.limits,
      onChange: this.pump,
      onClaimed: (job) => this.#afterClaim(job),
      onSettled: () => {
        this.pump();
        if (this.#isQuiet) shared.untilIdle?.onQuiet();
      },
      onShare: (share) => this.#takeShare(share),
      onRevoked: () => this.#giveUpShare(),
      onReceiveFailed: (error) => {
        if (shared.untilIdle && this.limits.concurrency === 0)
          this.stalledBy = describeError(error);
      },
    });
    this.suspects = parts.suspects;
    this.#claims = parts.claims;
    this.#fates = parts.fates;
    this.#trouble = parts.trouble;
    this.#supplies = parts.supplies;
    this.#waiting = new WaitingJobs(this.#gate, this.suspects);
    this.#judge = new Judge(plan.flow, breaker, this.suspects);
  }

  get flights(): Flights | undefined {
    if (this.#inFlight.size === 0) return undefined;
    const rows = [...this.#inFlight].flatMap((job) => job.rows);
    const retried = rows.filter(({ attempts }) => attempts > 0).length;
    return [rows.length - retried, retried];
  }

  /** Whether it has work under way, or may yet get some that was sent before the time `since`. */
  isBusy(since: number): boolean {
    if (!this.#isQuiet) return true;
    if (this.stalledBy !== undefined) return false;
    return this.#supplies.all.some(({ supply }) => supply.size > 0 || supply.mayHaveMore(since));
  }

  /** Says that the store may have new rows, or that whatever held the lane back may have passed. */
  wake(): void {
    // Whoever wakes the lane may be a request, whose trace must not become the lane's.
    untraced(() => {
      if (this.#state === "running") for (const { supply } of this.#supplies.all) supply.wake();
      this.pump();
    });
  }

  /** Starts what it may, without asking the store. */
  readonly pump = (): void => {
    while (this.#advance());
    this.#supplies.flushIfNeeded();
    this.#changes.check();
  };

  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
    if (this.#state === "running" || this.#state === "paused") this.#followPause();
  }

  /**
   * From now on it starts only stored rows that it reads anew. It resolves once no earlier row can be
   * copied to a broker any more. It waits for no handler, which may be the very one that asks.
   */
  async dropReadAhead(): Promise<void> {
    for (const job of this.#inFlight) job.mayResend = false;
    const handOvers = this.plan.destination.kind === "broker" ? [...this.#inFlight] : [];
    for (const { supply } of this.#supplies.all) if (!supply.isPulled) supply.suspend();
    this.#claims.withdraw();
    this.#waiting.putBackAll();
    this.wake();
    await this.#changes.until(() => !handOvers.some((job) => this.#inFlight.has(job)));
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
    if (this.#state === "ended") return;
    this.#state = "stopping";
    const stopping = this.#supplies.all.map(({ supply }) => supply.stop());
    this.#waiting.putBackAll();
    await this.#changes.until(() => this.#inFlight.size === 0, grace);
    this.#end();
    await Promise.all(stopping);
  }

  /** After `stop`: resolves once every outcome is stored and the rest is given back, or at `abandon`. */
  async flush(): Promise<void> {
    for (const { settler } of this.#supplies.all) settler.flush();
    await this.#changes.until(() => this.#supplies.isSettled);
    const closing = this.#supplies.all.map(({ supply }) => supply.close());
    await Promise.all([...closing, this.suspects.save()]);
  }

  /** Ends at once, and stores no more outcomes. */
  abandon(): void {
    for (const { supply, settler } of this.#supplies.all) {
      settler.stop();
      void supply.close();
    }
    this.#waiting.putBackAll();
    this.#end();
  }

  get #isQuiet(): boolean {
    const jobs = this.#inFlight.size + this.#waiting.size + this.#claims.size;
    return jobs === 0 && !this.#isPreparing && this.#supplies.isSettled;
  }

  #followPause(): void {
    this.#state = this.#isPaused ? "paused" : "running";
    if (this.#isPaused) this.#letGoOfRows();
    else this.wake();
  }

  #takeShare(share: Share): void {
    this.limits.narrowTo(share);
    this.stalledBy = undefined;
    this.pump();
  }

  /** Starts nothing more, and resolves when what is in flight has ended and its outcomes are stored. */
  async #giveUpShare(): Promise<void> {
    this.limits.revoke();
    this.#letGoOfRows();
    this.wake();
    await this.#changes.until(() => this.#inFlight.size === 0 && this.#supplies.isSettled);
  }

  #letGoOfRows(): void {
    for (const { supply } of this.#supplies.all) supply.suspend();
    this.#waiting.putBackAll();
  }

  #end(): void {
    this.#state = "ended";
    this.suspects.unmarkAll();
    this.#waiting.clearGate();
    this.#gate.count(-this.#inFlight.size);
    this.#inFlight.clear();
    this.#alarm.clear();
    this.#claims.stop();
    this.#courier.close();
    this.#changes.check();
  }

  /** Takes one step towards the next start. False if there is none to take just now. */
  #advance(): boolean {
    const { breaker, suspects } = this;
    const { concurrency } = this.limits;
    if (this.#state !== "running" || this.#inFlight.size >= concurrency || this.#isPreparing)
      return false;
    const next = this.#waiting.next;
    if (this.#resends > 0 || (!next && !this.#mayTake())) return false;
    const now = performance.now();
    const wait = Math.max(this.#waitForLimits(now), next ? 0 : breaker.wait(now));
    const preparing = wait > 0 ? undefined : this.#courier.prepare?.();
    if (wait > 0) this.#alarm.setIn(wait);
    else if (preparing) this.#prepareWith(preparing);
    else if (!suspects.isLoaded) this.#prepareWith(suspects.load(concurrency));
    else if (!next) return this.#take(now);
    else if (suspects.lacksMark(next.rows[0]!))
      this.#prepareWith(suspects.mark(next.rows[0]!, next.isAlone));
    else return this.#send(this.#waiting.take(next), now);
    return false;
  }

  /** Checked for every start: a process that was frozen wakes here before any timer has run. */
  #waitForLimits(now: number): number {
    const { pacer, endsAt } = this.limits;
    const hasRunOut = now >= Math.min(endsAt, this.tenure?.endsAt ?? Infinity);
    return Math.max(hasRunOut ? LATE_RENEWAL_MS : 0, pacer.wait(now));
  }

  async #admitResend(job: Job): Promise<boolean> {
    const isRefused = (): boolean => this.#state !== "running" || !job.mayResend;
    this.#resends++;
    while (!isRefused()) {
      const wait = this.#waitForLimits(performance.now());
      const obstacle = wait > 0 ? this.#changes.until(isRefused, wait) : this.#courier.prepare?.();
      if (!obstacle) break;
      await obstacle;
    }
    this.#resends--;
    if (isRefused()) return false;
    this.limits.pacer.spend(performance.now(), 1);
    this.pump();
    return true;
  }

  #mayTake(): boolean {
    if (!this.#gate.isOpen || this.stalledBy !== undefined) return false;
    // The gap to the next probe counts from the start of the one that waits.
    const claiming = this.#claims.size;
    if (this.#waiting.size + claiming > 0 && this.breaker.isSlowed) return false;
    // A claimed row can no longer be cancelled, so none is claimed long before it can start.
    const { concurrency, ratePerSecond } = this.limits;
    if (this.#inFlight.size + claiming >= concurrency || claiming >= ratePerSecond) return false;
    return this.#supplies.hasRows;
  }

  #prepareWith(work: Promise<void>): void {
    this.#isPreparing = true;
    void work.then(() => {
      this.#isPreparing = false;
      this.pump();
    });
  }

  #take(now: number): boolean {
    const { suspects } = this;
    const job = this.#supplies.take(this.#courier.batchSize);
    if (!job) {
      this.#alarm.setIn(PROBE_GAP_MS);
      return false;
    }
    for (const row of job.rows) this.#settleIfRefused(job, row);
    const row = job.rows[0];
    if (!row) return true;
    if (job.rows.some(isReplaceable)) this.#claims.add(job);
    else if (suspects.lacksMark(row)) this.#waiting.add(job, this.breaker.isSlowed);
    else this.#send(job, now);
    return true;
  }

  #afterClaim(job: Job): void {
    if (this.#state !== "running") for (const row of job.rows) job.origin.supply.putBack(row);
    else if (job.rows.length > 0) this.#waiting.add(job, this.breaker.isSlowed);
    this.pump();
  }

  #settleIfRefused(job: Job, row: Row): void {
    const { setup, untilIdle } = this.#shared;
    const { followUps, limits } = setup.binding;
    const why = followUps.whyUnfit(this.plan.lane, row) ?? whyUnsendable(row, limits);
    const outcome = this.#judge.refuse(row, why);
    if (!outcome) return;
    if (untilIdle) untilIdle.tally.failed++;
    job.rows = job.rows.filter((each) => each !== row);
    job.origin.settler.add(row, outcome);
  }

  #send(job: Job, now: number): true {
    const { breaker } = this;
    const isProbe = breaker.isSlowed;
    job.isAmidBreaks = isProbe && !breaker.isDown && breaker.breaksOthers(job.rows[0]!);
    job.start = breaker.start(now);
    // Behind a balancer, a suspect's resend would crash a second receiver, and count for nothing.
    job.mayResend = !this.suspects.isSuspect(job.rows[0]!);
    this.#inFlight.add(job);
    this.#gate.count(1);
    this.limits.pacer.spend(now, job.rows.length);
    const send: Send = (rows) => this.#courier.carry(rows, () => this.#admitResend(job));
    void carry(this.plan, send, job.rows).then((results) => {
      this.#supplies.charge(job, now);
      this.#conclude(job, results, isProbe);
    });
    return true;
  }

  #conclude(job: Job, results: readonly Result[], isProbe: boolean): void {
    if (this.#state === "ended") return;
    const { rows, origin } = job;
    this.suspects.unmark(rows[0]!);
    const isOnly = rows.length === 1 && this.#isOnlyMessage();
    for (let index = 0; index < rows.length; index++) {
      const row = rows[index]!;
      const result = results[index] ?? NO_RESULT;
      const outcome = this.#judge.outcomeOf(row, result, job, isOnly);
      this.#report(row, result, outcome, isProbe);
      origin.supply.noteEnded?.(row);
      origin.settler.add(row, outcome);
      if (outcome.kind === "retry" && (result as Refusal).isForLane)
        this.onAskedToWait?.(outcome.delay);
    }
    this.#inFlight.delete(job);
    this.#gate.count(-1);
    // While its mark stands, the crash of another request would count against it.
    if (job.isAlone) void this.suspects.save().then(() => this.#waiting.leaveGate(job));
    this.pump();
  }

  #isOnlyMessage(): boolean {
    if (this.#inFlight.size + this.#waiting.size + this.#claims.size > 1) return false;
    // A lane that is coming to rest has let go of the rows that would tell.
    return this.#state === "running" && !this.#supplies.all.some(({ supply }) => supply.hasWaiting);
  }

  #report(row: Row, result: Result, outcome: Outcome, isProbe: boolean): void {
    const { breaker } = this;
    const { untilIdle } = this.#shared;
    const isDelivered = result.kind === "delivered";
    if (isDelivered) this.delivered++;
    if (untilIdle && isDelivered) untilIdle.tally.delivered++;
    else if (untilIdle && result.kind !== "busy" && result.kind !== "postponed")
      untilIdle.tally.failed++;
    if (outcome.kind === "retry" && outcome.attempts > row.attempts)
      this.#fates.deliveryFailed(row, outcome.attempts, outcome.error);
    if (!breaker.isSlowed) this.stalledBy = undefined;
    if (!breaker.isOutage) return this.#trouble.clear();
    if (isDelivered || !breaker.isSlowed) return;
    this.#trouble.report(result.error, row);
    if (untilIdle && (isProbe || breaker.isDown)) this.stalledBy = result.error;
  }
}
