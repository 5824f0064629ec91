import { setTimeout as sleep } from "node:timers/promises";

// On a busy machine, processes that load Google's clients can take a minute to start.
const PATIENCE_MS = 120_000;

/** Polls until `condition` gives something truthy, and resolves to that. */
export async function waitUntil<T>(what: string, condition: () => T | Promise<T>, intervalMs = 50) {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    const result = await condition();
    if (result) return result;
    if (performance.now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
    await sleep(intervalMs);
  }
}
