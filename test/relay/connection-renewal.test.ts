import { expect, onTestFinished, test, vi } from "vitest";
import { ConnectionRenewal } from "../../src/relay/http/connection-renewal.js";
import { Scheduler } from "../simulation/scheduler.js";

test.each([
  [1, 200],
  [32, 200],
  [32, 5000],
])("each of %i connections is renewed, in waves %i ms apart", (connections, wave) => {
  const random = vi.spyOn(Math, "random").mockImplementation(new Scheduler(1).random);
  onTestFinished(() => random.mockRestore());
  const [renewal, start] = [new ConnectionRenewal(), performance.now()];
  const closed = Array.from({ length: connections }, () => 0);
  // For a hundred lifetimes.
  for (let ms = 0; ms < 1_500_000; ms += wave)
    closed.forEach((_, n) => (closed[n]! += Number(renewal.isLast(start + ms, n + 1))));
  expect(Math.min(...closed)).toBeGreaterThan(30);
  expect(closed.reduce((a, b) => a + b) / connections).toBeLessThan(110);
});
