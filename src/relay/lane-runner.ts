import { whyUnsendable } from "../message/checks.js";
import type { Limits } from "../message/message.js";
import type { LanePlan, Refusal, Result } from "../ports/broker.js";
import type { Row } from "../ports/lane.js";
import type { Logger } from "../ports/logger.js";
import type { Outcome, RelayConnection } from "../ports/relay-connection.js";
import { carry } from "../telemetry/carrying.js";
import { Fates } from "../telemetry/fates.js";
import { untraced } from "../telemetry/sdk.js";
import type { Courier } from "./courier.js";
import type { Tenure } from "./lease-keeper.js";
import { OutageDetector } from "./outage-detector.js";
import { Pacer } from "./pacer.js";
import { ReadAhead } from "./read-ahead.js";
import { postpone, probeDelay, spendAttempt } from "./retry-policy.js";
import { Settler } from "./settler.js";
import { Alarm, atMost } from "./timing.js";
import { Trouble } from "./trouble.js";

const VERDICT_WAIT_MS = 2000;
const NO_RESULT: Refusal = { kind: "outage", error: "The broker gave no result for the message." };

export interface Tally {
  delivered: number;
  failed: number;
}

export interface LaneParts {
  readonly plan: LanePlan;
  readonly tenure: Tenure;
  readonly connection: Pick<RelayConnection, "read" | "settle">;
  readonly courier: Courier;
  /** Given where it must outlive the runner. */
  readonly detector?: OutageDetector | undefined;
  readonly limits: Limits;
  readonly logger: Logger;
  readonly tally: Tally;
  /** Called when the lane has stored its last outcome, with nothing in flight. */
  readonly onQuiet: () => void;
}

interface Outage {
  probes: number;
  probeAt: number;
  isProbing: boolean;
  /** Whether the coming probe is the first test of an outage that may be a few bad messages. */
  isUntested: boolean;
}

/** Delivers one lane for as long as one lease lasts. */
export class LaneRunner {
  readonly #parts: LaneParts;
  readonly #fields: object;
  readonly #fates: Fates;
  readonly #rows: ReadAhead;
  readonly #settler: Settler;
  readonly #pacer: Pacer;
  readonly #trouble: Trouble;
  readonly #detector: OutageDetector;
  readonly #alarm = new Alarm(() => this.#pump());
  readonly #wake = (): void => {
    this.#rows.wake();
    // A full read-ahead reads nothing, so nothing else would restart a lane whose renewal was late.
    this.#pump();
  };
  /** Dead letters that are not stored yet. A stale owner's never will be. */
  readonly #dying = new Map<string, { row: Row; error: string }>();
  #inFlight = 0;
  #outage: Outage | undefined;
  /** A failure that is not stored yet, since the next result may show that it was an outage. */
  #undecided: { row: Row; refusal: Refusal; decideAt: number } | undefined;
  /** What that failure counts as if no result comes to tell. */
  #defaultVerdict: "outage" | "own-fault" = "own-fault";
  readonly #onLanded: (() => void)[] = [];
  readonly #onStored: (() => void)[] = [];
  #state: "running" | "holding" | "stopping" | "ended" = "running";

  constructor(parts: LaneParts) {
    const { plan, tenure, connection, logger } = parts;
    const { lane } = plan;
    const token = plan.leaseStore === plan.store ? tenure.lease.token : undefined;
    this.#parts = parts;
    this.#fields = { service: lane.service, lane: lane.name };
    this.#fates = new Fates(logger, lane);
    this.#detector = parts.detector ?? new OutageDetector();
    this.#pacer = new Pacer(plan.flow.ratePerSecond, performance.now());
    this.#trouble = new Trouble(logger, this.#fields, "Delivery");
    this.#rows = new ReadAhead({
      read: (request) => connection.read(lane, request),
      payloadBytes: parts.limits.payloadBytes,
      trouble: new Trouble(logger, this.#fields, "Reading the lane"),
      onRead: () => this.#pump(),
    });
    this.#settler = new Settler({
      settle: (outcomes) => connection.settle(lane, outcomes, token),
      trouble: new Trouble(logger, this.#fields, "Storing outcomes"),
      onSettled: (outcomes) => this.#release(outcomes),
      onLeaseLost: () => tenure.forfeit(),
    });
  }

  /** Whether the destination is away, so that the lane only probes it. */
  get isInOutage(): boolean {
    return this.#outage !== undefined;
  }

  /** Whether the lane is only waiting for its destination to come back. */
  get isStalled(): boolean {
    return this.#outage !== undefined && !this.#outage.isUntested && this.#inFlight === 0;
  }

  /** Milliseconds until an outage's next probe. */
  get nextProbeIn(): number {
    return Math.max(0, (this.#outage?.probeAt ?? 0) - performance.now());
  }

  /** Milliseconds that the next owner must wait, for the rate to hold across the two. */
  get owedWait(): number {
    return this.#pacer.wait(performance.now());
  }

  wake(): void {
    // Whoever wakes the lane may be a request, whose trace must not become the lane's.
    untraced(this.#wake);
  }

  /** Starts nothing more, gives requests in flight `grace`, and cuts off the rest. */
  async land(grace: number): Promise<void> {
    if (this.#state === "stopping" || this.#state === "ended") return;
    this.#state = "stopping";
    // The rows that would have told an outage from a message's own fault go to the next owner.
    if (this.#rows.size > 0) this.#defaultVerdict = "outage";
    this.#rows.stop();
    if (this.#inFlight > 0) await this.#awaitLanding(grace);
    this.#decide(this.#defaultVerdict);
    this.#inFlight = 0;
    this.#state = "ended";
    this.#parts.courier.close();
  }

  /** Lands if what is in flight ends within `ms`. Otherwise it carries on, and gives false. */
  async tryToLand(ms: number): Promise<boolean> {
    if (this.#state !== "running") return false;
    this.#state = "holding";
    if (this.#inFlight > 0) await this.#awaitLanding(ms);
    if (this.#state !== "holding") return false;
    if (this.#inFlight === 0) return this.land(0).then(() => true);
    this.#state = "running";
    this.#pump();
    return false;
  }

  /** Resolves once every outcome so far is stored, or the lane is abandoned. */
  async store(): Promise<void> {
    if (this.#settler.isEmpty || this.#settler.isStopped) return;
    this.#settler.flush();
    await new Promise<void>((resolve) => this.#onStored.push(resolve));
  }

  /** Ends at once, and writes nothing more. */
  abandon(): void {
    this.#state = "ended";
    this.#undecided = undefined;
    this.#rows.stop();
    this.#settler.stop();
    this.#alarm.clear();
    this.#parts.courier.close();
    callAll(this.#onLanded);
    callAll(this.#onStored);
  }

  #awaitLanding(ms: number): Promise<void> {
    return atMost(ms, new Promise<void>((resolve) => this.#onLanded.push(resolve)));
  }

  #pump(): void {
    if (this.#state === "running") while (this.#mayStart()) this.#start();

    if (this.#undecided) {
      const wait = this.#undecided.decideAt - performance.now();
      if (wait <= 0 || (this.#inFlight === 0 && this.#rows.isDry))
        this.#decide(this.#defaultVerdict);
      else this.#alarm.setIn(wait);
    }
    // A queue gives no more until some of what it gave is settled.
    const isStarved = this.#parts.plan.queue !== undefined && this.#rows.size === 0;
    if (isStarved || this.#rows.needsOutcomes(this.#settler.size)) this.#settler.flush();
    else if (this.#rows.size === 0) this.#settler.flushIfRested();
    if (this.#inFlight === 0) callAll(this.#onLanded);
    if (this.#settler.isEmpty) callAll(this.#onStored);
  }

  #mayStart(): boolean {
    const { plan, tenure } = this.#parts;
    if (this.#rows.size === 0 || this.#inFlight >= plan.flow.concurrency) return false;
    if (this.#settler.isFull || this.#outage?.isProbing) return false;
    const now = performance.now();
    // Checked for every start: a process that was frozen wakes here before any timer has run.
    if (now >= tenure.endsAt) return false;
    const wait = Math.max(this.#pacer.wait(now), (this.#outage?.probeAt ?? now) - now);
    if (wait > 0) this.#alarm.setIn(wait);
    return wait <= 0;
  }

  #start(): void {
    const rows = this.#nextRows().filter((row) => {
      const error = whyUnsendable(row, this.#parts.limits);
      if (error === undefined) return true;
      this.#parts.tally.failed++;
      this.#charge(row, { kind: "rejected", error });
      return false;
    });
    if (rows.length === 0) return;

    const start = this.#detector.nextStart();
    const outage = this.#outage;
    if (outage) outage.isProbing = true;
    this.#inFlight++;
    this.#pacer.spend(performance.now(), rows.length);
    void carry(this.#parts.plan, this.#parts.courier, rows).then((results) => {
      if (this.#state === "ended") return;
      this.#inFlight--;
      const isProbe = outage !== undefined && outage === this.#outage;
      rows.forEach((row, index) => this.#judge(row, results[index] ?? NO_RESULT, start, isProbe));
      this.#pump();
    });
  }

  #nextRows(): Row[] {
    if (!this.#outage) return this.#rows.take(this.#parts.courier.batchSize);
    if (!this.#detector.isInDoubt) return this.#rows.take(1);
    // A run of bad messages looks like an outage. A probe from far behind it tells them apart.
    return this.#rows.takeNewest((row) => !this.#detector.hasFailed(row.position));
  }

  #judge(row: Row, result: Result, start: number, isProbe: boolean): void {
    this.#parts.tally[result.kind === "delivered" ? "delivered" : "failed"]++;
    if (result.kind === "busy" && !isProbe) return this.#postpone(row, result);
    if (result.kind === "outage" || result.kind === "busy")
      return this.#excuse(row, result, isProbe);
    if (result.kind === "suspect") {
      const verdict = this.#detector.suspect(row.position, start);
      if (verdict === "outage" || this.#outage) return this.#excuse(row, result, isProbe);
      if (verdict === "past") return this.#postpone(row, result);
      if (verdict === "own-fault") return this.#charge(row, result);
      this.#decide("own-fault");
      this.#undecided = { row, refusal: result, decideAt: performance.now() + VERDICT_WAIT_MS };
      return;
    }

    if (this.#detector.answered(row.position, start)) {
      this.#decide("own-fault");
      if (this.#outage) this.#rows.stopSkipping();
      this.#outage = undefined;
      this.#trouble.clear();
    }
    if (result.kind === "delivered")
      this.#settler.add({ kind: "delivered", position: row.position });
    else this.#charge(row, result);
  }

  #decide(verdict: "outage" | "own-fault"): void {
    if (!this.#undecided) return;
    const { row, refusal } = this.#undecided;
    this.#undecided = undefined;
    // A detector that is shared may have seen the outage in another batch.
    if (verdict === "own-fault" && !this.#detector.isOutage) this.#charge(row, refusal);
    else this.#postpone(row, refusal);
  }

  #charge(row: Row, refusal: Refusal): void {
    const outcome = spendAttempt(row, refusal, this.#parts.plan.flow);
    if (outcome.kind === "dead") this.#dying.set(row.position, { row, error: refusal.error });
    else this.#fates.deliveryFailed(row, row.attempts + 1, refusal.error);
    this.#settler.add(outcome);
  }

  #postpone(row: Row, refusal: Refusal): void {
    this.#settler.add(postpone(row, refusal, this.#parts.plan.flow));
  }

  #excuse(row: Row, refusal: Refusal, isProbe: boolean): void {
    const { flow } = this.#parts.plan;
    this.#decide("outage");
    this.#postpone(row, refusal);
    this.#trouble.report(refusal.error, row);
    if (this.#outage && !isProbe) return;
    // A long run of bad messages can fill the buffer, so the next probe comes from further on.
    if (isProbe && refusal.kind === "suspect") this.#rows.skipAhead();
    const probes = (this.#outage?.probes ?? 0) + 1;
    const probeAt = performance.now() + probeDelay(probes, refusal, flow);
    const isUntested = probes === 1 && refusal.kind === "suspect" && !refusal.retryAfter;
    this.#outage = { probes, probeAt, isProbing: false, isUntested };
  }

  #release(outcomes: readonly Outcome[]): void {
    let mayBeMore = false;
    for (const { position, kind } of outcomes) {
      if (this.#rows.release(position, kind === "delivered") || kind === "retry") mayBeMore = true;
      if (kind !== "dead") continue;
      const { row, error } = this.#dying.get(position)!;
      this.#fates.died(row, row.attempts + 1, error);
      this.#dying.delete(position);
    }
    if (mayBeMore) this.#rows.wake();
    this.#pump();
    if (this.#inFlight === 0 && this.#settler.isEmpty) this.#parts.onQuiet();
  }
}

function callAll(waiting: (() => void)[]): void {
  while (waiting.length > 0) waiting.pop()!();
}
