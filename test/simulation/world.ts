import { type Message, ModelStore } from "./model-store.js";
import { Referee } from "./referee.js";
import { Host, Scheduler } from "./scheduler.js";
import { LEASE_MS, SimulatedRelay } from "./simulated-relay.js";
import type { LaneSettings, Step, StepOf, Story } from "./stories.js";

const MOST_RELAYS = 4;
const RECOVERY_MS = 120_000;
const LOOK_MS = 100;

/** Plays a story, lets the relays recover, and stops them. */
export async function simulate(story: Story) {
  const world = new World(story);
  await world.clock.inControl(() => world.play());
  return { verdict: world.referee.verdict, history: world.clock.history };
}

/** Everything around the relays: producers, the destination, an operator and bad luck. */
export class World {
  readonly story: Story;
  readonly clock: Scheduler;
  readonly store: ModelStore;
  readonly referee: Referee;
  readonly lanes: ReadonlyMap<string, LaneSettings>;
  readonly #relays: SimulatedRelay[] = [];
  readonly #running: SimulatedRelay[] = [];
  readonly #outages = new Map<string, { answer: StepOf<"outage">["answer"]; until: number }>();
  #hintsLostUntil = 0;

  constructor(story: Story) {
    this.story = story;
    this.clock = new Scheduler(story.seed);
    this.lanes = new Map(story.lanes.map((settings, index) => [`lane-${index}`, settings]));
    this.store = new ModelStore(this.clock, story);
    this.referee = new Referee(this.clock, this.store, this.lanes);
  }

  async play() {
    this.#join();
    for (const [pause, step] of this.story.steps) {
      await this.#runUntil(() => false, pause);
      if (!this.referee.verdict) this.#take(step);
    }
    if (this.#running.length === 0) this.#join();
    await this.#recover();
    await this.#stopAll();
  }

  hint(lane?: string) {
    if (this.clock.now < this.#hintsLostUntil) return;
    const key = lane && `outbox/shop/${lane}`;
    for (const relay of this.#relays)
      if (relay.onHint) this.clock.after(3 * this.clock.random(), () => relay.onHint?.(key), relay);
  }

  /** What the destination will say to one call, and when. */
  answer(messages: readonly Message[]) {
    const outage = this.#outages.get(messages[0]!.lane);
    const luck = 0.5 + this.clock.random();
    if (outage && this.clock.now < outage.until)
      return { takes: 4 * luck, answers: messages.map(() => outage.answer) };
    return {
      takes: messages[0]!.script.takes * luck,
      answers: messages.map(({ script }) => (script.times-- > 0 ? script.answer : "delivered")),
    };
  }

  #take(step: Step) {
    const { clock, referee } = this;
    const lane = "lane" in step ? `lane-${step.lane % this.lanes.size}` : "";
    const relay = "relay" in step ? this.#running[step.relay % this.#running.length] : undefined;
    const until = clock.now + ("span" in step ? step.span : 0);
    if ("relay" in step && !relay) return;
    const details = Object.entries(step).filter(([name]) => !/^(does|lane|relay)$/.test(name));
    clock.note(`> ${step.does} ${relay?.name ?? lane} ${details.join("; ").replaceAll(",", " ")}`);
    if (relay && step.does !== "stop") referee.disturbed.add(relay);
    if (step.does === "stop" || step.does === "crash")
      this.#running.splice(this.#running.indexOf(relay!), 1);

    switch (step.does) {
      case "send":
        return this.#send(lane, step);
      case "poison":
        for (let made = 0; made < step.count; made++)
          this.#insert(lane, undefined, 0, { takes: 2, answer: "unclear", times: Infinity }).state =
            "pending";
        return;
      case "outage":
        return this.#outages.set(lane, { answer: step.answer, until });
      case "pause":
        return this.#pause(lane, step.span);
      case "replay":
      case "discard":
        for (const message of this.store.messages.filter(({ state }) => state === "dead")) {
          const state = step.does === "replay" ? "pending" : "gone";
          Object.assign(message, { state, attempts: 0, dueAt: clock.now });
        }
        return;
      case "join":
        return this.#join();
      case "stop":
        return relay!.stop();
      case "crash":
        relay!.hasCrashed = true;
        return referee.cutOff(relay!);
      case "freeze":
        return (relay!.frozenUntil = Math.max(relay!.frozenUntil, until));
      case "break store":
        return (relay!.storeFault = { ...step, until });
      case "lose hints":
        return (this.#hintsLostUntil = until);
    }
  }

  #pause(lane: string, span: number) {
    const pause = { service: "shop", name: `paused ${lane}`, kind: "command" } as const;
    if (this.store.acquire(new Host("the operator"), [pause], "paused", span).length > 0)
      this.referee.pausedAt.set(lane, this.clock.now);
  }

  #join() {
    if (this.#running.length === MOST_RELAYS) return;
    const relay = new SimulatedRelay(`relay-${this.#relays.length}`, this);
    this.#relays.push(relay);
    this.#running.push(relay);
  }

  #send(lane: string, step: StepOf<"send">) {
    const { count, keys, takes, answer } = step;
    const sent: Message[] = [];
    for (let index = 0; index < count; index++) {
      const key = keys[index % keys.length];
      const script = { takes, answer, times: index === step.victim % count ? step.times : 0 };
      sent.push(this.#insert(lane, key, key ? 0 : step.delay, script, sent));
    }
    this.clock.after(step.commitsAfter, () => {
      for (const message of sent) message.state = "pending";
      this.clock.note(`commit of ${sent.map(({ name }) => name).join(" ")}`);
      this.hint(lane);
    });
  }

  #insert(
    lane: string,
    key: string | undefined,
    delay: number,
    script: Message["script"],
    transaction: readonly Message[] = [],
  ) {
    const { messages } = this.store;
    const known = [...messages.filter(({ state }) => state !== "uncommitted"), ...transaction];
    const message: Message = {
      position: messages.length,
      name: `${lane}/${key ?? "m"}${messages.length}`,
      lane,
      key,
      earlier: key ? known.filter((other) => other.lane === lane && other.key === key) : [],
      script,
      state: "uncommitted",
      dueAt: this.clock.now + delay,
      attempts: 0,
      hasFailed: false,
    };
    messages.push(message);
    return message;
  }

  async #recover() {
    const { clock, referee } = this;
    // Messages that a gateway has refused take turns as probes, so each may hold up the others.
    const deadline = clock.now + RECOVERY_MS + 2000 * this.store.messages.length;
    let evenSince = clock.now;
    const isSpread = () => clock.now - evenSince >= LEASE_MS;
    while (!referee.verdict && clock.now < deadline && (this.#undelivered() || !isSpread())) {
      await this.#runUntil(() => false, LOOK_MS);
      if (!this.#isEven()) evenSince = clock.now;
    }
    referee.require(!this.#undelivered(), "progress", `${this.#undelivered()?.name} still waits`);
    referee.require(isSpread(), "sharing", "the lanes do not come to rest evenly");
  }

  async #stopAll() {
    const { referee } = this;
    if (referee.verdict) return;
    this.clock.note("> stop all");
    for (const relay of this.#running) relay.stop();
    const relays = this.#relays.filter(({ hasCrashed }) => !hasCrashed);
    const haveStopped = () => relays.every(({ hasStopped }) => hasStopped);
    referee.require(await this.#runUntil(haveStopped, RECOVERY_MS), "shutdown", "stop() hangs");
    // A reply that comes after the stop must not set a timer either.
    const hasTimer = () => relays.some(({ timers }) => timers.size > 0);
    referee.require(!(await this.#runUntil(hasTimer, RECOVERY_MS)), "shutdown", "a late timer");
  }

  // Messages that a gateway refuses for ever count as an outage, and may wait.
  #undelivered() {
    return (
      this.store.messages.find(({ state }) => state === "uncommitted") ??
      [...this.lanes.keys()]
        .flatMap((lane) => this.store.waitingIn(lane))
        .find(({ script }) => script.times < Infinity)
    );
  }

  #isEven() {
    const owners = [...this.lanes.keys()].map((lane) => this.store.leaseOf(lane)?.owner);
    const counts = this.#running.map((relay) => owners.filter((owner) => owner === relay).length);
    const owned = counts.reduce((sum, count) => sum + count);
    return owned === owners.length && Math.max(...counts) - Math.min(...counts) <= 1;
  }

  #runUntil(isDone: () => boolean, ms: number) {
    return this.clock.runUntil(() => this.referee.verdict !== undefined || isDone(), ms);
  }
}
