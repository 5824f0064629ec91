// Judges how long a message waits for its next try. It uses no code of the relay's.
import type { Message } from "./message.js";
import type { Call } from "./referee.js";
import type { World } from "./world.js";

/** The longest gap between two probes of a receiver that is down. */
const DOWN_GAP_MS = 5000;
/** A lease, a broker's hold and a store's back-off, which a fault may leave to run out. */
const TAKE_OVER_MS = 5000;
/** To notice a message, for one request in flight to end, and for one gap between probes. */
const BASE_MS = 3000;
/** The store's and the broker's calls for one message. */
const BOOKKEEPING_MS = 30;
const LONGEST_REQUEST_MS = 1150;
// While nothing succeeds, the gaps between starts of untried messages and between those of retries.
const UNTRIED_GAP_MS = 100;
const RETRY_GAP_MS = 1000;

interface Wait {
  readonly since: number;
  /** With one turn for each other message. */
  allowance: number;
  /** For a retry: with no gap between retries for any older message, and one for each try of a newer. */
  asNewest: number;
}

/**
 * Once faults have stopped, a ready message starts within `BASE_MS` and one *turn* of each other
 * message. So how often others fail, and which `Retry-After` they get, adds nothing to the bound.
 * Nor does a message wait out the breaker's gaps for older messages, however many of them fail.
 */
export class Progress {
  readonly #world: World;
  readonly #waits = new Map<Message, Wait>();
  readonly #calmAt = new Map<string, number>();
  readonly #lastCall = new Map<Message, Call>();
  /** How many of its tries in a row the destination has not handled. */
  readonly #refusals = new Map<Message, number>();
  /** The lanes in which nothing has succeeded since an unclear answer. */
  readonly #failing = new Set<string>();

  constructor(world: World) {
    this.#world = world;
  }

  /** A relay, the store or an operator may hold up the lane, or every lane, until then. */
  faultLasts(until: number, lane?: string) {
    this.#excuse(until + TAKE_OVER_MS, lane);
  }

  receiverIsDown(until: number, lane?: string) {
    this.#excuse(until + DOWN_GAP_MS, lane);
  }

  started(call: Call) {
    for (const { message } of call.tries) this.#waits.delete(message);
  }

  /** The message has had its turn, which those that waited all the while may have waited for. */
  answered(call: Call) {
    for (const { message, answer } of call.tries) {
      if (answer === "unclear" || answer === "broken") this.#failing.add(call.lane);
      const last = this.#lastCall.get(message);
      this.#lastCall.set(message, call);
      if (answer === "failed") this.#refusals.delete(message);
      else if (answer !== "outage")
        this.#refusals.set(message, (this.#refusals.get(message) ?? 0) + 1);
      for (const [waiting, wait] of this.#waits) {
        const turn = this.#turnOf(message, waiting);
        const gap = this.#gapOf(message, last?.token !== call.token, waiting);
        const isRepeat = last !== undefined && last.startedAt > wait.since;
        if (!isRepeat) wait.allowance += turn + gap;
        if (message.sentAt >= waiting.sentAt) wait.asNewest += turn + gap;
        else if (!isRepeat) wait.asNewest += turn;
      }
      // Only now, since the probe that succeeds has had its gap too.
      if (answer === "delivered" || answer === "failed") this.#failing.delete(call.lane);
    }
  }

  adopted({ lane }: Message) {
    for (const [waiting, wait] of this.#waits)
      if (waiting.lane === lane) wait.allowance += BOOKKEEPING_MS;
  }

  check() {
    const { clock, lanes, referee } = this.#world;
    const [{ now }, { atWork }] = [clock, referee];
    const calm = [...lanes.keys()].filter((lane) => now >= (this.#calmAt.get(lane) ?? 0));
    const waiting = calm.flatMap((lane) => this.#world.waitingIn(lane));
    const ready = new Set(waiting.filter((each) => each.dueAt <= now && !atWork.has(each)));
    for (const message of this.#waits.keys()) if (!ready.has(message)) this.#waits.delete(message);
    for (const message of ready) {
      const wait = this.#waits.get(message) ?? this.#beginWait(message);
      const [since, allowance] = [wait.since, Math.min(wait.allowance, wait.asNewest)];
      if (now - since <= allowance) continue;
      const what = `${message.name} has waited since ${Math.round(since)} ms`;
      referee.require(false, "progress", `${what}, for over ${Math.round(allowance)} ms`);
    }
  }

  #beginWait(message: Message) {
    const { clock, lanes } = this.#world;
    const isRetry = this.#lastCall.has(message) && lanes.get(message.lane)!.kind !== "source";
    const rest = RETRY_GAP_MS * 2 ** ((this.#refusals.get(message) ?? 0) - 1);
    const asNewest = isRetry ? BASE_MS + rest : Infinity;
    const wait = { since: clock.now, allowance: BASE_MS, asNewest };
    this.#waits.set(message, wait);
    return wait;
  }

  /** How long one try of `other` may hold up `waiting`. */
  #turnOf(other: Message, waiting: Message) {
    const { lanes, referee } = this.#world;
    const { concurrency, ratePerSecond } = lanes.get(waiting.lane)!;
    // It waits for the requests of all lanes to end, and then they wait for it.
    const alone = referee.mayGoAlone(other) ? 2 * LONGEST_REQUEST_MS : 0;
    if (other.lane !== waiting.lane) return alone;
    // Retries and first tries take turns, so a retry may come before each.
    const slot = (1.5 * other.script.takes) / concurrency + 1000 / ratePerSecond;
    return alone + 2 * slot + BOOKKEEPING_MS;
  }

  /** What the breaker may add to that turn. */
  #gapOf(other: Message, isFirstTry: boolean, waiting: Message) {
    if (other.lane !== waiting.lane || !this.#failing.has(other.lane)) return 0;
    // Its probes are a second apart, and of those that go to retries, one in four is the next in line.
    if (this.#world.lanes.get(waiting.lane)!.kind === "source")
      return (this.#lastCall.has(waiting) ? 4 : 2) * RETRY_GAP_MS;
    if (this.#lastCall.has(waiting)) return RETRY_GAP_MS;
    return isFirstTry && other.sentAt >= waiting.sentAt ? 2 * UNTRIED_GAP_MS : 0;
  }

  #excuse(until: number, lane: string | undefined) {
    for (const name of lane ? [lane] : this.#world.lanes.keys())
      this.#calmAt.set(name, Math.max(until, this.#calmAt.get(name) ?? 0));
  }
}
