import { describe, expect, test } from "vitest";
import type { History } from "../../chaos/checker/history.js";
import { effect, fault, job, letter, order, request, RULES, run, verdict } from "./histories.js";

const one = { orders: [order("t", 0, job())], effects: [effect("t.1", 900)] };
const answered = (answer: number | string, at: number, more = {}) =>
  request(at, at + 5, { route: "job", message: "t.1", answer, ...more });
const broke = (at: number) => answered("SocketError: other side closed", at);
const crashesAt = (times: number[]) =>
  times.map((at) => ({ ...effect("t.1", at), process: "receiver" }));

describe("attempts", () => {
  const runs = [run("t.1", 100, 105, { attempt: 2 })];

  test.each([500, 302, 404, 503, "Error: twinbox stopped waiting"])(
    "%s may spend one",
    (answer) => {
      expect(verdict({ ...one, runs, requests: [answered(answer, 10)] })).toEqual([]);
    },
  );

  test.each([
    ["a broken connection", broke(10)],
    ["a receiver whose database is away", answered(503, 10, { isUnavailable: true })],
    ["a copy that still runs", answered(409, 10)],
    ["a later failure", answered(500, 200)],
  ])("%s spends none", (_, met) => {
    expect(verdict({ ...one, runs, requests: [met] })).toEqual(["attempts t.1"]);
  });

  test("a copy that runs 30 s past the time-out spends one", () => {
    const late = { ...one, runs: [run("t.1", 40_000, 40_005, { attempt: 2 })] };
    const until = (at: number) => [answered(409, 10), answered(409, at)];
    expect(verdict({ ...late, requests: until(32_000) })).toEqual([]);
    expect(verdict({ ...late, requests: until(30_000) })).toEqual(["attempts t.1"]);
  });

  test("the last release spends them on a broken connection too", () => {
    const faults = [fault("upgrade", 0, 50)];
    expect(verdict({ ...one, runs, requests: [broke(10)], faults })).toEqual([]);
  });
});

describe("a death", () => {
  const dead = { ...one, deadLetters: [letter("t.1", 500)] };
  const requests = [answered(500, 10), answered(500, 20)];
  const thrown = [10, 20].map((at) => run("t.1", at + 1, at + 2, { fate: "throws" }));

  test("needs all its attempts spent on failures of the workload or a fault", () => {
    const faults = [fault("gateway-errors", 0, 30)];
    expect(verdict({ ...dead, requests, runs: thrown })).toEqual([]);
    expect(verdict({ ...dead, requests, faults })).toEqual([]);
    expect(verdict({ ...dead, requests })).toEqual(["attempts t.1"]);
    expect(verdict({ ...dead, requests: requests.slice(1), faults })).toEqual(["attempts t.1"]);
  });

  test("is not excused by a fault that gives no such answer, unless the handler ran", () => {
    const runs = thrown.map((each) => ({ ...each, fate: undefined }));
    for (const kind of ["database-restart", "upgrade"]) {
      const faults = [fault(kind, 0, 30)];
      expect(verdict({ ...dead, requests, faults })).toEqual(["attempts t.1"]);
      expect(verdict({ ...dead, requests, faults, runs })).toEqual([]);
    }
  });

  test("needs failures of its own after a replay", () => {
    const deadLetters = [letter("t.1", 500), letter("t.1", 800)];
    expect(verdict({ ...one, deadLetters, requests, runs: thrown })).toEqual(["attempts t.1"]);
  });

  test("may come to two copies at once, if both have failed enough", () => {
    const deadLetters = [letter("t.1", 500), letter("t.1", 500)];
    const both = { requests: [...requests, ...requests], runs: [...thrown, ...thrown] };
    expect(verdict({ ...one, deadLetters, ...both })).toEqual([]);
  });

  test("may come at once from a handler that gives up", () => {
    expect(verdict({ ...dead, runs: [run("t.1", 1, 2, { fate: "gives up" })] })).toEqual([]);
  });

  test("must come to a message that crashes its process, after three crashes at least", () => {
    const crashes = crashesAt([10, 20, 30]);
    expect(verdict({ ...dead, crashes })).toEqual([]);
    expect(verdict({ ...dead, crashes: crashes.slice(1) })).toEqual(["attempts t.1"]);
    expect(verdict({ ...one, crashes })).toEqual(["attempts t.1"]);
    expect(verdict({ ...dead, crashes: Array(13).fill(crashes[0]) })).toEqual(["attempts t.1"]);
  });

  test("by crashes needs crashes of its own after a replay", () => {
    const deadLetters = [letter("t.1", 500), letter("t.1", 800)];
    const crashed = (...times: number[]) =>
      verdict({ ...one, deadLetters, crashes: crashesAt(times) });
    expect(crashed(10, 20, 30, 40, 50, 60)).toEqual(["attempts t.1"]);
    expect(crashed(10, 20, 30, 610, 620, 630, 640, 650)).toEqual([]);
  });

  test("by crashes may wait for a pushing broker, until the attempts could have run out", () => {
    const pushed = { ...dead, rules: { ...RULES, broker: "pushing" as const } };
    const early = Array<number>(20).fill(10);
    expect(verdict({ ...pushed, crashes: crashesAt(early) })).toEqual([]);
    const late = crashesAt([...early, ...Array<number>(13).fill(4010)]);
    expect(verdict({ ...pushed, crashes: late })).toEqual(["attempts t.1"]);
  });

  test("of broken connections takes five, three of them alone", () => {
    const breaks = [10, 20, 30, 40, 50].map(broke);
    const reset = { ...dead, faults: [fault("kill-receiver", 0, 60)] };
    expect(verdict({ ...reset, requests: breaks })).toEqual([]);
    expect(verdict({ ...reset, requests: breaks.slice(1) })).toEqual(["attempts t.1"]);
    const neighbour = request(0, 36, { route: "job", message: "other" });
    expect(verdict({ ...reset, requests: [...breaks, neighbour] })).toEqual(["attempts t.1"]);
  });
});

describe("waiting", () => {
  const late: Partial<History> = { ...one, effects: [effect("t.1", 15_000)] };

  test("is bounded from the end of a fault, and refusals of others are no excuse", () => {
    expect(verdict(late)).toEqual(["waiting t.1"]);
    expect(verdict({ ...late, faults: [fault("kill-receiver", 100, 6000)] })).toEqual([]);
    expect(verdict({ ...late, faults: [fault("kill-receiver", 100, 4000)] })).toEqual([
      "waiting t.1",
    ]);
    expect(verdict({ ...late, faults: [fault("refusals", 100, 14_000)] })).toEqual(["waiting t.1"]);
  });

  test("begins when the message is due, and after a failure that a fault caused", () => {
    expect(verdict({ ...late, orders: [order("t", 0, { ...job(), dueAt: 6000 })] })).toEqual([]);
    const refused = { ...late, requests: [answered(429, 6000)] };
    expect(verdict({ ...refused, faults: [fault("refusals", 0, 6000)] })).toEqual([]);
    expect(verdict(refused)).toEqual(["waiting t.1"]);
  });

  test("allows for a backlog that moves, but not for later messages that pass", () => {
    const effects = [effect("a.1", 8000), effect("b.1", 16_000)];
    const sentAt = (a: number, b: number) => [order("a", a, job()), order("b", b, job())];
    expect(verdict({ orders: sentAt(0, 1), effects })).toEqual([]);
    expect(verdict({ orders: sentAt(1, 0), effects })).toEqual(["waiting b.1"]);
  });
});
