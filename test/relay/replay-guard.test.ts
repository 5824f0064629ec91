import { expect, test } from "vitest";
import type { Rows } from "../../src/ports/rows.js";
import type { Outcome } from "../../src/ports/session.js";
import { sparingReplays } from "../../src/relay/rows/replay-guard.js";
import type { LaneTable } from "../../src/relay/rows/stored-rows.js";

const lane = { service: "shop", name: "job", kind: "command" } as const;

test("no replay is undone where a batch whose reply was lost is stored again in parts", async () => {
  const deaths = ["1", "2", "3"].map((position): Outcome => ({
    kind: "dead",
    position,
    attempts: 1,
    error: "gave up",
  }));
  const written: string[][] = [];
  async function settle(outcomes: readonly Outcome[]) {
    if (written.push(outcomes.map(({ position }) => position)) === 1) throw new Error("no reply");
    return true;
  }
  // The lost call has stored each death. An operator then replays the letters one by one.
  const replayed = new Set<string>();
  const list = async (_: unknown, { positions }: { positions: string[] }) =>
    positions.map((position) =>
      replayed.has(position) ? { position, attempts: 0, dueIn: 0 } : { position, diedAt: 1 },
    );
  const table = sparingReplays({ settle } as LaneTable, lane, { list } as unknown as Rows);

  await expect(table.settle(deaths)).rejects.toThrow("no reply");
  for (const death of deaths) {
    replayed.add(death.position);
    expect(await table.settle([death])).toBe(true);
  }
  expect(written).toEqual([["1", "2", "3"]]);
});
