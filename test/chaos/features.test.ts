import { describe, expect, test } from "vitest";
import type { History, Sent } from "../../chaos/checker/history.js";
import { tickName } from "../../chaos/checker/schedules.js";
import {
  committed,
  effect,
  fault,
  job,
  letter,
  order,
  request,
  RULES,
  run,
  verdict,
} from "./histories.js";

const posted = (message: string, at: number, more = {}) =>
  request(at, at + 5, { route: "job", message, ...more });
const throughBroker = { ...RULES, broker: "pulled" } as const;

describe("replacing", () => {
  const send = (name: string, at: number, dueAt?: number) =>
    order(name, at, { ...job(), replaceKey: "k", dueAt });
  const endings = [committed("a", 5), committed("b", 25)];
  const done = (...names: string[]) => names.map((name) => effect(`${name}.1`, 200));
  const cancel = (wasStopped: boolean, dueAt?: number) => ({
    endings,
    orders: [send("a", 0, dueAt), { ...order("b", 20), cancel: { replaceKey: "k", wasStopped } }],
  });

  test("a later send takes the place of one that is not yet due", () => {
    const both = { endings, orders: [send("a", 0, 100), send("b", 20, 100)] };
    expect(verdict({ ...both, effects: done("b") })).toEqual([]);
    expect(verdict({ ...both, effects: done("a", "b") })).toContain("replacing a.1 b.1");
    expect(verdict(both)).toEqual(["replacing b.1"]);
  });

  test("of sends at once, exactly one is left", () => {
    const both = { endings, orders: [send("a", 0, 100), send("b", 1, 100)] };
    expect(verdict({ ...both, effects: done("a") })).toEqual([]);
    expect(verdict({ ...both, effects: done("b") })).toEqual([]);
    expect(verdict({ ...both, effects: done("a", "b") })).toContain("replacing a.1 b.1");
    expect(verdict(both)).toEqual(["replacing a.1 b.1"]);
  });

  test("one that was about to start is not retried, unless a broker has it", () => {
    const both = { endings, orders: [send("a", 0), send("b", 20)], effects: done("b") };
    const requests = [posted("a.1", 30), posted("a.1", 90)];
    expect(verdict({ ...both, requests: requests.slice(1) })).toEqual([]);
    expect(verdict({ ...both, requests })).toEqual(["replacing a.1 b.1"]);
    expect(verdict({ ...both, requests, rules: throughBroker })).toEqual([]);
  });

  test("after cancel() has answered true, no attempt starts", () => {
    expect(verdict({ ...cancel(true), requests: [posted("a.1", 10)] })).toEqual([]);
    expect(verdict({ ...cancel(true), requests: [posted("a.1", 30)] })).toEqual(["replacing a.1"]);
    expect(verdict({ orders: cancel(true).orders.slice(1) })).toEqual(["replacing"]);
  });

  test("true is wrong for a message whose request in flight succeeds", () => {
    const requests = [posted("a.1", 10, { to: 200, answer: 204 })];
    expect(verdict({ ...cancel(true), requests, effects: done("a") })).toEqual(["replacing a.1"]);
  });

  test("true is right for a message whose success was not stored, and whose next try failed", () => {
    const requests = [posted("a.1", 6, { answer: 204 }), posted("a.1", 12, { answer: 502 })];
    expect(verdict({ ...cancel(true), requests, effects: done("a") })).toEqual([]);
  });

  test("false means that nothing changed, and is wrong for a message that waits", () => {
    expect(verdict({ ...cancel(false), effects: done("a") })).toEqual([]);
    expect(verdict(cancel(false))).toEqual(["replacing a.1"]);
    expect(verdict({ ...cancel(false, 100), effects: done("a") })).toEqual(["replacing a.1"]);
  });

  test("a failover may undo a cancel", () => {
    const faults = [fault("failover", 15, 28)];
    expect(verdict({ ...cancel(true), requests: [posted("a.1", 30)], faults })).toEqual([]);
  });
});

describe("erasing", () => {
  const of = (user: string, more: Partial<Sent> = {}) => ({ ...job(), user, ...more });
  const erased = {
    orders: [order("t", 0, of("u4"))],
    erasures: [{ user: "u4", from: 10, to: 20 }],
  };

  test("an erased message neither starts nor stays, but one in flight may finish", () => {
    const finished = { requests: [posted("t.1", 18)], effects: [effect("t.1", 22)] };
    expect(verdict({ ...erased, ...finished })).toEqual([]);
    expect(verdict({ ...erased, requests: [posted("t.1", 30)] })).toEqual(["erasing t.1"]);
    const erasures = [{ ...erased.erasures[0]!, left: ["t.1"] }];
    expect(verdict({ ...erased, erasures })).toEqual(["erasing t.1"]);
  });

  test("some erasure must finish", () => {
    const erasures = ["a", "b", "c"].map((user) => ({ user, from: 10 }));
    expect(verdict({ erasures })).toEqual(["erasing"]);
    expect(verdict({ erasures: [...erasures, { user: "c", from: 10, to: 20 }] })).toEqual([]);
  });

  test("the resend on a new connection is no new start, but the try after it is", () => {
    const requests = [18, 24, 30].map((at) => posted("t.1", at, { answer: "ECONNRESET" }));
    expect(verdict({ ...erased, requests: requests.slice(0, 2) })).toEqual([]);
    expect(verdict({ ...erased, requests })).toEqual(["erasing t.1"]);
  });

  test("a broker still delivers its copy, but gets none of a message that was not due", () => {
    const late = { ...erased, rules: throughBroker, requests: [posted("t.1", 200)] };
    expect(verdict(late)).toEqual([]);
    const orders = [order("t", 0, of("u4", { dueAt: 100 }))];
    expect(verdict({ ...late, orders })).toEqual(["erasing t.1"]);
  });

  test("another user's message arrives, and waits in its key only until the erasure", () => {
    const orders = [order("t", 0, of("u4", { key: "k" }), of("u42", { key: "k" }))];
    expect(verdict({ ...erased, orders, effects: [effect("t.2", 15)] })).toEqual([]);
    expect(verdict({ ...erased, orders, effects: [effect("t.2", 5)] })).toEqual(["4 t.1 t.2"]);
    expect(verdict({ ...erased, orders })).toEqual(["2 t.2"]);
  });
});

describe("onDead", () => {
  const undo = (id = "t.1") => ({ ...effect("t.1", 60, "undo"), cause: { id, lane: "job" } });
  const after = (deaths: number, ...undone: History["effects"]) =>
    verdict({
      rules: { ...RULES, onDead: { job: "undo" } },
      orders: [order("t", 0, job())],
      runs: [10, 30].map((at) => run("t.1", at, at + 1, { fate: "gives up" })),
      deadLetters: [letter("t.1", 20), letter("t.1", 40)].slice(0, deaths),
      effects: [effect("t.1", 50), ...undone],
    });

  test("each death sends one, and nothing else does", () => {
    expect([after(0), after(1, undo()), after(2, undo(), undo())]).toEqual([[], [], []]);
    expect(after(0, undo())).toEqual(["onDead t.1"]);
    expect(after(1, undo(), undo())).toEqual(["onDead t.1"]);
    expect(after(2, undo())).toEqual(["onDead t.1"]);
  });

  test("it names its dead letter", () => {
    expect(after(1, undo("another"))).toEqual(["onDead t.1"]);
  });
});

describe("groups", () => {
  const limits = [{ route: "job", carrier: "relay", concurrency: 4, groupConcurrency: 2 }];
  /** The messages start in order, `gap` apart, and each takes 5 ms. */
  function served(groups: string, gap: number, lastBy = "relay-a"): string[] {
    const orders = [order("t", 0, ...[...groups].map((group) => ({ ...job(), group })))];
    const names = orders[0]!.messages.map(({ name }) => name);
    return verdict({
      orders,
      rules: { ...RULES, limits },
      effects: names.map((name) => effect(name, 500)),
      requests: names.map((name, at) =>
        posted(name, at * gap, at === names.length - 1 && { process: lastBy }),
      ),
    });
  }

  test("each keeps to its own limit", () => {
    expect(served("aabb", 1)).toEqual([]);
    expect(served("aaab", 1)).toEqual(["groups t.1 t.2 t.3"]);
  });

  test("none waits for another's backlog in one relay", () => {
    expect(served("aaaab", 10)).toEqual([]);
    expect(served("aaaaaaaaab", 10)).toEqual(["groups t.10"]);
    expect(served("aaaaaaaaab", 10, "relay-b")).toEqual([]);
  });
});

describe("schedules", () => {
  const schedule = { route: "tick", period: 1000, epoch: 0, from: 500, to: 3500, isWatched: true };
  const [first, second] = [tickName(1000, "a"), tickName(2000, "a")];
  const ticks = [effect(first, 1010, "tick"), effect(second, 2010, "tick")];
  const ticked = (parts: Partial<History>) =>
    verdict({ rules: { ...RULES, schedule }, effects: ticks, ...parts });

  test("a tick is sent once, even where the inbox hides the second", () => {
    expect(ticked({})).toEqual([]);
    const again = tickName(1000, "b");
    const requests = [posted(again, 1020, { route: "tick", answer: 204 })];
    expect(ticked({ requests })).toEqual([`schedules ${again} ${first}`]);
  });

  test("it does not come early, and takes effect once it has been sent", () => {
    const early = effect(second, 1500, "tick");
    expect(ticked({ effects: [ticks[0]!, early] })).toEqual([`schedules ${second}`]);
    const requests = [posted(second, 2010, { route: "tick" })];
    expect(ticked({ effects: [ticks[0]!], requests })).toEqual([`schedules ${second}`]);
  });

  test("one may be skipped while the relays are away, but not while the receiver is", () => {
    const skipped = (kind: string) =>
      ticked({ effects: [ticks[0]!], faults: [fault(kind, 1900, 3100)] });
    expect(skipped("kill-relay")).toEqual([]);
    expect(skipped("kill-receiver")).toEqual(["schedules"]);
  });
});
