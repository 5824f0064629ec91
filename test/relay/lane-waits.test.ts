import { expect, onTestFinished, test, vi } from "vitest";
import { waitOf } from "../../src/contracts/lease-names.js";
import { LaneWaits } from "../../src/relay/ownership/lane-waits.js";
import { sqliteDatabase } from "../support/databases.js";

const lane = { service: "shop", name: "job", kind: "command" } as const;
const MINUTE = 60_000;

test.each([
  [MINUTE, 3 * MINUTE],
  [3 * MINUTE, MINUTE],
])("the longer of two readers' waits stands, whatever their clocks: %i, %i", async (...asked) => {
  const store = (await sqliteDatabase()).open();
  await store.migrate();
  const { now } = Date;
  // A busy machine must not make this reading late.
  store.rows.tally = async () => ({ now: now(), lanes: [] });
  const clock = vi.spyOn(Date, "now");
  onTestFinished(() => clock.mockRestore());
  for (const ms of asked) {
    clock.mockImplementation(() => now() + (ms === MINUTE ? 4 * MINUTE : 0));
    const waits = new LaneWaits(store.rows, (error) => expect.unreachable(String(error)));
    waits.begin(lane, ms);
    await waits.stored;
  }
  const [wait] = await store.rows.leases([waitOf(lane)]);
  expect(Number(wait!.token) - now()).toBeCloseTo(3 * MINUTE, -5);
});
