import { command, type Store } from "twinbox";
import { expect, test } from "vitest";
import { onEachStore } from "../support/databases.js";
import { freePort } from "../support/free-port.js";
import { jobSender, numbered, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, latch, testService } from "../support/services.js";

const MIB = 1024 * 1024;

function countingReads(inner: Store) {
  const pages: number[][] = [];
  const counts = { pages, underWay: 0 };
  const store: Store = {
    ...inner,
    async connect() {
      const connection = await inner.connect();
      const read: typeof connection.read = async (...call) => {
        counts.underWay++;
        const page = await connection.read(...call).finally(() => counts.underWay--);
        pages.push(page.rows.map(({ payload }) => payload.length));
        return page;
      };
      return { ...connection, read };
    },
  };
  return Object.assign(counts, { store });
}

onEachStore((createDatabase) => {
  test("a lane whose receiver is down reads one row for each probe", async () => {
    const reads = countingReads((await createDatabase()).open());
    const url = `http://127.0.0.1:${await freePort()}`;
    const flow = { concurrency: 1, retry: { maxDelay: 100 } };
    const { shop, send } = await jobSender({ open: () => reads.store }, url, flow);
    await send(...numbered("m", 2000));
    await shop.relay();
    await eventually(() => expect(reads.pages.length).toBeGreaterThan(12));
    expect(Math.max(...reads.pages.slice(3).map((rows) => rows.length))).toBe(1);
  });

  test("all lanes share one budget of bytes, and each still gets its turn", async () => {
    const mayFinish = latch();
    const receiver = await scriptedReceiver(() => mayFinish.opened.then(() => 204));
    const reads = countingReads((await createDatabase()).open());
    const jobs = numbered("job-", 40).map((name) =>
      command<string>(name, { to: "worker", path: `/${name}`, concurrency: 4 }),
    );
    const urls = { worker: receiver.url };
    const shop = testService({ name: "shop", store: reads.store, sends: jobs, urls });
    await shop.migrate();
    // 160 MiB in all, with one payload near the limit.
    const payloads = [...numbered("x".repeat(MIB / 8), 24), "y".repeat(MIB - 10)];
    for (const job of jobs) await shop.transaction((tx) => shop.sendMany(tx, job, payloads));

    await shop.relay();
    await eventually(() =>
      expect([new Set(receiver.arrivals.map(({ path }) => path)).size, reads.underWay]).toEqual([
        40, 0,
      ]),
    );
    expect(reads.pages.flat().reduce((sum, bytes) => sum + bytes)).toBeLessThan(48 * MIB);
    mayFinish.open();
    await untilCounts(shop);
    expect(receiver.accepted).toHaveLength(25 * 40);
  });

  test("a large, slow message holds back no others while the budget has room", async () => {
    const receiver = await scriptedReceiver(({ data }) => (data === "quick" ? 204 : undefined));
    const jobs = numbered("job-", 20).map((name) =>
      command<string>(name, { to: "worker", path: `/${name}`, timeout: "1h" }),
    );
    const [store, urls] = [(await createDatabase()).open(), { worker: receiver.url }];
    const shop = testService({ name: "shop", store, sends: jobs, urls });
    await shop.migrate();
    const last = jobs.at(-1)!;
    for (const job of jobs)
      await shop.transaction((tx) => shop.send(tx, job, "x".repeat(job === last ? MIB - 10 : 1)));
    await shop.relay({ grace: 1 });
    await eventually(() => expect(receiver.arrivals).toHaveLength(20));
    await shop.transaction((tx) => shop.send(tx, last, "quick"));
    await eventually(() => expect(receiver.accepted).toEqual(["quick"]));
  });
});
