import { expect, test } from "vitest";
import { HOUR, type LaneSettings, type Step, type StepOf, type Story } from "./stories.js";
import { simulate } from "./world.js";

const lane = {
  kind: "route",
  maxDelay: HOUR,
  concurrency: 2,
  ratePerSecond: Infinity,
  batchSize: 1,
  attempts: 3,
} as const;

function play(...steps: [pause: number, step: Step][]) {
  return playIn(lane, steps);
}

async function playIn(lane: LaneSettings, steps: Story["steps"]) {
  const story: Story = {
    seed: 1,
    lanes: [lane],
    grace: 100,
    pageRows: 550,
    hasFollowers: true,
    steps,
  };
  const { verdict, history } = await simulate(story);
  expect(verdict).toBeUndefined();
  return history;
}

function refused(count: number, retryAfter?: number): Step {
  return { does: "poison", lane: 0, count, takes: 2, answer: "unclear", retryAfter } as Step;
}

function failingOnce(answer: StepOf<"send">["answer"], takes = 2): Step {
  const plain = { count: 1, keys: "", commitsAfter: 0, delay: 0, retryAfter: undefined, victim: 0 };
  return { does: "send", lane: 0, takes, answer, times: 1, ...plain } as Step;
}

const killer: Step = {
  does: "send killer",
  lane: 0,
  key: undefined,
  takes: 200,
  answer: "kills the receiver",
};

test.for<[string, [number, Step][]]>([
  ["nothing succeeds", []],
  [
    "a slow request is handled during an outage",
    [
      [400, failingOnce("rejected", 700)],
      [200, { does: "outage", lane: 0, span: 9000, answer: "outage" }],
    ],
  ],
])(
  "a message that kills its receiver dies while others wait an hour, and %s",
  async ([, between]) => {
    const history = await play([0, refused(3, HOUR)], ...between, [350, killer]);
    const killerName = /(\S+) kills the receiver/.exec(history.join("\n").replace(/>.*/g, ""))![1];
    expect(history.join("\n")).toContain(`settles ${killerName} as dead`);
  },
);

test.for([
  ["failed", 5000],
  ["unclear", 5000],
  ["busy", 5000],
  ["unclear", 90_000],
] as const)(
  "a retry after %s goes within seconds, %i ms behind 600 messages that are always refused",
  async ([answer, pause]) => {
    const history = await play([0, refused(600)], [pause, failingOnce(answer)]);
    const starts = history.filter((line) => line.endsWith("starts lane-0/m600"));
    const [first, second] = starts.map((line) => parseInt(line));
    expect(second! - first!).toBeLessThan(3000);
  },
);

test.for([
  ["failed", 0],
  ["unclear", 0],
  ["busy", 0],
  ["failed", 300],
] as const)(
  "a retry after %s goes within seconds, ahead of 600 messages that are always refused and behind %i",
  async ([answer, older]) => {
    const late = { ...failingOnce(answer), retryAfter: 4000, times: 2 } as Step;
    const history = await play([0, refused(older)], [5, late], [100, refused(600)]);
    const starts = history.filter((line) => line.endsWith(`starts lane-0/m${older}`));
    const [first, , third] = starts.map((line) => parseInt(line));
    expect(third! - first!).toBeLessThan(2 * (4000 + 3000));
  },
);

test("a broker's quick messages do not each wait for another slow retry", async () => {
  const hanging = { ...refused(3), takes: 700, answer: "running" } as Step;
  const history = await playIn({ ...lane, kind: "source", concurrency: 1, ratePerSecond: 20 }, [
    [0, hanging],
    [0, { does: "stream", lane: 0, count: 100, takes: 2 }],
  ]);
  // Their rate takes 5 s, and the retries may have as long again, and a turn between two receives.
  expect(parseInt(history.findLast((line) => line.endsWith(": delivered"))!)).toBeLessThan(20_000);
});

test("an adopted message whose acknowledgement fails is not sent a second time", async () => {
  const [first, plain] = [failingOnce("postponed"), failingOnce("delivered")];
  const source = { ...lane, kind: "source", concurrency: 1 } as const;
  const steps = [
    { does: "break store", relay: 0, span: 2500, fault: "fails", calls: "source" },
    { does: "pause", lane: 1, span: 300 },
    { ...first, keys: "b" },
    { ...plain, keys: "b" },
    { ...plain, keys: "ab", count: 2 },
  ].map((step): [number, Step] => [0, step as Step]);
  const lanes = [source, { ...source, ratePerSecond: 4 }];
  const terms = { grace: 1000, pageRows: 1000, hasFollowers: false } as const;
  const startsOfAdopted = [];
  // Chance decides which calls fail.
  for (let seed = 1; seed <= 100; seed++) {
    const { verdict, history } = await simulate({ ...terms, seed, lanes, steps });
    expect(verdict).toBeUndefined();
    if (history.some((line) => line.endsWith("adopts lane-0/b1")))
      startsOfAdopted.push(history.filter((line) => line.endsWith("starts lane-0/b1")).length);
  }
  expect(new Set(startsOfAdopted)).toEqual(new Set([1]));
});
