import ms from "ms";
import type { RelaySetup } from "../relay/relay-setup.js";
import { readClock } from "../relay/store-clock.js";
import { latestTick, nextTick } from "../service/schedules/cron.js";
import { type Entry, isPaused, readLedger, timingOf } from "../service/schedules/ledger.js";
import type { Schedule } from "../service/schedules/schedule.js";

const NOT_IN_FORCE =
  "It is not in force as this config declares it. No relay or drain() has started with it, or a later deploy has changed or removed it.";

export interface ScheduleStatus {
  readonly name: string;
  /** The name of its command, and so of the lane where its runs wait or die. */
  readonly command: string;
  readonly cron: string;
  readonly timeZone: string;
  /** The time of the last tick that was sent. */
  readonly lastRunAt: Date | null;
  /** The tick that will be sent next. It is in the past while that tick is due. */
  readonly nextRunAt: Date;
  /** Why that tick is not being sent. */
  readonly problem: string | null;
}

export async function readSchedules(
  setup: RelaySetup,
  stuckAfter: number,
): Promise<ScheduleStatus[]> {
  if (setup.schedules.length === 0) return [];
  const [ledger, now] = await Promise.all([
    readLedger(setup),
    readClock(setup.store.rows, setup.service),
  ]);
  return describeSchedules(setup, ledger?.entries ?? [], now, stuckAfter);
}

export async function describeSchedules(
  setup: RelaySetup,
  entries: readonly Entry[],
  now: number,
  stuckAfter: number,
): Promise<ScheduleStatus[]> {
  async function problemOf(schedule: Schedule, entry: Entry): Promise<string | null> {
    const late = now - nextTick(schedule, entry.doneUntil);
    if (late < 0) return null;
    if (await isPaused(setup, schedule))
      return `"${schedule.command.name}" is paused. The latest tick is sent when it is resumed.`;
    if (entry.refusal) return `Its data makes no message: ${entry.refusal.error}`;
    if (late <= stuckAfter) return null;
    return `A tick has been due for ${ms(late)}. Start a relay that runs commands, or call drain().`;
  }

  const statuses: ScheduleStatus[] = [];
  for (const schedule of setup.schedules) {
    const { name, command, cron, timeZone } = schedule;
    const entry = entries.find((each) => each.name === name);
    const isInForce = entry?.timing === timingOf(schedule);
    const doneUntil = isInForce ? entry.doneUntil : now;
    statuses.push({
      name,
      command: command.name,
      cron,
      timeZone,
      lastRunAt: entry?.lastTick === undefined ? null : new Date(entry.lastTick),
      nextRunAt: new Date(latestTick(schedule, doneUntil, now) ?? nextTick(schedule, doneUntil)),
      problem: isInForce ? await problemOf(schedule, entry) : NOT_IN_FORCE,
    });
  }
  return statuses;
}
