import { type ChildProcess, spawn } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { command } from "twinbox";
import { expect, onTestFinished, test } from "vitest";
import type { Attempt } from "../../src/telemetry/channels.js";
import { onEachStore, sqliteDatabase, type TestDatabase } from "../support/databases.js";
import { freePort } from "../support/free-port.js";
import { jobSender, numbered, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, keysOf, testService } from "../support/services.js";

const PROGRAM = fileURLToPath(new URL("crashing-program.js", import.meta.url));

/** Sends up to 20 times a second, until the function that it gives is called. */
function keepSending(send: () => Promise<unknown>) {
  let isSending = true;
  const sending = (async () => {
    for (; isSending; await sleep(50)) await send();
  })();
  const stop = () => ((isSending = false), sending);
  onTestFinished(stop);
  return stop;
}

/** A process that a supervisor restarts, and two lanes of steady traffic for it. */
async function crashingShop(db: TestDatabase, attempts: number, lease?: string) {
  const port = await freePort();
  const [job, other] = ["job", "other"].map((name) =>
    command(name, { to: "shop", path: `/${name}`, retry: { attempts, maxDelay: "1s" } }),
  );
  const urls = { shop: `http://127.0.0.1:${port}` };
  const shop = testService({ name: "shop", store: db.open(), sends: [job!, other!], urls });
  await shop.migrate();
  const send = (...data: string[]) =>
    shop.transaction(async (tx) => {
      await shop.sendMany(tx, job!, data);
      await shop.send(tx, other!, "healthy");
    });

  const run = { crashes: 0, isOver: false, child: undefined as ChildProcess | undefined };
  function start() {
    const settings = JSON.stringify({ address: db.address, port, attempts, lease });
    const env = { ...process.env, TWINBOX_SIGNING_KEY: keysOf("shop").signingKey };
    run.child = spawn(process.execPath, [PROGRAM, settings], { env, stdio: "ignore" });
    run.child.on("exit", () => run.isOver || (run.crashes++, start()));
  }
  onTestFinished(() => void ((run.isOver = true), run.child?.kill("SIGKILL")));
  await send("before", "killer", "after");
  start();

  async function untilOneIsDead() {
    const stop = keepSending(() => send("healthy"));
    await eventually(async () => expect(await shop.dead.count()).toBeGreaterThan(0), 100_000);
    await stop();
    await untilCounts(shop, 0, 1);
    return shop.dead.list();
  }
  return { shop, run, untilOneIsDead };
}

const killer = { data: "killer", attempts: 3, error: expect.stringContaining("crashed 3 times") };

// With one attempt, a neighbour that spent any would be a dead letter too.
onEachStore((createDatabase) => {
  test("a message that kills its relay's process dies alone", { timeout: 150_000 }, async () => {
    const { run, untilOneIsDead } = await crashingShop(await createDatabase(), 1, "1500ms");
    expect(await untilOneIsDead()).toMatchObject([killer]);
    // One unseen, two that cast suspicion, and three alone.
    expect(run.crashes).toBe(6);
  });

  test("a message that kills its receiver dies alone", { timeout: 150_000 }, async () => {
    const { shop, untilOneIsDead } = await crashingShop(await createDatabase(), 100);
    await shop.relay();
    const [letter, ...others] = await untilOneIsDead();
    expect([letter, others]).toMatchObject([{ data: "killer", error: killer.error }, []]);
  });
});

test("a receiver's crash costs the requests in flight no attempt", async () => {
  let crashes = 0;
  const receiver = await scriptedReceiver(({ data }) => {
    if (crashes === 2) return 204;
    if (data !== "m8") return;
    crashes++;
    for (const response of receiver.load.open) response.destroy();
  });
  const flow = { retry: { attempts: 1, maxDelay: 100 } };
  const { shop, send } = await jobSender(await sqliteDatabase(), receiver.url, flow);
  await send(...numbered("m", 8));
  await shop.relay();
  await untilCounts(shop);
  expect(new Set(receiver.arrivals.map(({ attempt }) => attempt))).toEqual(new Set([1]));
});

test.each([1, 5])(
  "a balancer that breaks every connection kills none of %i messages",
  async (count) => {
    let isEmpty = true;
    const receiver = await scriptedReceiver((_, response) => (isEmpty ? response.destroy() : 204));
    const flow = { retry: { minDelay: 1, maxDelay: 100 } };
    const { shop, send } = await jobSender(await sqliteDatabase(), receiver.url, flow);
    await send(...numbered("m", count));
    await shop.relay();
    await eventually(() => expect(receiver.arrivals.length).toBeGreaterThan(7 * count));
    isEmpty = false;
    await untilCounts(shop);
  },
);

test("suspicion outlasts a drain(), so that drains alone find the message too", async () => {
  const receiver = await scriptedReceiver(({ data }, response) =>
    data === "killer" ? response.destroy() : 204,
  );
  const flow = { concurrency: 1, retry: { minDelay: 50, maxDelay: 50 } };
  const { shop, send } = await jobSender(await sqliteDatabase(), receiver.url, flow);
  const [id] = await send("killer");
  await eventually(async () => {
    // So it is first in each drain, as it is where drains are minutes apart.
    await shop.messages.runNow({ id });
    await send("healthy");
    await shop.drain();
    expect(await shop.dead.list()).toMatchObject([{ data: "killer", error: killer.error }]);
  });
});

test("a suspect gets no free resend, which would crash the next receiver behind a balancer", async () => {
  // Healthy messages leave connections open, so each try of the killer is reset on a reused one.
  const receiver = await scriptedReceiver(({ data }, response) =>
    data === "killer" ? response.destroy() : 204,
  );
  const flow = { retry: { minDelay: 1, maxDelay: 100 } };
  const { shop, send } = await jobSender(await sqliteDatabase(), receiver.url, flow);
  await shop.relay();
  await send(...numbered("early", 20));
  await untilCounts(shop);
  let tries = 0;
  const count = (attempt: unknown) => void (tries += +((attempt as Attempt).kind === "broken"));
  subscribe("twinbox:attempt", count);
  onTestFinished(() => void unsubscribe("twinbox:attempt", count));
  await send("killer");
  const stop = keepSending(() => send(...numbered("healthy", 3)));
  await eventually(async () => expect(await shop.dead.list()).toMatchObject([{ data: "killer" }]));
  await stop();
  // Only the first try was sent twice.
  expect(receiver.seen().filter((data) => data === "killer")).toHaveLength(tries + 1);
});

test("after a relay's crash, a message that is only marked keeps its free resend", async () => {
  const [db, errors] = [await sqliteDatabase(), [] as unknown[]];
  const receiver = await scriptedReceiver(async (_, response) => {
    if (receiver.arrivals.length === 2) return response.destroy();
    errors.push(...(await shop.messages.list()).flatMap(({ error }) => error ?? []));
    return 204;
  });
  const { shop, send } = await jobSender(db, receiver.url, { concurrency: 1 });
  const lane = { service: "shop", name: "working job", kind: "command" } as const;
  await db.open().rows.note({ lane, token: "working" }, 60_000);
  await send("first", "reset");
  await shop.relay();
  await untilCounts(shop);
  expect([receiver.seen(), errors]).toEqual([["first", "reset", "reset"], []]);
});

test.each([
  ["only the first break after an answer", true, ["first"]],
  ["no break without a known answer", undefined, []],
])("%s counts as a crash", async (_, isAnswered, dead) => {
  const db = await sqliteDatabase();
  const receiver = await scriptedReceiver((_, response) => response.destroy());
  const { shop, send } = await jobSender(db, receiver.url);
  const entry = { crashes: 4, breaks: 4, changedAt: Date.now(), isAnswered };
  const entries = (await send("first", "second")).map((id) => [id, entry]);
  const lane = { service: "shop", name: "suspects job", kind: "command" } as const;
  await db.open().rows.note({ lane, token: JSON.stringify(Object.fromEntries(entries)) }, 60_000);
  await shop.drain();
  expect(receiver.seen().slice(0, 2)).toEqual(["first", "second"]);
  expect((await shop.dead.list()).map(({ data }) => data)).toEqual(dead);
});

test("crashes that an earlier relay stored still count", async () => {
  const [db, receiver] = [await sqliteDatabase(), await scriptedReceiver()];
  const { shop, send } = await jobSender(db, receiver.url);
  const [killerId, suspectId] = await send("killer", "suspect");
  const changedAt = Date.now();
  const token = `{"${killerId}":{"crashes":5,"changedAt":${changedAt}},"${suspectId}":{"crashes":4,"changedAt":${changedAt}}}`;
  const lane = { service: "shop", name: "suspects job", kind: "command" } as const;
  await db.open().rows.note({ lane, token }, 60_000);
  await shop.drain();
  expect(receiver.seen()).toEqual(["suspect"]);
  expect(await shop.dead.list()).toMatchObject([killer]);
});
