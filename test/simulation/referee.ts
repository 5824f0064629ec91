// Judges what the store and the destination see. It uses no code of the relay's.
import type { Lease, Row } from "../../src/ports/lane.js";
import type { Outcome } from "../../src/ports/relay-connection.js";
import type { Message, ModelStore } from "./model-store.js";
import type { Host, Scheduler } from "./scheduler.js";
import type { LaneSettings } from "./stories.js";

export interface Call {
  readonly relay: Host;
  readonly lane: string;
  readonly token: string;
  readonly startedAt: number;
  readonly tries: readonly Try[];
  isAwaited: boolean;
}

/** One message's part in a call. */
interface Try {
  readonly message: Message;
  readonly attempts: number;
  readonly relay: Host;
  readonly token: string;
  answer?: string;
  /** Whether the relay has heard the answer. */
  isHeard?: boolean;
  maySpend?: boolean;
}

export class Referee {
  readonly clock: Scheduler;
  readonly store: ModelStore;
  readonly lanes: ReadonlyMap<string, LaneSettings>;
  /** The first promise that was broken. */
  verdict: string | undefined;
  /** Relays that crashed, froze, ran out of grace or had trouble with the store, and so may lose a lease or an outcome. */
  readonly disturbed = new Set<Host>();
  /** By lane: when its latest pause began. */
  readonly pausedAt = new Map<string, number>();
  readonly #atWork = new Set<Call>();
  readonly #starts = new Map<string, number[]>();
  readonly #tries = new Map<Message, Try[]>();
  /** By lease: the messages that a gateway has refused at their first try, since the last real answer. */
  readonly #runs = new Map<string, { since: number; refused: number }>();

  constructor(clock: Scheduler, store: ModelStore, lanes: ReadonlyMap<string, LaneSettings>) {
    this.clock = clock;
    this.store = store;
    this.lanes = lanes;
  }

  require(isKept: unknown, promise: string, what: string) {
    if (isKept || this.verdict) return;
    this.verdict = `${promise}: ${what}`;
    this.clock.note(`BROKEN ${this.verdict}`);
  }

  started(relay: Host, rows: readonly Row[], { lane: { name: lane }, token }: Lease): Call {
    const { now } = this.clock;
    const { concurrency, ratePerSecond } = this.lanes.get(lane)!;
    const tries = rows.map(({ position, attempts }) => {
      return { message: this.store.messages[Number(position)]!, attempts, relay, token };
    });
    this.clock.note(`${relay.name} starts ${rows.map(({ id }) => id).join(" ")}`);
    this.require(this.store.leaseOf(lane)?.token === token, "stale owner", `started in ${lane}`);
    const pausedFor = this.store.leaseOf(`paused ${lane}`) ? now - this.pausedAt.get(lane)! : 0;
    this.require(pausedFor < 1100 || this.disturbed.has(relay), "pause", `started in ${lane}`);

    const others = [...this.#atWork].filter(
      (call) => call.lane === lane && call.isAwaited && call.relay.frozenUntil + 1 < now,
    );
    this.require(others.length < concurrency, "concurrency", `over ${concurrency} in ${lane}`);
    const busy = others.flatMap((call) => call.tries.map(({ message }) => message));
    for (const next of tries) {
      this.#checkStart(next, busy);
      busy.push(next.message);
      this.#tries.set(next.message, [...this.#triesOf(next.message), next]);
    }

    const starts = (this.#starts.get(lane) ?? []).filter((at) => at > now - 1000 + 1e-6);
    this.#starts.set(lane, [...starts, now]);
    this.require(starts.length < ratePerSecond, "rate", `over ${ratePerSecond} in ${lane}`);

    const call = { relay, lane, token, startedAt: now, tries, isAwaited: true };
    this.#atWork.add(call);
    return call;
  }

  /** The destination has finished with the call. */
  answered(call: Call, answers: readonly string[]) {
    this.#atWork.delete(call);
    call.tries.forEach((each, index) => {
      each.answer = answers[index]!;
      this.clock.note(`  ${each.message.name}: ${each.answer}`);
    });
  }

  /** The answer has reached the relay. */
  heard(call: Call) {
    const lease = call.lane + call.token;
    const run = this.#runs.get(lease) ?? { since: -1, refused: 0 };
    this.#runs.set(lease, run);
    for (const each of call.tries) {
      each.isHeard = true;
      if (each.answer === "unclear") {
        const isFirst = this.#triesOf(each.message).find((t) => t.token === call.token) === each;
        if (isFirst && call.startedAt > run.since) run.refused++;
        each.maySpend = run.refused < 2;
      } else if (["delivered", "failed", "rejected"].includes(each.answer!)) {
        each.maySpend = true;
        Object.assign(run, { since: this.clock.now, refused: 0 });
      }
    }
  }

  /** The relay awaits these calls no longer. */
  cutOff(relay: Host, lane?: string) {
    for (const call of this.#atWork) {
      if (call.relay !== relay || (lane ?? call.lane) !== call.lane) continue;
      call.isAwaited = false;
      this.disturbed.add(relay);
    }
  }

  /** The store is about to apply the outcome. */
  settling(relay: Host, outcome: Outcome) {
    const message = this.store.messages[Number(outcome.position)]!;
    const { name, lane } = message;
    const spent = outcome.kind === "delivered" ? "" : `, attempts: ${outcome.attempts}`;
    this.clock.note(`${relay.name} settles ${name} as ${outcome.kind}${spent}`);
    this.require(this.store.lastOwner(lane) === relay, "stale owner", `settled ${name}`);
    const last = this.#triesOf(message).at(-1);
    if (outcome.kind === "delivered" || !last)
      return this.require(last?.answer === "delivered", "loss", `${name} was not delivered`);

    const rise = outcome.attempts - last.attempts;
    const isOwnFault = last.answer === "failed" || last.answer === "rejected";
    this.require(rise <= (last.maySpend ? 1 : 0), "outage", `${name} spent an attempt`);
    this.require(rise >= (isOwnFault ? 1 : 0), "attempts", `${name} failed for free`);
    const isOver = last.answer === "rejected" || outcome.attempts >= this.lanes.get(lane)!.attempts;
    this.require(isOver === (outcome.kind === "dead"), "attempts", `${name} is ${outcome.kind}`);
  }

  #checkStart({ message, attempts, token }: Try, busy: readonly Message[]) {
    const { name, key, state, dueAt } = message;
    const isReady = state === "pending" && dueAt <= this.clock.now && attempts === message.attempts;
    this.require(isReady, "stale row", `${name} is not as the store has it, or not due`);
    const ahead =
      message.earlier.find((other) => other.state !== "gone") ??
      busy.find((other) => other === message || (key !== undefined && other.key === key));
    this.require(!ahead, "order", `${name} did not wait for ${ahead?.name}`);

    const last = this.#triesOf(message).at(-1);
    if (!last || (last.isHeard && last.answer !== "delivered")) return;
    const isExcused = last.token !== token && this.disturbed.has(last.relay);
    this.require(isExcused, "repeat", `${name} went out again, though nothing went wrong`);
  }

  #triesOf(message: Message) {
    return this.#tries.get(message) ?? [];
  }
}
