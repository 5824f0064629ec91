import type { Lane } from "../ports/lane.js";
import type { Operations } from "../ports/operations.js";
import type { HeldLane } from "./held-lane.js";
import { entryOf, type LaneReport, reportOf } from "../ports/marks.js";

export const REPORT_MS = 1000;
const SAMPLES = 10;
const VALID_MS = 10_000;

interface Sample {
  readonly at: number;
  readonly delivered: number;
}

/**
 * Tells other processes how a relay's lanes in one store are doing: in one write a second at most,
 * and in none while they are idle. The report lies beside one of those lanes, so none pile up.
 */
export class Reporter {
  readonly #operations: Operations;
  readonly #samples = new WeakMap<HeldLane, Sample[]>();
  #last: { lane: Lane; text: string; at: number } | undefined;

  constructor(operations: Operations) {
    this.#operations = operations;
  }

  /** Notes a lane's count so far, from which its rate is measured. */
  sample(held: HeldLane): Sample[] {
    const now = { at: performance.now(), delivered: held.parts.tally.delivered };
    const samples = [...(this.#samples.get(held) ?? []).slice(-SAMPLES), now];
    this.#samples.set(held, samples);
    return samples;
  }

  async report(held: readonly HeldLane[]): Promise<void> {
    const entries = held.flatMap((each) => {
      const { lane, token } = each.parts.tenure.lease;
      const report = this.#reportOn(each);
      return report.perSecond > 0 || report.isInOutage ? [[entryOf(lane, token), report]] : [];
    });
    const lanes = held.map(({ parts }) => parts.plan.lane);
    const lane = lanes.find((each) => each === this.#last?.lane) ?? lanes[0];
    const [text, at] = [JSON.stringify(Object.fromEntries(entries)), performance.now()];
    const isStale = this.#last && entries.length > 0 && at - this.#last.at > VALID_MS / 2;
    if (!lane || (text === (this.#last?.text ?? "{}") && !isStale)) return;
    await this.#operations.putLease({ lane: reportOf(lane), token: text }, VALID_MS);
    this.#last = { lane, text, at };
  }

  #reportOn(held: HeldLane): LaneReport {
    const samples = this.sample(held);
    const [first, last] = [samples[0]!, samples.at(-1)!];
    const rate =
      (1000 * (last.delivered - first.delivered)) / Math.max(REPORT_MS, last.at - first.at);
    return { perSecond: Number(rate.toPrecision(3)), isInOutage: held.runner?.isInOutage ?? false };
  }
}
