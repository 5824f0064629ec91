import { waitUntil } from "./wait-until.js";

// The Spanner emulator runs one transaction at a time, so a count must leave the handlers room.
const COUNT_INTERVAL_MS = 500;

interface Subscriber {
  readonly name: string;
  effects(this: void): Promise<string[]>;
  acceptedKeys(this: void): string[];
}

/**
 * Events are counted in the database, since a receiver that commits and is killed before it answers
 * never shows in the request log. Repeats are counted in that log, since they leave no other trace.
 */
export async function waitUntilHandled(
  subscribers: readonly Subscriber[],
  { events, repeats }: { events: number; repeats: number },
) {
  for (const { name, effects, acceptedKeys } of subscribers) {
    await waitUntil(`${name} has accepted ${repeats} repeats`, () => {
      const keys = acceptedKeys();
      return keys.length - new Set(keys).size >= repeats;
    });
    await waitUntil(
      `${name} has handled ${events} events`,
      async () => new Set(await effects()).size >= events,
      COUNT_INTERVAL_MS,
    );
  }
}
