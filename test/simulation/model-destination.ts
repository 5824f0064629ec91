import type { Result } from "../../src/ports/broker.js";
import type { Message } from "./message.js";
import type { Call } from "./referee.js";
import type { StepOf } from "./stories.js";
import type { World } from "./world.js";

const RESTART_MS = 600;
// The HTTP courier keeps its slot this long after "busy".
const BUSY_REST_MS = 100;

export type Answer = Result["kind"] | "throws";

/** Answers as each message's script says. All routes are in one process, which a message can kill. */
export class ModelDestination {
  readonly #world: World;
  readonly #outages = new Map<string, { answer: StepOf<"outage">["answer"]; until: number }>();
  /** The requests that a crash would take with it, and how to end each. */
  readonly #open = new Map<Call, (answers: Answer[]) => void>();
  #restartsAt = 0;

  constructor(world: World) {
    this.#world = world;
  }

  beginOutage(lane: string, answer: StepOf<"outage">["answer"], until: number) {
    this.#outages.set(lane, { answer, until });
  }

  take(call: Call, reply: (answers: Answer[]) => void) {
    const { clock, lanes } = this.#world;
    const messages = call.tries.map(({ message }) => message);
    const isRoute = lanes.get(call.lane)!.kind !== "broker";
    const luck = 0.5 + clock.random();
    const outage = this.#outageOf(call.lane, isRoute);
    if (outage) return void clock.after(4 * luck, () => reply(messages.map(() => outage)));

    const answers = messages.map(({ script, isHandled }) =>
      !isHandled && script.times-- > 0 ? script.answer : "delivered",
    );
    const rest = isRoute && answers[0] === "busy" ? BUSY_REST_MS : 0;
    if (isRoute) this.#open.set(call, reply);
    clock.after(messages[0]!.script.takes * luck + rest, () => {
      if (isRoute && !this.#open.has(call)) return;
      if (answers[0] === "kills the receiver") return this.#crash(call);
      this.#open.delete(call);
      if (answers[0] === "kills the relay") return this.#world.killRelay(call);
      messages.forEach((message, index) => (message.isHandled ||= answers[index] === "delivered"));
      reply(answers as Answer[]);
    });
  }

  #outageOf(lane: Message["lane"], isRoute: boolean): Answer | undefined {
    const { now } = this.#world.clock;
    if (isRoute && now < this.#restartsAt) return "outage";
    const { answer, until = 0 } = this.#outages.get(lane) ?? {};
    if (now >= until) return undefined;
    // Only a broker's call rejects, and only a route's connection breaks.
    return answer === (isRoute ? "throws" : "broken") ? "outage" : answer;
  }

  #crash(cause: Call) {
    const { clock, referee, progress } = this.#world;
    this.#restartsAt = clock.now + RESTART_MS;
    referee.crashed(cause, [...this.#open.keys()]);
    progress.receiverIsDown(this.#restartsAt);
    for (const reply of this.#open.values()) clock.after(clock.random(), () => reply(["broken"]));
    this.#open.clear();
  }
}
