import { expect, test, vi } from "vitest";
import { waitUntilHandled } from "../../examples/demo/wait-until-handled.js";

test("the demo counts an event that was committed, though its receiver never answered", async () => {
  const effects = vi.fn().mockResolvedValueOnce(["a"]).mockResolvedValue(["a", "b"]);
  const points = { name: "points", effects, acceptedKeys: () => ["key-a", "key-a"] };
  await waitUntilHandled([points], { events: 2, repeats: 1 });
  expect(effects).toHaveBeenCalledTimes(2);
});
