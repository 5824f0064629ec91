import { inTime } from "../contracts/time-limit.js";
import type { Rows } from "../ports/rows.js";

const BRIEF_MS = 1000;

/** The database's time. Hosts' clocks disagree and jump, so a time that is stored goes by this one. */
export async function readClock(rows: Pick<Rows, "tally">, service: string): Promise<number> {
  // No service has this name, so there is nothing to count.
  return (await rows.tally({ service: `clock ${service}`, box: "deliveries" }, { state: "dead" }))
    .now;
}

/** For a lane, which must not wait for a busy pool or a stalled socket. Undefined if the time does not come soon. */
export function tryReadClock(
  rows: Pick<Rows, "tally">,
  service: string,
): Promise<number | undefined> {
  return inTime("The database", BRIEF_MS, readClock(rows, service)).catch(() => undefined);
}
