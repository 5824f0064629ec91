import { setTimeout as sleep } from "node:timers/promises";
import { command } from "twinbox";
import { postgres } from "twinbox/postgres";
import { expect, test } from "vitest";
import { hasPostgres, postgresDatabase, sqliteDatabase, testPool } from "../support/databases.js";
import { jobSender, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { routeServer, testService } from "../support/services.js";
import { tcpProxy } from "../support/tcp-proxy.js";

test("on SQLite, a handler that holds the write lock past the lease is not cut off", async () => {
  const [db, server] = [await sqliteDatabase(), await routeServer()];
  const job = command("job", { to: "shop", path: "/job", concurrency: 1 });
  const shop = testService({
    name: "shop",
    store: db.open(),
    sends: [job],
    receives: [job],
    urls: { shop: server.url },
  });
  const runs: unknown[] = [];
  server.mount(
    shop.handler(job, async ({ data, signal }) => {
      runs.push(data);
      await sleep(1000, undefined, { signal });
    }),
  );
  await shop.migrate();
  await shop.transaction((tx) => shop.sendMany(tx, job, ["a", "b"]));
  await shop.relay({ lease: 400 });
  await untilCounts(shop);
  expect(runs).toEqual(["a", "b"]);
});

test.skipIf(!hasPostgres)("drain() ends even if the database stalls under it", async () => {
  const proxy = await tcpProxy((await postgresDatabase()).address);
  const receiver = await scriptedReceiver(() => (proxy.stall(), 204));
  const pool = testPool(proxy.address);
  const { shop, send } = await jobSender({ open: () => postgres(pool) }, receiver.url);
  await send("a");
  await Promise.all([1, 2, 3].map(() => pool.query("select pg_sleep(0.01)")));
  expect(await shop.drain({ timeout: 1000 })).toMatchObject({ remaining: Infinity });
  proxy.reset();
});
