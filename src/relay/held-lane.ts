import type { LanePlan } from "../ports/broker.js";
import type { RelayConnection } from "../ports/relay-connection.js";
import { LaneRunner, type Tally } from "./lane-runner.js";
import type { Tenure } from "./lease-keeper.js";
import { QueueReader, type QueueTiming } from "./queue-reader.js";
import type { RelaySetup } from "./relay-setup.js";
import { sparingReplays } from "./replay-guard.js";
import { Alarm } from "./timing.js";

// A lane whose requests take longer costs its relay little, and would stall for as long to move.
const LANDING_MS = 500;

export interface HeldLaneParts {
  readonly setup: RelaySetup;
  readonly plan: LanePlan;
  readonly tenure: Tenure;
  readonly connection: RelayConnection;
  readonly timing: QueueTiming;
  readonly tally: Tally;
  readonly isPaused: () => boolean;
  /** Called when the lane has stored its last outcome, with nothing in flight. */
  readonly onQuiet: () => void;
}

/**
 * A lane for as long as one lease lasts. During a pause it keeps the lease and nothing else, so
 * queued messages go back and rows are read anew afterwards.
 */
export class HeldLane {
  readonly parts: HeldLaneParts;
  readonly #alarm = new Alarm(() => this.followPause());
  #runner: LaneRunner | undefined;
  #reader: QueueReader | undefined;
  #landing: Promise<boolean> | undefined;
  #isLeaving = false;
  #isOver = false;
  /** When the rate allows the next runner its first start. */
  #restedAt = 0;

  constructor(parts: HeldLaneParts) {
    this.parts = parts;
    this.followPause();
  }

  /** Undefined once a pause has brought the lane to rest. */
  get runner(): LaneRunner | undefined {
    return this.#runner;
  }

  get reader(): QueueReader | undefined {
    return this.#reader;
  }

  /** Milliseconds that the next owner must wait, for the rate to hold across the two. */
  get owedWait(): number {
    return this.#runner?.owedWait ?? Math.max(0, this.#restedAt - performance.now());
  }

  wake(): void {
    this.#reader?.noteStored();
    this.#runner?.wake();
  }

  /** Starts or winds down, as the pause asks. */
  followPause(): void {
    if (this.#isOver || this.#isLeaving || this.#landing) return;
    if (this.parts.isPaused()) {
      if (this.#runner) void this.#land().then(() => this.followPause());
    } else if (!this.#runner) {
      if (this.owedWait > 0) this.#alarm.setIn(this.owedWait);
      else this.#run();
    }
  }

  /** Comes to rest with nothing cut off and nothing sent twice, or carries on and gives false. */
  async tryToLeave(): Promise<boolean> {
    this.#isLeaving = true;
    if (await this.#land()) return true;
    this.#isLeaving = false;
    this.followPause();
    return false;
  }

  /** Starts nothing more, and gives requests in flight `grace`. */
  async stop(grace: number): Promise<void> {
    this.#isOver = true;
    this.#alarm.clear();
    await Promise.all([this.#reader?.stop(), this.#runner?.land(grace)]);
  }

  /** Ends at once, and writes nothing more. */
  abandon(): void {
    this.#isOver = true;
    this.#alarm.clear();
    this.#runner?.abandon();
    void this.#reader?.close();
  }

  #land(): Promise<boolean> {
    return (this.#landing ??= this.#tryToLand().finally(() => (this.#landing = undefined)));
  }

  async #tryToLand(): Promise<boolean> {
    const [runner, reader] = [this.#runner, this.#reader];
    if (!runner) return true;
    if (!(await runner.tryToLand(LANDING_MS))) return false;
    await Promise.all([reader?.stop(), runner.store()]);
    await reader?.close();
    this.#restedAt = performance.now() + runner.owedWait;
    runner.abandon();
    this.#runner = this.#reader = undefined;
    return true;
  }

  #run(): void {
    const { setup, plan, tenure, timing, tally, isPaused, onQuiet } = this.parts;
    const { binding, logger } = setup;
    const { queue } = plan;
    const connection = sparingReplays(this.parts.connection, plan.store.operations);
    const onRows = (): void => runner.wake();
    this.#reader = queue && new QueueReader({ ...timing, plan, queue, connection, logger, onRows });
    const runner: LaneRunner = new LaneRunner({
      plan,
      tenure: {
        ...tenure,
        // A runner starts nothing past this time, which holds it while slow requests finish.
        get endsAt() {
          return isPaused() ? -Infinity : tenure.endsAt;
        },
      },
      connection: this.#reader ?? connection,
      courier: setup.courierFor(plan, tenure),
      limits: binding.limits,
      logger,
      tally,
      onQuiet,
    });
    this.#runner = runner;
    runner.wake();
  }
}
