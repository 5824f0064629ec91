import { expect, test } from "vitest";
import { onEachStore, sqliteDatabase } from "../support/databases.js";
import { freePort } from "../support/free-port.js";
import { jobSender, numbered, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually } from "../support/services.js";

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

test("a few messages that are told to come back in an hour delay only themselves", async () => {
  const receiver = await scriptedReceiver(({ data }, response) =>
    data.startsWith("limited") ? response.writeHead(429, { "retry-after": "3600" }).end() : 204,
  );
  const flow = { retry: { attempts: 1 } };
  const { shop, send, log } = await jobSender(await sqliteDatabase(), receiver.url, flow);
  await send("limited1", "limited2");
  await shop.relay();
  await eventually(() => expect(log.at(-1)?.message).toContain("interrupted"));
  await send(...numbered("m", 50));
  await untilCounts(shop, 2);
  expect(receiver.accepted).toHaveLength(50);
  expect(receiver.seen().filter((data) => data.startsWith("limited"))).toHaveLength(2);
});

test("after an outage, a 404 to the lane's one message spends its attempts", async () => {
  const port = await freePort();
  const flow = { retry: { attempts: 3, minDelay: 5 } };
  const url = `http://127.0.0.1:${port}`;
  const { shop, send, log } = await jobSender(await sqliteDatabase(), url, flow);
  await send("a");
  await shop.relay();
  await eventually(() => expect(log.at(-1)?.message).toContain("interrupted"));
  const receiver = await scriptedReceiver(() => 404, port);
  await untilCounts(shop, 0, 1);
  expect(receiver.arrivals.map(({ attempt }) => attempt).slice(-3)).toEqual([1, 2, 3]);
});

test("after an outage, quick messages do not wait for a slow first one", async () => {
  const port = await freePort();
  const { shop, send, log } = await jobSender(await sqliteDatabase(), `http://127.0.0.1:${port}`);
  await send(...numbered("m", 21));
  await shop.relay({ grace: 0 });
  await eventually(() => expect(log.at(-1)?.message).toContain("interrupted"));
  const receiver = await scriptedReceiver(() => (receiver.arrivals.length > 1 ? 204 : null), port);
  await untilCounts(shop, 1);
  expect([receiver.accepted.length, receiver.load.open.size]).toEqual([20, 1]);
});

test("a healthy message in the middle of a long run of bad ones is delivered", async () => {
  const receiver = await scriptedReceiver(({ data }) => (data === "healthy" ? 204 : 404));
  const { shop, send } = await jobSender(await sqliteDatabase(), receiver.url);
  await send(...numbered("bad", 60), "healthy", ...numbered("worse", 30));
  await shop.relay();
  await eventually(() => expect(receiver.accepted).toEqual(["healthy"]));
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
