import type { DeadFilters } from "./dead-letters.js";
import type { Service } from "../service/service-types.js";
import { rowSetsOf } from "./row-sets.js";
import { readClock } from "../relay/store-clock.js";
import { wiringOf } from "../service/wiring.js";

/** The dead letters that somebody is asked about, before they are replayed or discarded. */
export interface Question {
  /** They spare the letters that die later. */
  readonly filters: DeadFilters;
  readonly count: number;
}

export async function countToConfirm(service: Service, given: DeadFilters): Promise<Question> {
  const rowSets = rowSetsOf(wiringOf(service, "a confirmation"));
  let filters = given;
  if (given.cursor === undefined) {
    // A hub has a clock of its own. No later death is stamped before the slowest one's time.
    const times = await Promise.all(
      rowSets.map(({ store, scope }) => readClock(store.rows, scope.service)),
    );
    const diedBefore = new Date(Math.min(...times, Number(given.diedBefore ?? Infinity)));
    filters = { ...given, diedBefore };
  }
  return { filters, count: await service.dead.count(filters) };
}

/** A death may be stamped before the count, and still commit or reach an index after it. */
export async function checkConfirmed(service: Service, question: Question): Promise<void> {
  const count = await service.dead.count(question.filters);
  if (count <= question.count) return;
  throw new Error(
    `${count} letters match by now, and ${question.count} were confirmed, so nothing has changed. Try again.`,
  );
}
