import { divide, type Findings, mapValues } from "../findings.js";
import { median, percentile } from "../report.js";
import type { Rig } from "../rig.js";
import { sideBySide } from "../side-by-side.js";
import { drainEach } from "./drain.js";
import { startTiming, TURNS } from "./latency.js";

/** This checkout beside another, for what a change must not slow down. */
export async function change(rig: Rig, checkout: string): Promise<Findings> {
  const entries = { here: { name: "twinbox" }, there: { name: "twinbox", checkout } } as const;
  const findings: Required<Pick<Findings, "comparisons" | "ratios">> = {
    comparisons: [],
    ratios: [],
  };
  function add(title: string, unit: "/s" | " ms", rounds: Record<"here" | "there", number[]>) {
    findings.comparisons.push({ title, unit, values: mapValues(rounds, median) });
    findings.ratios.push({
      name: `the other (${title})`,
      rounds: divide(rounds.here, rounds.there),
    });
  }

  for (const shape of [undefined, "keyed", "sqlite"] as const) {
    const cases = mapValues(entries, (entry) => ({ ...entry, shape }));
    add(`Drain, ${shape ?? "plain"}`, "/s", (await drainEach(rig, cases)).rates);
  }
  const runs = await sideBySide(
    { ...rig, rounds: Math.min(rig.rounds, 3) },
    TURNS,
    ["here", "there"] as const,
    (stage, name) => startTiming(rig, stage, entries[name]),
  );
  for (const share of [0.5, 0.99]) {
    const rounds = mapValues(runs, (each) =>
      each.map((turns) =>
        percentile(
          turns.flatMap(({ calm }) => calm),
          share,
        ),
      ),
    );
    add(`Commit to arrival, p${100 * share}`, " ms", rounds);
  }
  return findings;
}
