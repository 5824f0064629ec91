import { type Duration, LONGEST_WAIT, parseDuration } from "../contracts/duration.js";
import { checkOptionNames, invalidOption } from "../contracts/options.js";
import { kindOf } from "../contracts/ownership.js";
import { laneKey } from "../ports/lane.js";
import { leasesIn } from "../ports/look-up.js";
import { orphanProblem, registeredOrphans } from "../ports/orphans.js";
import { storeBackoff } from "./backoff.js";
import { RelayEngine } from "./relay-engine.js";
import type { RelaySetup } from "./relay-setup.js";
import { atMost, Repeater, restAfter } from "./timing.js";
import { Trouble } from "./trouble.js";

const POLL_MS = 250;
// With wake-ups, a poll finds only what a plain INSERT wrote or a crashed producer did not announce.
const LISTENING_POLL_MS = 500;
const STANDBY_MS = 500;
const QUEUE_WAIT_MS = 20_000;
const ORPHANS_MS = 2000;
const PRUNE_MS = 5000;
const PRUNE_REST_MS = 10;

export interface RelayOptions {
  /** How long a crashed relay's lanes wait for another relay. Default: `"10s"`. */
  readonly lease?: Duration;
  /** How long `stop()` waits for requests in flight. Default: `"8s"`. */
  readonly grace?: Duration;
  /** Run only the lanes of commands, or only those of events and subscriptions. Default: both. */
  readonly only?: "commands" | "events";
}

export interface Relay {
  /** Finishes what is in flight within the grace time, and frees the leases. */
  stop(): Promise<void>;
}

/** Delivers until it is stopped, through any outage. */
export async function startRelay(setup: RelaySetup, options: RelayOptions = {}): Promise<Relay> {
  checkOptionNames(options, ["lease", "grace", "only"], "relay()");
  const lease = parseDuration(options.lease ?? "10s", "lease", { min: 100, max: LONGEST_WAIT });
  const grace = parseDuration(options.grace ?? "8s", "grace", { max: LONGEST_WAIT });

  const engine = await RelayEngine.open(narrowed(setup, options.only));
  // Its lanes may not need the hub, so a hub that is away must not keep it from starting.
  await atMost(
    ORPHANS_MS,
    warnOfOrphans(setup).catch(() => {}),
  );
  const watches: Promise<void>[] = [];
  const chores = engine.stores.map((store) => {
    const polling = chore(setup, "Polling", async () => {
      const startedAt = performance.now();
      await engine.poll(store, "held");
      const interval = engine.isListeningTo(store) ? LISTENING_POLL_MS : POLL_MS;
      return Math.max(interval, restAfter(startedAt));
    });
    watches.push(engine.watch(store, () => void polling.run()));
    return polling;
  });
  await Promise.all(watches).catch(async (error: unknown) => {
    for (const repeater of chores) void repeater.stop();
    await engine.stop(0);
    throw error;
  });
  const pruneInterval = Math.min(PRUNE_MS, Math.max(POLL_MS, setup.inboxKeep));
  chores.push(
    chore(setup, "Pruning", async () => ((await engine.prune()) ? PRUNE_REST_MS : pruneInterval)),
  );
  await engine.start({
    lease,
    standbyInterval: STANDBY_MS,
    queueWait: QUEUE_WAIT_MS,
    isSharing: true,
  });
  for (const repeater of chores) void repeater.run();

  let stopping: Promise<void> | undefined;
  return {
    stop() {
      for (const repeater of chores) void repeater.stop();
      return (stopping ??= engine.stop(grace));
    },
  };
}

async function warnOfOrphans(setup: RelaySetup): Promise<void> {
  const { service, binding, logger } = setup;
  const registrations = (await binding.deliveries.operations?.registrations()) ?? [];
  const orphans = registeredOrphans(setup, registrations);
  if (orphans.length === 0) return;
  // In a deploy, the other release's relay may still run them, or already.
  const held = (await leasesIn(binding.deliveries, orphans)).map(({ lane }) => laneKey(lane));
  for (const lane of orphans.filter((orphan) => !held.includes(laneKey(orphan))))
    logger.warn({ service, lane: lane.name }, orphanProblem(lane, true));
}

function narrowed(setup: RelaySetup, only: RelayOptions["only"]): RelaySetup {
  if (only === undefined) return setup;
  if (only !== "commands" && only !== "events")
    throw invalidOption("only", only, `Use "commands" or "events".`);
  const { binding, contract } = setup;
  const lanes = binding.lanes.filter(
    ({ lane }) => (kindOf(contract, lane.name) === "command") === (only === "commands"),
  );
  return { ...setup, binding: { ...binding, lanes } };
}

function chore(
  { logger, service }: RelaySetup,
  name: string,
  task: () => Promise<number>,
): Repeater {
  const trouble = new Trouble(logger, { service }, name);
  const repeater: Repeater = new Repeater(async () => {
    try {
      const wait = await task();
      trouble.clear();
      return wait;
    } catch (error) {
      // Stopping closes the connections under a chore, which is no trouble.
      return repeater.isStopped ? 0 : storeBackoff(trouble.report(error));
    }
  });
  return repeater;
}
