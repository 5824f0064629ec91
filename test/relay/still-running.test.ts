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

test("a hung handler's message dies 30 s past its timeout, even with drain() alone", async () => {
  const receiver = await scriptedReceiver((_, response) =>
    response.writeHead(409).end('{"code":"IN_PROGRESS"}'),
  );
  const flow = { timeout: "1m", retry: { attempts: 1, maxDelay: 200 } };
  const { shop, send } = await jobSender(await sqliteDatabase(), receiver.url, flow);
  const tryAgain = (count: number) =>
    eventually(async () => {
      await shop.drain();
      expect(receiver.arrivals.length).toBeGreaterThan(count);
    });
  const { now } = Date;
  let ahead = 0;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + ahead);
  onTestFinished(() => clock.mockRestore());
  await send("a");
  await tryAgain(0);
  ahead = 60_000;
  await tryAgain(receiver.arrivals.length);
  expect(await shop.status()).toMatchObject({ pending: 1, dead: 0 });
  ahead = 90_001;
  await tryAgain(receiver.arrivals.length);
  expect(await shop.status()).toMatchObject({ pending: 0, dead: 1 });
});

test("an application's own 409 is a failure", async () => {
  const receiver = await scriptedReceiver(() => 409);
  const flow = { retry: { attempts: 1 } };
  const { shop, send } = await jobSender(await sqliteDatabase(), receiver.url, flow);
  await send("a");
  await shop.drain();
  expect(await shop.dead.list()).toMatchObject([{ error: "HTTP 409" }]);
});
