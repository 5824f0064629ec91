import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, ProxyAgent } from "undici";
import { describe, expect, onTestFinished, test } from "vitest";
import { httpCourier } from "../../src/relay/http/http-courier.js";
import { withDefaults } from "../../src/contracts/flow.js";
import { startBreakableProxy } from "../support/breakable-proxy.js";
import { sqliteDatabase } from "../support/databases.js";
import { httpProxy } from "../support/http-proxy.js";
import { jobSender, numbered, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, latch } from "../support/services.js";

const once = { retry: { attempts: 1 } };

const WAYS = {
  "by default": async () => undefined,
  "through a dispatcher": async () => new Agent(),
  "through a proxy": async (url: string) => new ProxyAgent((await httpProxy(url)).url),
};

async function entryFor(way: keyof typeof WAYS, url: string) {
  const dispatcher = await WAYS[way](url);
  onTestFinished(() => dispatcher?.destroy());
  return { url, dispatcher };
}

function courierTo({ url, dispatcher }: Awaited<ReturnType<typeof entryFor>>, mayResend = true) {
  const courier = httpCourier({
    url: new URL(url),
    access: { headers: {}, dispatcher },
    flow: withDefaults({}),
    token: async () => "token",
  });
  onTestFinished(() => courier.close());
  const row = { position: "1", id: "1", source: "shop", type: "job", time: 0, attempts: 0 };
  return async (data: string) => {
    await courier.prepare!();
    const [result] = await courier.carry(
      [{ ...row, payload: JSON.stringify(data) }],
      async () => mayResend,
    );
    // undici frees a connection one turn after its answer.
    await new Promise(setImmediate);
    return result;
  };
}

describe.each(Object.keys(WAYS) as (keyof typeof WAYS)[])("%s", (way) => {
  test.each(["resetAndDestroy", "destroy"] as const)(
    "a request that meets a dropped idle connection (%s) is sent again on a new one, at no cost",
    async (drop) => {
      const [used, dropped, allCame] = [new Set<Socket>(), new Set<Socket>(), latch()];
      const receiver = await scriptedReceiver(async (_, { socket }) => {
        if (dropped.has(socket!)) return void socket![drop]();
        if (used.add(socket!).size === 8) allCame.open();
        await allCame.opened;
        return 204;
      });
      const entry = await entryFor(way, receiver.url);
      const { shop, send } = await jobSender(await sqliteDatabase(), entry, once);
      await send(...numbered("early", 8));
      await shop.relay();
      await untilCounts(shop);

      for (const socket of used) dropped.add(socket);
      await send("late");
      await eventually(async () => expect((await shop.status()).pending).toBe(0));
      expect(await shop.dead.list()).toEqual([]);
      const tries = receiver.arrivals.filter(({ data }) => data === "late");
      expect(tries.map(({ attempt }) => attempt)).toEqual([1, 1]);
      expect(receiver.accepted).toContain("late");
    },
  );

  test("only a silent reset of a used connection earns a resend, and only one", async () => {
    const receiver = await scriptedReceiver(({ data }, { socket }) => {
      if (data === "fine") return 204;
      socket!.end(data === "half an answer" ? "HTTP/1.1 2" : "");
    });
    const carry = courierTo(await entryFor(way, receiver.url));
    const kinds = [];
    for (const data of ["on new", "fine", "on used", "fine", "half an answer"]) {
      kinds.push((await carry(data))!.kind);
    }
    expect(kinds).toEqual(["broken", "delivered", "broken", "delivered", "broken"]);
    expect(receiver.seen().join()).toBe("on new,fine,on used,on used,fine,half an answer");
  });

  test("a message that takes the receiver down is suspected, and the next meets an outage", async () => {
    const receiver = await scriptedReceiver(({ data }) =>
      data === "fine" ? 204 : void receiver.close(),
    );
    const carry = courierTo(await entryFor(way, receiver.url));
    await carry("fine");
    expect(await carry("crash")).toEqual({
      kind: "broken",
      error: expect.stringContaining("The connection broke"),
    });
    expect(await carry("fine")).toEqual({
      kind: "outage",
      error: expect.stringContaining(`Cannot connect to ${receiver.url}`),
    });
  });
});

test("a relay whose lease has run out resends nothing", async () => {
  const receiver = await scriptedReceiver(({ data }, response) =>
    data === "fine" ? 204 : void response.destroy(),
  );
  const carry = courierTo({ url: receiver.url, dispatcher: undefined }, false);
  await carry("fine");
  expect(await carry("reset")).toMatchObject({ kind: "broken" });
  expect(receiver.seen()).toEqual(["fine", "reset"]);
});

test("resends keep to the lane's rate, and cost nothing", async () => {
  const [sixCame, twelveCame, times] = [latch(), latch(), [] as number[]];
  const errors: string[] = [];
  // Six requests open six connections, and the next six are all dropped at once.
  const receiver = await scriptedReceiver(async (_, { socket }) => {
    const count = times.push(performance.now());
    if (count > 12)
      errors.push(...(await shop.messages.list()).flatMap(({ error }) => error ?? []));
    if (count === 6) sixCame.open();
    if (count === 12) twelveCame.open();
    await (count <= 6 ? sixCame : twelveCame).opened;
    return count > 6 && count <= 12 ? void socket!.destroy() : 204;
  });
  const entry = await entryFor("through a dispatcher", receiver.url);
  const flow = { ...once, ratePerSecond: 5 };
  const { shop, send } = await jobSender(await sqliteDatabase(), entry, flow);
  await send(...numbered("early", 6));
  await shop.relay();
  await untilCounts(shop);

  await send(...numbered("late", 6));
  await untilCounts(shop);
  expect(receiver.accepted).toHaveLength(12);
  expect(errors).toEqual([]);
  // Six resends at once would take a few milliseconds, and six in turn take a second.
  expect(times.at(-1)! - times.at(-6)!).toBeGreaterThan(500);
});

test("a message that was erased in flight is not resent", async () => {
  const [hasCome, isErased] = [latch(), latch()];
  const receiver = await scriptedReceiver(async ({ data }, { socket }) => {
    if (data !== "erased") return 204;
    hasCome.open();
    await isErased.opened;
    socket!.destroy();
  });
  const entry = await entryFor("through a dispatcher", receiver.url);
  const { shop, job, send } = await jobSender(await sqliteDatabase(), entry, { concurrency: 1 });
  await send("first");
  await shop.relay();
  await untilCounts(shop);
  await shop.transaction((tx) => shop.send(tx, job, "erased", { id: "e" }));
  await hasCome.opened;
  expect(await shop.messages.erase({ id: "e" })).toBe(1);
  isErased.open();
  await send("last");
  await untilCounts(shop);
  expect(receiver.seen()).toEqual(["first", "erased", "last"]);
});

test("receivers that join a layer-4 balancer under a backlog get work, and no request fails for it", async () => {
  async function scaleUp(way: keyof typeof WAYS) {
    const slowly = () => sleep(250, 204);
    const receivers = await Promise.all(numbered("", 6).map(() => scriptedReceiver(slowly)));
    let [turn, serving] = [0, 2];
    const balancer = await startBreakableProxy(() =>
      Number(new URL(receivers[turn++ % serving]!.url).port),
    );
    onTestFinished(balancer.close);
    const entry = await entryFor(way, `http://127.0.0.1:${balancer.port}`);
    const { shop, send, log } = await jobSender(await sqliteDatabase(), entry, once);
    await send(...numbered("", 6000));
    const relay = await shop.relay();
    await eventually(() => expect(receivers[0]!.accepted.length).toBeGreaterThan(100));

    serving = 6;
    const idle = () => receivers.filter(({ accepted }) => accepted.length < 20);
    await eventually(() => expect(idle().length).toBe(0), 40_000);
    await relay.stop();
    const seen = receivers.flatMap((receiver) => receiver.seen());
    expect(new Set(seen).size).toBe(seen.length);
    expect(await shop.status()).toMatchObject({ pending: 6000 - seen.length, dead: 0 });
    expect(log.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
    // Connections are still kept between requests.
    expect(turn).toBeLessThan(seen.length / 4);
  }
  await Promise.all([scaleUp("by default"), scaleUp("through a dispatcher")]);
});
