import { setTimeout as sleep } from "node:timers/promises";
import { command } from "twinbox";
import { expect, onTestFinished, test, vi } from "vitest";
import { onEachStore, sqliteDatabase } from "../support/databases.js";
import { jobSender, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, latch, routeServer, testService } from "../support/services.js";

onEachStore((createDatabase) => {
  test("a handler that outlasts its relay's stop is delivered, with one attempt", async () => {
    const [db, server, mayFinish] = [await createDatabase(), await routeServer(), latch()];
    const job = command("job", { to: "shop", path: "/job", timeout: "4s", retry: { attempts: 1 } });
    const urls = { shop: server.url };
    const shop = testService({
      name: "shop",
      store: db.open(),
      sends: [job],
      receives: [job],
      urls,
    });
    let runs = 0;
    server.mount(shop.handler(job, () => (runs++, mayFinish.opened), { transaction: false }));
    await shop.migrate();
    await shop.transaction((tx) => shop.send(tx, job, {}));
    const old = await shop.relay({ grace: 50 });
    await eventually(() => expect(runs).toBe(1));
    await old.stop();
    await shop.relay();
    await eventually(async () => expect((await shop.status()).lanes[0]?.lastError).toMatch(/409/));
    mayFinish.open();
    await untilCounts(shop);
    expect(runs).toBe(1);
  });
});

/** A lane whose one message always meets a copy that still runs. */
async function hungLane() {
  let reading: Promise<unknown> | undefined;
  const receiver = await scriptedReceiver(async (_, response) => {
    // A real receiver waits seconds for its turn, which is longer than a slow clock takes.
    if (ahead.isSlow) await reading;
    return response.writeHead(409).end('{"code":"IN_PROGRESS"}');
  });
  const store = (await sqliteDatabase()).open();
  const [{ tally }, { now }] = [store.rows, Date];
  const ahead = { store: 0, host: 0, isStalled: false, isSlow: false };
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + ahead.host);
  onTestFinished(() => clock.mockRestore());
  store.rows.tally = async (...request) => {
    if (request[0].service === "shop") return tally(...request);
    if (ahead.isStalled) await new Promise(() => {});
    if (ahead.isSlow) await (reading = sleep(400));
    return { now: now() + ahead.store, lanes: [] };
  };
  const flow = { timeout: "1m", retry: { attempts: 1, maxDelay: 200 } };
  const { shop, send } = await jobSender({ open: () => store }, receiver.url, flow);
  await send("a");
  async function tryAgain(deliver: () => unknown = () => shop.drain()) {
    const count = receiver.arrivals.length;
    await eventually(async () => {
      await deliver();
      expect(receiver.arrivals.length).toBeGreaterThan(count);
    });
  }
  return { shop, ahead, tryAgain };
}

test("a hung handler's message dies 30 s past its timeout, even with drain() alone", async () => {
  const { shop, ahead, tryAgain } = await hungLane();
  await tryAgain();
  ahead.store = 60_000;
  await tryAgain();
  expect(await shop.status()).toMatchObject({ pending: 1, dead: 0 });
  ahead.store = 90_100;
  await tryAgain();
  expect(await shop.status()).toMatchObject({ pending: 0, dead: 1 });
});

test("a database that does not tell its time holds up no drain, and loses no excuse", async () => {
  const { shop, ahead, tryAgain } = await hungLane();
  await tryAgain();
  ahead.isStalled = true;
  await tryAgain();
  expect((await shop.status()).lanes).toMatchObject([{ state: "unowned", pending: 1 }]);
  Object.assign(ahead, { isStalled: false, store: 90_100 });
  await tryAgain();
  expect(await shop.status()).toMatchObject({ pending: 0, dead: 1 });
});

test("it dies too where the database is always slow to tell its time", async () => {
  const { shop, ahead, tryAgain } = await hungLane();
  ahead.isSlow = true;
  await eventually(async () => {
    ahead.store += 100_000;
    await tryAgain();
    expect(await shop.status()).toMatchObject({ pending: 0, dead: 1 });
  });
});

test("a host's clock that jumps ends no excuse of a copy that still runs", async () => {
  const { shop, ahead, tryAgain } = await hungLane();
  await tryAgain();
  ahead.host += 240_000;
  const relay = await shop.relay();
  // By the second request, the first one's answer is judged.
  for (const jump of [0, 0, 240_000, 0, 0]) {
    ahead.host += jump;
    await tryAgain(() => {});
  }
  await relay.stop();
  expect(await shop.status()).toMatchObject({ pending: 1, dead: 0 });
});

test("an application's own 409 is a failure", async () => {
  const receiver = await scriptedReceiver(() => 409);
  const flow = { retry: { attempts: 1 } };
  const { shop, send } = await jobSender(await sqliteDatabase(), receiver.url, flow);
  await send("a");
  await shop.drain();
  expect(await shop.dead.list()).toMatchObject([{ error: "HTTP 409" }]);
});
