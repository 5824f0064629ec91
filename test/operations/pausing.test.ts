import { hostname } from "node:os";
import { command, event, subscription } from "twinbox";
import { testKit } from "twinbox/testing";
import { expect, onTestFinished, test } from "vitest";
import { onEachStore, sqliteDatabase } from "../support/databases.js";
import { jobSender, numbered, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, latch, testService } from "../support/services.js";

const untilLogged = (log: { message: string }[], message: string) =>
  eventually(() => expect(log.map((line) => line.message)).toContain(message));

onEachStore((createDatabase) => {
  test("a pause lets the request in flight finish, starts no other, and spends no attempt", async () => {
    const [db, slow] = [await createDatabase(), latch()];
    const receiver = await scriptedReceiver(() => slow.opened.then(() => 204));
    const { shop, send, log } = await jobSender(db, receiver.url, { concurrency: 1 });
    const { shop: operator } = await jobSender(db, receiver.url);
    await send("a", "b", "c");
    await shop.relay();
    await eventually(() => expect(receiver.seen()).toEqual(["a"]));

    expect(await operator.pause("job")).toEqual({ notice: null });
    await untilLogged(log, "An operator has paused the lane");
    slow.open();
    await untilCounts(operator, 2);
    expect(await operator.drain()).toEqual({ delivered: 0, failed: 0, remaining: 2 });
    expect((await operator.status()).lanes).toMatchObject([
      { state: "paused", owner: `${hostname()}:${process.pid}`, pending: 2 },
    ]);
    // The relay had read this row already.
    await db.sql(`delete from ${db.table("outbox")} where payload = '"b"'`);
    await operator.resume("job");
    await untilCounts(operator);
    expect(receiver.arrivals).toMatchObject([
      { data: "a", attempt: 1 },
      { data: "c", attempt: 1 },
    ]);
  });

  test("a pause outlasts its process, and holds its own lane alone", async () => {
    const [db, receiver] = [await createDatabase(), await scriptedReceiver()];
    const paid = event("paid");
    const start = () =>
      testService({
        name: "shop",
        store: db.open(),
        publishes: [paid],
        subscribes: ["x", "y"].map((name) => subscription(name, { event: paid, path: `/${name}` })),
        urls: { shop: receiver.url },
      });
    const first = start();
    await first.migrate();
    await first.transaction((tx) => first.publish(tx, paid, "e"));
    for (const lane of ["paid", "x", "x"]) await first.pause(lane);
    await first.close();

    const shop = start();
    expect(await shop.drain()).toMatchObject({ delivered: 0, remaining: 1 });
    await shop.resume("paid");
    expect(await shop.drain()).toMatchObject({ delivered: 2, remaining: 1 });
    expect(receiver.arrivals).toMatchObject([{ path: "/y" }]);
    await shop.resume("x");
    expect(await shop.drain()).toMatchObject({ delivered: 1, remaining: 0 });
    await expect(shop.pause("z")).rejects.toThrow(`has no lane "z". Its lanes are: paid, x, y.`);
  });

  test("another process sees a lane's owner, rate and outage", async () => {
    const [db, receiver] = [await createDatabase(), await scriptedReceiver()];
    const { shop, send } = await jobSender(db, receiver.url);
    const { shop: operator } = await jobSender(db, receiver.url);
    const lane = async () => (await operator.status()).lanes[0]!;
    expect(await lane()).toMatchObject({ state: "unowned", owner: null, perSecond: null });
    const relay = await shop.relay();
    expect(await lane()).toMatchObject({ state: "running", perSecond: 0 });
    await send(...numbered("m", 20));
    await untilCounts(shop);
    await receiver.close();
    await send("lost");
    await eventually(async () => expect((await lane()).state).toBe("outage"));
    expect((await lane()).perSecond).toBeGreaterThan(0);
    expect((await lane()).perSecond).toBeLessThanOrEqual(20);
    await relay.stop();
    expect(await lane()).toMatchObject({ state: "unowned", owner: null, perSecond: null });
  });
});

test("a pause says so where an earlier release, which would go on, holds the lane", async () => {
  const db = await sqliteDatabase();
  const { shop } = await jobSender(db, "http://127.0.0.1:1");
  const old = await db.open().connect();
  await old.acquire(
    [{ service: "shop", name: "job", kind: "command" }],
    crypto.randomUUID(),
    60_000,
  );
  expect((await shop.pause("job")).notice).toContain("earlier twinbox");
});

test("the test kit leaves a paused lane alone", async () => {
  const job = command("job", { to: "shop", path: "/job" });
  const store = (await sqliteDatabase()).open();
  const urls = { shop: "http://127.0.0.1:1" };
  const shop = testService({ name: "shop", store, sends: [job], receives: [job], urls });
  shop.handler(job, () => {});
  const kit = await testKit(shop);
  onTestFinished(() => kit.close());
  await shop.transaction((tx) => shop.send(tx, job, "a"));
  await shop.pause("job");
  expect(await kit.deliver()).toEqual([]);
  await shop.resume("job");
  expect(await kit.deliver()).toMatchObject([{ outcome: "handled" }]);
});

test("status says so where a relay that knows no pauses takes a paused lane", async () => {
  const db = await sqliteDatabase();
  const { shop } = await jobSender(db, "http://127.0.0.1:1");
  expect(await shop.pause("job")).toEqual({ notice: null });
  const earlier = await db.open().connect();
  await earlier.acquire([{ service: "shop", name: "job", kind: "command" }], "nameless", 60_000);
  await earlier.close();
  expect((await shop.status()).lanes[0]?.problem).toContain("knows no pauses");
  expect((await shop.pause("job")).notice).toContain("knows no pauses");
});
