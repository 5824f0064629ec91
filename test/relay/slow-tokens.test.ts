import { setTimeout as sleep } from "node:timers/promises";
import { command } from "twinbox";
import { expect, test } from "vitest";
import { sqliteDatabase } from "../support/databases.js";
import { numbered, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, latch, recordingLogger, testService } from "../support/services.js";

const job = command("job", { to: "worker", path: "/job", ratePerSecond: 10 });

/** A running relay with six messages, each of whose tokens comes when `mint` resolves. */
async function relayWith(
  mint: () => Promise<unknown>,
  ...script: Parameters<typeof scriptedReceiver>
) {
  const receiver = await scriptedReceiver(...script);
  let isRunning = false;
  const token = async () => (isRunning && (await mint()), "token");
  const shop = testService({
    name: "shop",
    store: (await sqliteDatabase()).open(),
    sends: [job],
    urls: { worker: receiver.url },
    identity: { bind: () => ({ token, verify: async () => "shop" }) },
    logger: recordingLogger(),
  });
  await shop.migrate();
  const relay = await shop.relay({ grace: 0 });
  isRunning = true;
  await shop.transaction((tx) => shop.sendMany(tx, job, numbered("m", 6)));
  return { shop, relay, receiver };
}

test("the rate holds for the requests that a slow token has held up", async () => {
  let minting: Promise<number> | undefined;
  const { shop, receiver } = await relayWith(
    () => (minting ??= sleep(1000).then(() => performance.now())),
  );
  await untilCounts(shop);
  const mintedAt = (await minting)!;
  expect(receiver.arrivals).toHaveLength(6);
  receiver.arrivals.forEach(({ at }, n) => expect(at - mintedAt).toBeGreaterThan(n * 90));
});

test("a message that is erased while its token is awaited is not sent", async () => {
  const [asked, minted] = [latch(), latch()];
  const { shop, receiver } = await relayWith(() => (asked.open(), minted.opened));
  await asked.opened;
  await shop.messages.erase({ where: { data: "m1" } });
  minted.open();
  await untilCounts(shop);
  expect(receiver.seen().sort()).toEqual(numbered("m", 6).slice(1));
});

test("nor is it sent again, if a reused connection was reset", async () => {
  const [asked, minted] = [latch(), latch()];
  let wasReset = false;
  const { shop, receiver } = await relayWith(
    async () => wasReset && (asked.open(), minted.opened),
    ({ data }, response) => {
      if (data !== "m6" || wasReset) return 204;
      // Until then, the token is reused.
      return sleep(150).then(() => ((wasReset = true), response.socket!.resetAndDestroy()));
    },
  );
  await asked.opened;
  await shop.messages.erase({ where: { data: "m6" } });
  minted.open();
  await shop.transaction((tx) => shop.send(tx, job, "last"));
  await untilCounts(shop);
  expect(receiver.seen().sort()).toEqual(["last", ...numbered("m", 6)]);
});

test("a token that cannot be had is an outage, which ends when it can", async () => {
  let isDown = true;
  const { shop, receiver } = await relayWith(async () => {
    if (isDown) throw new Error("no issuer");
  });
  await eventually(async () =>
    expect((await shop.status()).lanes[0]?.lastError).toBe("No token: no issuer"),
  );
  isDown = false;
  await untilCounts(shop);
  expect(receiver.seen().sort()).toEqual(numbered("m", 6));
});
