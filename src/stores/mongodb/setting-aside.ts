import { InvalidRecords } from "./record-updates.js";
import type { KeyEntry, Shelf } from "./shelf.js";

const ASIDE_MS = 60_000;

/**
 * Passes over messages whose record cannot be updated, which would otherwise hold up their lane or be
 * sent again without pause. `settle` throws once, so the relay logs the cause, and its retry succeeds.
 */
export function settingAside(shelf: Shelf): Shelf {
  const until = new Map<string, number>();

  function aside(): Map<string, number> {
    for (const [position, time] of until) if (time <= performance.now()) until.delete(position);
    return until;
  }

  function blockingAside(keys: readonly KeyEntry[]): KeyEntry[] {
    const held = aside();
    return keys.map(({ key, head }) => ({
      key,
      head: typeof head === "object" && held.has(head.position) ? "blocked" : head,
    }));
  }

  return {
    ...shelf,

    due: (lane, range) => shelf.due(lane, { ...range, skip: [...range.skip, ...aside().keys()] }),

    heads: async (...terms) => blockingAside(await shelf.heads(...terms)),
    headsOf: async (...terms) => blockingAside(await shelf.headsOf(...terms)),

    async settle(lane, outcomes, fence) {
      const held = aside();
      try {
        await shelf.settle(
          lane,
          outcomes.filter(({ position }) => !held.has(position)),
          fence,
        );
      } catch (error) {
        if (error instanceof InvalidRecords) {
          for (const position of error.positions) until.set(position, performance.now() + ASIDE_MS);
        }
        throw error;
      }
    },
  };
}
