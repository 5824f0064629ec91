import { laneKey } from "../ports/lane.js";
import type { RelayConnection } from "../ports/relay-connection.js";
import { drain } from "./drain.js";
import { allEnded, handOverRows, type Outbound, outboundLanes } from "./hand-over.js";
import type { Tally } from "./lane-runner.js";
import { Pauses } from "./pauses.js";
import type { RelaySetup } from "./relay-setup.js";

const PAGE = { rows: 500, bytes: 4 * 1024 * 1024, skip: [] };
// A store may round a row's time up.
const ROUNDING_MS = 50;
const SKEW_MS = 60_000;

export interface SweepTiming {
  /** For how many milliseconds it starts new work. */
  readonly timeout: number;
  /** How long requests in flight may take after that. */
  readonly grace: number;
}

/**
 * One scheduled pass beside a stream relay and bridges. It leaves them the newer rows and the queues,
 * and takes a lease only where a lane has stored rows. Rejects if the broker is out of reach, so that
 * an alarm can see it.
 */
export async function sweep(setup: RelaySetup, { timeout, grace }: SweepTiming): Promise<Tally> {
  const { binding, store } = setup;
  const [sentBefore, deadline] = [Date.now() + ROUNDING_MS, performance.now() + timeout];
  const outbound = outboundLanes(setup);
  const tally: Tally = { delivered: 0, failed: 0 };
  const connection = await store.connect();

  async function drainTheRest(): Promise<void> {
    let { lanes } = binding;
    if (binding.managed) {
      const posted = lanes.filter(({ destination }) => destination.kind === "route");
      const ready = new Set((await connection.ready(posted.map(({ lane }) => lane))).map(laneKey));
      lanes = posted
        .filter(({ lane }) => ready.has(laneKey(lane)))
        .map((plan) => ({ ...plan, queue: undefined }));
    }
    const narrowed = { ...setup, binding: { ...binding, lanes } };
    const { delivered, failed } = await drain(
      narrowed,
      { timeout },
      new AbortController().signal,
      grace,
    );
    tally.delivered += delivered;
    tally.failed += failed;
  }

  try {
    await allEnded([
      drainTheRest(),
      ...outbound.map((plan) => sweepLane(setup, connection, plan, sentBefore, deadline, tally)),
    ]);
    return tally;
  } finally {
    await connection.close();
  }
}

async function sweepLane(
  setup: RelaySetup,
  connection: RelayConnection,
  plan: Outbound,
  sentBefore: number,
  deadline: number,
  tally: Tally,
): Promise<void> {
  const pauses = new Pauses(connection, [plan.lane]);
  let cursor: unknown;
  let hasFreedKey = false;
  while (performance.now() < deadline) {
    const page = await connection.read(plan.lane, {
      ...PAGE,
      cursor,
      rewind: cursor === undefined,
    });
    // A row dated far ahead is no new one, and must not wait for its date.
    const rows = page.rows.filter(
      ({ time }) => !(time > sentBefore && time < Date.now() + SKEW_MS),
    );
    if (rows.length > 0) await pauses.look();
    if (pauses.isAny) return;
    for (const [row, result] of await handOverRows(setup, connection, plan, rows, deadline)) {
      if (result.kind === "outage") throw new Error(result.error);
      tally[result.kind === "delivered" ? "delivered" : "failed"]++;
      hasFreedKey ||= result.kind === "delivered" && row.orderKey !== undefined;
    }
    if (!page.more && !hasFreedKey) return;
    hasFreedKey &&= page.more;
    cursor = page.more ? page.cursor : undefined;
  }
}
