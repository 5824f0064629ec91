import { command, type Store } from "twinbox";
import { expect, test } from "vitest";
import { onEachStore } from "../support/databases.js";
import { numbered, untilCounts } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, latch, testService } from "../support/services.js";

const MIB = 1024 * 1024;

onEachStore((createDatabase) => {
  test("all lanes share one budget of bytes, and each still gets its turn", async () => {
    const mayFinish = latch();
    const receiver = await scriptedReceiver(() => mayFinish.opened.then(() => 204));
    const store = (await createDatabase()).open();
    let [bytesRead, reads] = [0, 0];
    const counting: Store = {
      ...store,
      async connect() {
        const connection = await store.connect();
        const read: typeof connection.read = async (...call) => {
          reads++;
          const page = await connection.read(...call).finally(() => reads--);
          for (const { payload } of page.rows) bytesRead += payload.length;
          return page;
        };
        return { ...connection, read };
      },
    };
    const jobs = numbered("job-", 40).map((name) =>
      command<string>(name, { to: "worker", path: `/${name}`, concurrency: 4 }),
    );
    const urls = { worker: receiver.url };
    const shop = testService({ name: "shop", store: counting, sends: jobs, urls });
    await shop.migrate();
    // 160 MiB in all, with one payload near the limit.
    const payloads = [...numbered("x".repeat(MIB / 8), 24), "y".repeat(MIB - 10)];
    for (const job of jobs) await shop.transaction((tx) => shop.sendMany(tx, job, payloads));

    await shop.relay();
    await eventually(() => expect([receiver.load.open.size, reads]).toEqual([4 * 40, 0]));
    expect(bytesRead).toBeLessThan(80 * MIB);
    mayFinish.open();
    await untilCounts(shop);
    expect(receiver.accepted).toHaveLength(25 * 40);
  });
});
