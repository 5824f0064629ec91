import { median } from "./report.js";

/** A ratio, and what it should be. */
export interface Ratio {
  readonly name: string;
  /** One for each round. */
  readonly rounds: number[];
  readonly atLeast?: number;
  readonly atMost?: number;
}

/** Contenders side by side, as one panel of the chart. */
export interface Comparison {
  readonly title: string;
  readonly unit: "/s" | " ms";
  readonly values: Record<string, number>;
}

export interface Findings {
  readonly comparisons?: Comparison[];
  readonly ratios?: Ratio[];
  readonly notes?: string[];
}

/** Takes turns, in an order that shifts each round, so that a drift of the machine falls on all alike. */
export async function interleave<Name extends string, Result>(
  rounds: number,
  names: readonly Name[],
  measure: (name: Name) => Promise<Result>,
) {
  const results = Object.fromEntries(names.map((name) => [name, [] as Result[]]));
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length]!;
      results[name]!.push(await measure(name));
    }
  }
  return results as Record<Name, Result[]>;
}

export function mapValues<Name extends string, From, To>(
  record: Record<Name, From>,
  change: (value: From, name: Name) => To,
) {
  const entries = Object.entries<From>(record).map(([name, value]) => [
    name,
    change(value, name as Name),
  ]);
  return Object.fromEntries(entries) as Record<Name, To>;
}

export const divide = (ours: number[], theirs: number[]) =>
  ours.map((value, round) => value / theirs[round]!);

/** The rounds of whichever has the higher or lower median. */
export function best(way: "highest" | "lowest", candidates: number[][]) {
  return candidates.toSorted((a, b) => median(a) - median(b)).at(way === "lowest" ? 0 : -1)!;
}

export function format(value: number, unit: Comparison["unit"]) {
  const digits = unit === "/s" || value >= 100 ? 0 : 1;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return value.toLocaleString("en", options) + unit;
}

export function print({ comparisons = [], ratios = [], notes = [] }: Findings) {
  for (const { title, unit, values } of comparisons) {
    const cells = Object.entries(values).map(([name, value]) => `${name} ${format(value, unit)}`);
    console.log(`  ${title}: ${cells.join(", ")}`);
  }
  for (const { name, rounds, atLeast, atMost } of ratios) {
    const ratio = median(rounds);
    const range = [Math.min(...rounds), Math.max(...rounds)].map((value) => value.toFixed(2));
    const goal = atLeast ? `at least ${atLeast}` : atMost && `at most ${atMost}`;
    const isMet = ratio >= (atLeast ?? 0) && ratio <= (atMost ?? Infinity);
    console.log(
      `  ${ratio.toFixed(2)} × ${name}` +
        (rounds.length > 1 ? ` (rounds: ${range.join(" to ")})` : "") +
        (goal ? `; goal ${goal}: ${isMet ? "met" : "MISSED"}` : ""),
    );
  }
  for (const note of notes) console.log(`  ${note}`);
}
