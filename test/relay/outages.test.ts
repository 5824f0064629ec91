import { expect, test } from "vitest";
import { onEachStore, sqliteDatabase } from "../support/databases.js";
import { freePort } from "../support/free-port.js";
import { jobSender, numbered, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, latch } from "../support/services.js";

// One attempt spent by mistake makes a dead letter.
const retry = { attempts: 1, maxDelay: 100 };

onEachStore((createDatabase) => {
  test("a receiver that refuses connections costs no attempts, and shows in status", async () => {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    const { shop, send } = await jobSender(await createDatabase(), url, { retry });
    await send(...numbered("m", 50));
    await shop.relay();
    await eventually(async () =>
      expect((await shop.status()).lanes[0]?.lastError).toContain(`Cannot connect to ${url}`),
    );
    const receiver = await scriptedReceiver(() => 204, port);
    await untilCounts(shop);
    expect(receiver.arrivals.map(({ attempt }) => attempt)).toEqual(Array(50).fill(1));
  });

  test.each([
    { bad: 1, concurrency: 32 },
    { bad: 3, concurrency: 32 },
    { bad: 3, concurrency: 1 },
  ])(
    "$bad always-503 among healthy messages become dead letters, at concurrency $concurrency",
    async ({ bad, concurrency }) => {
      const receiver = await scriptedReceiver(({ data }) => (data.startsWith("bad") ? 503 : 204));
      const flow = { concurrency, retry: { attempts: 3, minDelay: 5 } };
      const { shop, send } = await jobSender(await createDatabase(), receiver.url, flow);
      await send(...numbered("ok", 10), ...numbered("bad", bad), ...numbered("fine", 10));
      await shop.relay();
      await untilCounts(shop, 0, bad);
      expect(receiver.accepted).toHaveLength(20);
    },
  );
});

test.each([401, 403, 404, 429, 502, 503, 504])(
  "a run of %i holds the lane back, costs no attempts and is logged once",
  async (status) => {
    let refusals = 0;
    const receiver = await scriptedReceiver(() => (++refusals <= 8 ? status : 204));
    const flow = { concurrency: 4, retry };
    const { shop, send, log } = await jobSender(await sqliteDatabase(), receiver.url, flow);
    await send(...numbered("m", 50));
    await shop.relay();
    await untilCounts(shop);

    expect(receiver.accepted).toHaveLength(50);
    expect(receiver.arrivals[8]!.at - receiver.arrivals[7]!.at).toBeGreaterThan(45);
    expect(log.filter(({ level }) => level !== "debug").map(({ message }) => message)).toEqual([
      "Delivery is interrupted, and goes on by itself",
      "Delivery has recovered",
    ]);
  },
);

test("a receiver that finishes old requests while it refuses new ones costs no attempts", async () => {
  const oldRequests: (() => void)[] = [];
  let refusals = 0;
  const receiver = await scriptedReceiver(({ data }, response) => {
    if (data.startsWith("old")) return void oldRequests.push(() => response.end());
    if (++refusals > 6) return 204;
    response.writeHead(503).end(() => oldRequests.pop()?.());
  });
  const flow = { concurrency: 5, ratePerSecond: 20, retry };
  const { shop, send } = await jobSender(await sqliteDatabase(), receiver.url, flow);
  await send(...numbered("old", 4), ...numbered("new", 10));
  await shop.relay();
  await eventually(async () => expect((await shop.status()).pending).toBe(0));
  expect(await shop.dead.list()).toEqual([]);
});

test("a lane waits as long as a run of 429s asks, whatever older requests answer", async () => {
  const outage = latch();
  const receiver = await scriptedReceiver(({ data }, response) => {
    if (data === "slow") return outage.opened.then(() => 204);
    if (receiver.arrivals.length > 3) return 204;
    response.writeHead(429, { "retry-after": "1" }).end();
  });
  const { shop, send, log } = await jobSender(await sqliteDatabase(), receiver.url);
  await send("slow", "a", "b");
  await shop.relay();
  await eventually(() => expect(log.at(-1)?.message).toContain("interrupted"));
  outage.open();
  await send("c");
  await untilCounts(shop);
  const arrivalOf = (name: string) => receiver.arrivals.find(({ data }) => data === name)!.at;
  expect(arrivalOf("c") - arrivalOf("a")).toBeGreaterThan(995);
});

test("a receiver that comes and goes does not flood the log", async () => {
  let requests = 0;
  const receiver = await scriptedReceiver(() => (++requests % 3 ? 503 : 204));
  const flow = { concurrency: 1, retry: { minDelay: 1, maxDelay: 100 } };
  const { shop, send, log } = await jobSender(await sqliteDatabase(), receiver.url, flow);
  await send(...numbered("m", 100));
  await shop.relay();
  await eventually(() => expect(receiver.accepted.length).toBeGreaterThan(12));
  expect(log.filter(({ message }) => /interrupted|recovered/.test(message)).length).toBeLessThan(
    10,
  );
});
