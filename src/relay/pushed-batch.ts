import { setTimeout as sleep } from "node:timers/promises";
import type { LanePlan, RouteDestination } from "../ports/broker.js";
import type { Queue, Receipt } from "../ports/queue.js";
import type { Outcome } from "../ports/relay-connection.js";
import { backoff } from "./backoff.js";
import { Bridge } from "./bridge.js";
import { LaneRunner } from "./lane-runner.js";
import { LeaseKeeper, storedLength, type Tenure } from "./lease-keeper.js";
import { OutageDetector } from "./outage-detector.js";
import type { RelaySetup } from "./relay-setup.js";
import { atMost } from "./timing.js";
import { Trouble } from "./trouble.js";

const HOLD_MS = 30_000;
const TIDY_UP_MS = 5000;
const TURN_RETRY_MS = 100;
const LEASE_MS = 10_000;

// One call may hold a single message, so only several calls together can show an outage.
const detectors = new WeakMap<LanePlan, OutageDetector>();

/** A lane whose messages a broker pushes to a function in batches. */
export type PushedLane = LanePlan & {
  readonly queue: Queue;
  readonly destination: RouteDestination;
};

/**
 * Posts a batch within this call's share of the lane's flow, and gives the receipts that stay in
 * the queue. It leaves no timer behind, and is over by `deadline` (by `performance.now()`).
 */
export async function deliverBatch(
  setup: RelaySetup,
  plan: PushedLane,
  receipts: readonly Receipt[],
  deadline: number,
  isPaused: () => boolean,
): Promise<Receipt[]> {
  const { lane, queue, store } = plan;
  const { calls, ...share } = queue.share;
  const flow = { ...plan.flow, ...share };
  const endsAt = deadline - TIDY_UP_MS;
  // A request that the deadline would cut off is not begun, unless none could ever be.
  const lastStartAt = Math.max(endsAt - flow.timeout, performance.now() + 1000);
  const removed = new Set<string>();
  const noting: Queue = {
    ...queue,
    remove: (gone) => queue.remove(gone).then(() => gone.forEach(({ id }) => removed.add(id))),
  };

  const turn = calls === 1 ? await takeTurn(setup, plan, lastStartAt) : undefined;
  if (calls === 1 && !turn) return giveBack(queue, receipts, pauseFor(receipts));

  // An outage leaves a row due at once, and the broker would push it again without a break.
  const pause = pauseFor(receipts);
  const paused = (outcome: Outcome): Outcome =>
    outcome.kind === "retry" && outcome.delay === 0 ? { ...outcome, delay: pause } : outcome;
  let onChange = (): void => {};
  const bridge = new Bridge({
    lane,
    queue: noting,
    failures: store.failures,
    hold: HOLD_MS,
    logger: setup.logger,
    onChange: () => (runner.wake(), onChange()),
  });
  if (!detectors.has(plan)) detectors.set(plan, new OutageDetector());
  const tenure: Tenure = {
    lease: { lane, token: "" },
    get endsAt() {
      return isPaused() ? 0 : Math.min(lastStartAt, turn?.tenure.endsAt ?? Infinity);
    },
    forfeit() {},
  };
  const runner: LaneRunner = new LaneRunner({
    plan: { ...plan, flow },
    tenure,
    connection: {
      read: async () => ({ rows: bridge.rows, cursor: undefined, more: false }),
      settle: (_, outcomes) => bridge.settle(outcomes.map(paused)).then(() => true),
    },
    courier: setup.courierFor({ ...plan, flow }, tenure),
    detector: detectors.get(plan),
    limits: setup.binding.limits,
    logger: setup.logger,
    tally: { delivered: 0, failed: 0 },
    onQuiet: () => onChange(),
  });

  bridge.accept(receipts);
  while (bridge.size > 0 && !runner.isStalled && performance.now() < tenure.endsAt) {
    await atMost(TURN_RETRY_MS, new Promise<void>((resolve) => (onChange = resolve)));
  }
  await runner.land(Math.max(0, endsAt - performance.now()));
  await atMost(TIDY_UP_MS / 2, runner.store());
  const { nextProbeIn, owedWait } = runner;
  const unstarted = bridge.receipts;
  runner.abandon();
  await bridge.close();

  await giveBack(queue, unstarted, Math.max(pause, nextProbeIn));
  // The next call takes this one's place, and must not start within the gap that the rate asks for.
  await (turn ? turn.release(owedWait) : sleep(Math.min(owedWait, TIDY_UP_MS / 2)));
  return receipts.filter(({ id }) => !removed.has(id));
}

interface Turn {
  readonly tenure: Tenure;
  /** `owed` is how long the next holder must wait. */
  release(owed: number): Promise<void>;
}

/** Takes the lane's lease, for a flow too small to share. Undefined if it is not free by `until`. */
async function takeTurn(
  { logger }: RelaySetup,
  { lane, leaseStore, flow }: LanePlan,
  until: number,
): Promise<Turn | undefined> {
  const connection = await leaseStore.connect();
  let tenure: Tenure | undefined;
  let onWon = (): void => {};
  const keeper = new LeaseKeeper({
    connection,
    lanes: [lane],
    length: LEASE_MS,
    stored: () => storedLength(LEASE_MS, flow.ratePerSecond),
    standbyInterval: TURN_RETRY_MS,
    trouble: new Trouble(logger, { service: lane.service }, "Leasing"),
    onWon: (won) => ((tenure = won), keeper.stopAcquiring(), onWon()),
    onLost: (lost) => (lost.endsAt = 0),
  });
  async function release(owed: number): Promise<void> {
    await atMost(
      TIDY_UP_MS / 4,
      keeper.release(() => owed).catch(() => {}),
    );
    keeper.abandon();
    await connection.close();
  }
  void keeper.start();
  // Half of the time, so that the wait does not use up all of it.
  await atMost((until - performance.now()) / 2, new Promise<void>((resolve) => (onWon = resolve)));
  keeper.stopAcquiring();
  return tenure ? { tenure, release } : release(0).then(() => undefined);
}

function pauseFor(receipts: readonly Receipt[]): number {
  const receives = Math.min(...receipts.map((receipt) => receipt.receives));
  return backoff(receives, { minDelay: 500, maxDelay: 60_000 });
}

async function giveBack(
  queue: Queue,
  receipts: readonly Receipt[],
  ms: number,
): Promise<Receipt[]> {
  // If this fails, they come back when their hold ends.
  await queue.hide(receipts, ms).catch(() => {});
  return [...receipts];
}
