import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { cases } from "../fuzz/arbitraries.js";
import { floods, stories } from "./stories.js";
import { simulate } from "./world.js";

test.for([
  ["the interleaving", stories, 2500],
  ["follows a flood", floods, 16],
] as const)(
  "the relays keep their promises, whatever %s",
  { timeout: 0 },
  async ([, arbitrary, count]) => {
    const property = fc.asyncProperty(arbitrary, async (story) => {
      // A simulation never lets the event loop turn, and the test runner needs it to.
      await nextTurn();
      const { verdict, history } = await simulate(story);
      if (verdict) throw new Error([verdict, ...history].join("\n"));
    });
    await fc.assert(property, cases(count));
  },
);

test("one seed gives one history, and another seed another", async () => {
  const busy = stories.filter(({ steps }) => steps.length > 15);
  for (const story of fc.sample(busy, { seed: 1, numRuns: 20 })) {
    const { history } = await simulate(story);
    expect((await simulate(story)).history).toEqual(history);
    expect((await simulate({ ...story, seed: story.seed + 4 })).history).not.toEqual(history);
  }
});
