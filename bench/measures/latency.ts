import { setTimeout as sleep } from "node:timers/promises";
import type { Entry } from "../contenders/contender.js";
import { best, divide, type Findings, mapValues } from "../findings.js";
import { median, percentile } from "../report.js";
import type { Rig, Stage } from "../rig.js";
import { sideBySide } from "../side-by-side.js";

const ENTRIES = {
  "graphile-worker": { name: "graphile-worker" },
  "same, unbatched": { name: "graphile-worker", shape: "unbatched" },
  "pg-boss": { name: "pg-boss" },
  // Last, so that it is never frozen for as long as its lease.
  twinbox: { name: "twinbox" },
} satisfies Record<string, Entry>;

export const TURNS = 12;
const THAW_MS = 50;

/** From sending COMMIT to the arrival, with producer, relay and sink in three processes. */
export async function startTiming({ sink, messages }: Rig, stage: Stage, entry: Entry) {
  const producer = await stage.contender(entry);
  await producer.install();
  const relay = await stage.contender(entry);
  await relay.prepare();
  await relay.start();
  async function time(count: number, perSecond: number, producers: number) {
    await sink.expect(count);
    const committingAt = await producer.commitAtRate(count, perSecond, producers);
    await sink.complete();
    return (await sink.arrivals()).map((at, n) => at - committingAt[n]!);
  }
  // A warm-up.
  await time(Math.ceil(messages / 25), 1000, 16);
  // Or its polling would fall into the others' turns.
  relay.freeze(true);
  return {
    async turn() {
      relay.freeze(false);
      await sleep(THAW_MS);
      // Sockets that closed meanwhile open here. Otherwise each turn's first messages would be the p99.
      await time(16, 500, 16);
      await sleep(THAW_MS);
      const calm = await time(Math.ceil(messages / 1000), 100, 1);
      const crowded = await time(Math.ceil(messages / 500), 500, 16);
      relay.freeze(true);
      return { calm, crowded };
    },
    finish() {
      relay.freeze(false);
      return relay.stop();
    },
  };
}

export async function latency(rig: Rig): Promise<Findings> {
  const names = Object.keys(ENTRIES) as (keyof typeof ENTRIES)[];
  const runs = await sideBySide(
    { ...rig, rounds: Math.min(rig.rounds, 3) },
    TURNS,
    names,
    (stage, name) => startTiming(rig, stage, ENTRIES[name]),
  );
  function compare(title: string, load: "calm" | "crowded", share: number, atMost?: number) {
    const all = mapValues(runs, (rounds) =>
      rounds.map((turns) =>
        percentile(
          turns.flatMap((turn) => turn[load]),
          share,
        ),
      ),
    );
    const { twinbox, ...peers } = all;
    const rounds = divide(twinbox, best("lowest", Object.values(peers)));
    return {
      comparison: { title, unit: " ms" as const, values: mapValues(all, median) },
      ratio: { name: `the best peer (${title})`, rounds, atMost },
    };
  }
  const results = [
    compare("Commit to arrival, p50", "calm", 0.5, 1),
    compare("Commit to arrival, p99", "calm", 0.99, 1),
    compare("With 16 producers, p99", "crowded", 0.99),
  ];
  return {
    comparisons: results.map(({ comparison }) => comparison),
    ratios: results.map(({ ratio }) => ratio),
  };
}
