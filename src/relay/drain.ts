import { describeError } from "../contracts/errors.js";
import { within } from "../contracts/time-limit.js";
import type { Tally } from "./lane/lane-runner.js";
import { connect, type Connections, disconnect, pruneOnce } from "./relay-engine.js";
import type { RelaySetup } from "./relay-setup.js";
import { type Run, type RunResult, runUntilIdle } from "./run-until-idle.js";
import { atMost } from "./timing.js";

const OPEN_MS = 5000;
const GRACE_MS = 500;

/** Delivers until nothing is due, `timeout` milliseconds have passed or `signal` aborts. */
export async function drain(
  setup: RelaySetup,
  timeout: number,
  signal: AbortSignal,
): Promise<Tally> {
  const deadline = performance.now() + timeout;
  const opening = connect(setup);
  const connections = await within(Math.max(timeout, OPEN_MS), opening, () => {
    opening.then(disconnect, () => {});
    return new Error("drain() could not reach its stores within its timeout.");
  });
  const assignments = setup.binding.lanes.map((plan) => ({ plan, isLeased: true }));
  const run = { assignments, deadline, grace: GRACE_MS, signal };
  const { tally, storeError } = await runAndPrune(setup, connections, run);
  await disconnect(connections);
  if (storeError && tally.delivered + tally.failed === 0) throw storeError;
  if (storeError) {
    const fields = { service: setup.service, error: describeError(storeError) };
    setup.logger.warn(fields, "The store failed, so drain() ended early");
  }
  return tally;
}

/** Pruning goes on beside delivery, for half of the time: a run that always runs out of it must prune too. */
export async function runAndPrune(
  setup: RelaySetup,
  connections: Connections,
  run: Run,
): Promise<RunResult> {
  const timeLeft = Math.max(0, run.deadline - performance.now());
  const until = performance.now() + timeLeft / 2;
  async function prune(): Promise<void> {
    while (!run.signal?.aborted && (await pruneOnce(setup, connections)))
      if (performance.now() >= until) return;
  }
  const [result, pruneError] = await Promise.all([
    runUntilIdle(setup, connections, run),
    atMost(timeLeft, prune()).catch((error: Error) => error),
  ]);
  return { ...result, storeError: result.storeError ?? pruneError ?? undefined };
}
