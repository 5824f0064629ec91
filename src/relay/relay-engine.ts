import type { LanePlan } from "../ports/broker.js";
import { type Lane, laneKey } from "../ports/lane.js";
import type { RelayConnection } from "../ports/relay-connection.js";
import type { Store } from "../ports/store.js";
import { FairShare } from "./fair-share.js";
import { HeldLane } from "./held-lane.js";
import type { Tally } from "./lane-runner.js";
import { LeaseKeeper, storedLength, type Tenure } from "./lease-keeper.js";
import { Pauses } from "./pauses.js";
import { pruneOnce } from "./pruner.js";
import type { QueueTiming } from "./queue-reader.js";
import type { RelaySetup } from "./relay-setup.js";
import { REPORT_MS, Reporter } from "./reporter.js";
import { atMost, Repeater } from "./timing.js";
import { Trouble } from "./trouble.js";

const TIDY_UP_MS = 1000;
const SHORTEST_HOLD_MS = 3000;

export interface EngineTiming {
  /** The length of a lease, in milliseconds. */
  readonly lease: number;
  /** How often to ask for a lane that another relay holds. */
  readonly standbyInterval: number;
  /** How long one receive from a queue waits for a message. */
  readonly queueWait: number;
  /** Whether to leave other relays their share of the lanes. */
  readonly isSharing?: boolean;
}

/** Runs every lane of a service that it can win. `relay()` and `drain()` decide for how long. */
export class RelayEngine {
  /** Called when a lane has stored its last outcome, with nothing in flight. */
  onQuiet: () => void = () => {};
  readonly #setup: RelaySetup;
  readonly #connections: ReadonlyMap<Store, RelayConnection>;
  readonly #held = new Map<string, HeldLane>();
  readonly #tallies = new Map<LanePlan, Tally>();
  readonly #pauses: Pauses[] = [];
  readonly #reporters = new Map<Store, Reporter>();
  readonly #reporting = new Repeater(() => this.#report());
  readonly #keepers: LeaseKeeper[] = [];
  /** When a lane last finished its work, which may have added to a queue. */
  #workedAt = 0;

  /** Rejects for a fault of the set-up, such as a missing key or table, before anything runs. */
  static async open(setup: RelaySetup): Promise<RelayEngine> {
    const { binding, credentials, logger, service } = setup;
    for (const { destination } of binding.lanes) {
      if (destination.kind === "route") await credentials.token(destination.service);
    }
    const stores = [setup.store, ...binding.lanes.flatMap((plan) => [plan.store, plan.leaseStore])];
    const connections = new Map<Store, RelayConnection>();
    try {
      for (const store of new Set(stores)) connections.set(store, await store.connect());
      await binding.register();
      for (const [lane, problem] of await binding.problems())
        logger.warn({ service, lane }, problem);
    } catch (error) {
      await closeAll(connections);
      throw error;
    }
    return new RelayEngine(setup, connections);
  }

  private constructor(setup: RelaySetup, connections: ReadonlyMap<Store, RelayConnection>) {
    this.#setup = setup;
    this.#connections = connections;
  }

  get tally(): Tally {
    const total = { delivered: 0, failed: 0 };
    for (const { delivered, failed } of this.#tallies.values()) {
      total.delivered += delivered;
      total.failed += failed;
    }
    return total;
  }

  /** The stores that hold the lanes' rows. */
  get stores(): Store[] {
    return [...new Set(this.#setup.binding.lanes.map((plan) => plan.store))];
  }

  /** Resolves after the first try for every lease. */
  async start(timing: EngineTiming): Promise<void> {
    for (const store of this.#connections.keys()) {
      const plans = this.#setup.binding.lanes.filter((plan) => plan.leaseStore === store);
      if (plans.length === 0) continue;
      this.#keepers.push(this.#keeperOf(store, plans, timing));
      if (store.operations) this.#reporters.set(store, new Reporter(store.operations));
    }
    if (this.#reporters.size > 0) this.#reporting.runWithin(REPORT_MS);
    await Promise.all(this.#keepers.map((keeper) => keeper.start()));
  }

  /** Passes a store's hints on: to their lane, or to `onAnyLane` where they name none. */
  async watch(store: Store, onAnyLane: () => void): Promise<void> {
    const { logger, service } = this.#setup;
    const onHint = (key?: string): void => {
      if (key !== undefined) return this.#held.get(key)?.wake();
      onAnyLane();
      for (const keeper of this.#keepers) keeper.nudge();
    };
    const trouble = new Trouble(logger, { service }, "Listening for new messages");
    await this.#connectionTo(store).watch(onHint, trouble);
  }

  /** Whether the store's hints are known to arrive from other processes. */
  isListeningTo(store: Store): boolean {
    return this.#connectionTo(store).isListening?.() ?? false;
  }

  /** Wakes a store's lanes that have a ready row, and gives those with work that can go on. */
  async poll(store: Store, scope: "held" | "all"): Promise<Lane[]> {
    const heldAs = (lane: Lane): HeldLane | undefined => this.#held.get(laneKey(lane));
    const own = this.#setup.binding.lanes
      .filter((plan) => plan.store === store)
      .map((plan) => plan.lane)
      .filter((lane) => scope === "all" || heldAs(lane));
    const lanes = own.filter((lane) => !this.#isPaused(lane));
    const ready = lanes.length ? await this.#connectionTo(store).ready(lanes) : [];
    for (const lane of ready) heldAs(lane)?.wake();
    const queued = lanes.filter(
      (lane) => heldAs(lane)?.reader?.isQuietSince(this.#workedAt) === false,
    );
    const landing = own.filter((lane) => this.#isPaused(lane) && heldAs(lane)?.runner);
    return [...ready, ...queued, ...landing].filter((lane) => !heldAs(lane)?.runner?.isStalled);
  }

  /** True if more may be left. */
  prune(): Promise<boolean> {
    return pruneOnce(this.#setup, this.#connections);
  }

  /** Gives requests in flight `grace`, stores their outcomes and frees the leases. */
  async stop(grace: number): Promise<void> {
    const held = [...this.#held.values()];
    const reported = this.#reporting.stop();
    for (const keeper of this.#keepers) keeper.stopAcquiring();
    await Promise.all(held.map((lane) => lane.stop(grace)));
    // Without the store, outcomes are lost and leases run out: that repeats messages, and no more.
    await atMost(TIDY_UP_MS, Promise.all([this.#handBack(held), reported]));
    for (const lane of held) lane.abandon();
    for (const keeper of this.#keepers) keeper.abandon();
    await closeAll(this.#connections);
  }

  async #handBack(held: readonly HeldLane[]): Promise<void> {
    await Promise.all(held.map(async ({ runner }) => runner?.store()));
    await Promise.all(held.map(async ({ reader }) => reader?.close()));
    const owed = (lane: Lane): number => this.#held.get(laneKey(lane))?.owedWait ?? 0;
    await Promise.allSettled(this.#keepers.map((keeper) => keeper.release(owed)));
  }

  #keeperOf(store: Store, plans: readonly LanePlan[], timing: EngineTiming): LeaseKeeper {
    const { lease: length, standbyInterval, queueWait, isSharing } = timing;
    const { logger, service } = this.#setup;
    const queueTiming = { hold: Math.max(length, SHORTEST_HOLD_MS), wait: queueWait };
    const connection = this.#connectionTo(store);
    const lanes = plans.map((plan) => plan.lane);
    // A seat has no plan.
    const byKey = new Map(plans.map((plan) => [laneKey(plan.lane), plan]));
    const handOver = (lane: Lane): Promise<boolean> => this.#handOver(lane, keeper);
    const pauses = new Pauses(connection, lanes, (lane, isPaused) => {
      const fields = { service, lane: lane.name };
      logger.info(
        fields,
        isPaused ? "An operator has paused the lane" : "An operator has resumed the lane",
      );
      this.#held.get(laneKey(lane))?.followPause();
    });
    this.#pauses.push(pauses);
    const keeper: LeaseKeeper = new LeaseKeeper({
      connection,
      lanes,
      length,
      stored: (lane) =>
        storedLength(length, byKey.get(laneKey(lane))?.flow.ratePerSecond ?? Infinity),
      share:
        isSharing && lanes.length > 1
          ? new FairShare({ connection: pauses, lanes, length, handOver })
          : undefined,
      pauses,
      standbyInterval,
      trouble: new Trouble(logger, { service }, "Leasing"),
      onWon: (tenure) => {
        const plan = byKey.get(laneKey(tenure.lease.lane));
        if (plan) this.#run(plan, tenure, queueTiming, pauses);
      },
      onLost: ({ lease: { lane } }) => {
        if (this.#end(lane)) logger.warn({ service, lane: lane.name }, "Lost the lane's lease");
      },
    });
    return keeper;
  }

  /** Moves a lane to another relay with nothing cut off and nothing sent twice, or leaves it here. */
  async #handOver(lane: Lane, keeper: LeaseKeeper): Promise<boolean> {
    const key = laneKey(lane);
    const held = this.#held.get(key);
    // The lease may have been lost meanwhile, and even won again.
    if (!(await held?.tryToLeave()) || this.#held.get(key) !== held) return false;
    this.#end(lane);
    keeper.handBack(lane, held!.owedWait);
    this.#setup.logger.debug({ service: lane.service, lane: lane.name }, "Handed the lane over");
    return true;
  }

  #run(plan: LanePlan, tenure: Tenure, timing: QueueTiming, pauses: Pauses): void {
    const setup = this.#setup;
    const tally = this.#tallies.get(plan) ?? { delivered: 0, failed: 0 };
    this.#tallies.set(plan, tally);
    setup.logger.debug({ service: setup.service, lane: plan.lane.name }, "Took the lane");
    const held = new HeldLane({
      setup,
      plan,
      tenure,
      timing,
      tally,
      connection: this.#connectionTo(plan.store),
      isPaused: () => pauses.has(plan.lane),
      onQuiet: () => {
        this.#workedAt = performance.now();
        this.onQuiet();
      },
    });
    this.#held.set(laneKey(plan.lane), held);
    this.#reporters.get(plan.leaseStore)?.sample(held);
  }

  /** False if the lane was not held. */
  #end(lane: Lane): boolean {
    this.#held.get(laneKey(lane))?.abandon();
    return this.#held.delete(laneKey(lane));
  }

  #isPaused(lane: Lane): boolean {
    return this.#pauses.some((pauses) => pauses.has(lane));
  }

  async #report(): Promise<number> {
    const held = [...this.#held.values()];
    // A lost report costs only a figure, and the leases say so when the store is away.
    await Promise.allSettled(
      [...this.#reporters].map(([store, reporter]) =>
        reporter.report(held.filter(({ parts }) => parts.plan.leaseStore === store)),
      ),
    );
    return REPORT_MS;
  }

  #connectionTo(store: Store): RelayConnection {
    return this.#connections.get(store)!;
  }
}

async function closeAll(connections: ReadonlyMap<Store, RelayConnection>): Promise<void> {
  await Promise.allSettled([...connections.values()].map((connection) => connection.close()));
}
