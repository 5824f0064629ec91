import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { command } from "twinbox";
import { expect, test } from "vitest";
import { Pacer } from "../../src/relay/lane/pacer.js";
import { onEachStore } from "../support/databases.js";
import { freePort } from "../support/free-port.js";
import { jobSender, numbered, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, testService } from "../support/services.js";

test("no second holds more starts than the rate, however late the timers are and as owners change", () => {
  const lateness = fc.array(fc.oneof(fc.constant(0), fc.nat(20), fc.nat(3000)), { size: "large" });
  const holds = fc.property(fc.integer({ min: 1, max: 40 }), lateness, (rate, delays) => {
    let pacer = new Pacer(rate, 0);
    let now = 0;
    const starts = delays.map((late, index) => {
      now += pacer.wait(now) + late;
      if (index % 7 === 6) pacer = new Pacer(rate, now);
      pacer.spend(now, 1);
      return now;
    });
    return starts.slice(rate).every((at, index) => at - starts[index]! > 999.999);
  });
  fc.assert(holds, { seed: 1, numRuns: 300 });
});

onEachStore((createDatabase) => {
  test("concurrency holds across two relays and a hand-over, and nothing is sent twice", async () => {
    const db = await createDatabase();
    const receiver = await scriptedReceiver(() => sleep(15, 204));
    const one = await jobSender(db, receiver.url, { concurrency: 3 });
    const two = await jobSender(db, receiver.url, { concurrency: 3 });
    const first = await one.shop.relay({ lease: "1h" });
    await two.shop.relay();
    await two.send(...numbered("m", 120));
    await eventually(() => expect(receiver.accepted.length).toBeGreaterThan(20));
    await first.stop();
    await untilCounts(two.shop);
    expect(receiver.load.peak).toBe(3);
    expect(receiver.seen().sort()).toEqual(numbered("m", 120).sort());
  });

  test("the rate holds across relays that keep handing the lane over", async () => {
    const db = await createDatabase();
    const receiver = await scriptedReceiver();
    const one = await jobSender(db, receiver.url, { ratePerSecond: 4 });
    const two = await jobSender(db, receiver.url, { ratePerSecond: 4 });
    await one.send(...numbered("m", 6));
    // Counted from before the first start, so that a slow machine cannot shorten a gap.
    const startedAt = performance.now();
    const drainInBursts = async ({ shop } = one) => {
      while ((await shop.drain({ timeout: 150 })).remaining > 0);
    };
    await Promise.all([drainInBursts(one), drainInBursts(two)]);
    expect(receiver.arrivals.length).toBeGreaterThanOrEqual(6);
    receiver.arrivals.forEach(({ at }, n) => expect(at - startedAt).toBeGreaterThan(n * 240));
  });

  test("a hanging, a failing, an unreachable and an unknown lane delay no other", async () => {
    const db = await createDatabase();
    const receiver = await scriptedReceiver(({ path }) => ({ "/ok": 204, "/fails": 500 })[path]);
    await (await jobSender(db, receiver.url)).send("from newer code");
    const sends = ["hangs", "fails", "away", "ok"].map((name) =>
      command(name, { to: name === "away" ? "away" : "worker", path: `/${name}`, timeout: "1h" }),
    );
    const urls = { worker: receiver.url, away: `http://127.0.0.1:${await freePort()}` };
    const shop = testService({ name: "shop", store: db.open(), sends, urls });
    await shop.relay({ grace: 0 });
    for (const lane of sends) {
      await shop.transaction((tx) => shop.sendMany(tx, lane, numbered("m", 200)));
    }
    await untilCounts(shop, 601);
    expect((await shop.status()).lanes).toMatchObject([
      { name: "hangs", pending: 200 },
      { name: "fails", pending: 200 },
      { name: "away", pending: 200 },
      { name: "ok", pending: 0 },
      { name: "job", kind: "unknown", pending: 1, problem: expect.stringContaining("not declare") },
    ]);
  });

  test("a row that came with the largest count of attempts dies alone", async () => {
    const db = await createDatabase();
    const receiver = await scriptedReceiver(({ data }) => (data === "bad" ? 500 : 204));
    const { shop, send } = await jobSender(db, receiver.url);
    await send("bad", "good");
    await db.sql(`update ${db.table("outbox")} set attempts = 2147483647`);
    await shop.relay();
    await untilCounts(shop, 0, 1);
  });

  test("a poison row from a plain INSERT alone becomes a dead letter", async () => {
    const db = await createDatabase();
    const receiver = await scriptedReceiver();
    const { shop } = await jobSender(db, receiver.url);
    const insert = (column: string, value: string, payload = '"poison"') =>
      db.sql(
        `insert into ${db.table("outbox")} (service, lane, payload, ${column})
         values ('shop', 'job', $1, $2)`,
        [payload, value],
      );
    await insert("message_id", "cut short", '{"a":');
    await insert("message_id", "large", JSON.stringify("x".repeat(5_000_000)));
    await insert("message_id", "");
    await insert("order_key", "");
    await insert("context", "[]");
    await insert("headers", '{"x-a":"1\\r\\nx-b: 2"}');
    await insert("headers", '{"authorization":"mine"}');
    await insert("traceparent", "no\ntrace", '"bad trace"');
    await insert("message_id", "line\nbreak ü", '"odd id"');

    expect(await shop.drain()).toEqual({ delivered: 2, failed: 7, remaining: 0 });
    expect(receiver.seen().sort()).toEqual(["bad trace", "odd id"]);
    expect(await shop.dead.list({ id: "cut short" })).toMatchObject([
      { data: '{"a":', error: expect.stringContaining("not JSON") },
    ]);
  });
});
