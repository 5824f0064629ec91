import { interleave, mapValues } from "./findings.js";
import type { Rig, Stage } from "./rig.js";

/** A contender that is warmed up, and does nothing between its turns. */
interface Ready<Result> {
  /** Does a short stretch of work. */
  turn(): Promise<Result>;
  /** Throws unless all the work of its turns was done. */
  finish(): Promise<unknown>;
}

/**
 * Gives the results of each contender's turns, round by round. Within a round they all stay up and
 * take short turns, since the machine's speed drifts within seconds.
 */
export async function sideBySide<Name extends string, Result>(
  rig: Rig,
  turns: number,
  names: readonly Name[],
  start: (stage: Stage, name: Name) => Promise<Ready<Result>>,
) {
  async function startRest(started: Ready<Result>[]): Promise<Record<Name, Result[]>> {
    const next = names[started.length];
    if (next) return rig.round(async (stage) => startRest([...started, await start(stage, next)]));
    const results = await interleave(turns, names, (name) => started[names.indexOf(name)]!.turn());
    for (const contender of started) await contender.finish();
    return results;
  }
  const rounds: Record<Name, Result[]>[] = [];
  while (rounds.length < rig.rounds) rounds.push(await startRest([]));
  return mapValues(rounds[0]!, (_, name) => rounds.map((results) => results[name]));
}
