import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import {
  dead,
  delivered,
  HOUR,
  key,
  outbox,
  patience,
  readAll,
} from "../../src/conformance/store/fixture.js";
import { fairness } from "../groups/fairness.js";
import { batchOf, connectTo, jobs } from "../support/mongodb-checks.js";
import { mysqlPool, mysqlStore, onEachMysql } from "../support/mysql-database.js";
import { add, job, mysqlShop } from "../support/mysql-shop.js";
import { eventually, latch } from "../support/services.js";
import { tcpProxy } from "../support/tcp-proxy.js";

onEachMysql((createDatabase) => {
  describe("groups", () => fairness(() => createDatabase()));

  test.for([0, HOUR])(
    "with keep at %i, no call waits for an open producer or handler, nor they for it",
    async (keep) => {
      const { db, pool, begin } = await mysqlShop(await createDatabase());
      const store = mysqlStore(pool, { keep });
      const relay = await connectTo(store);
      await relay.acquire([jobs], "owner", HOUR);
      const put = (...names: string[]) =>
        store.transaction((tx) => store.write(tx, jobs, batchOf(...names)));
      const handle = (id: string, work = async () => {}) =>
        store.inbox.once({ ...key, id }, work, patience());
      await Promise.all(["m1", "m3", "m5"].map((id) => handle(id)));

      // The open transactions' rows lie between and after the others.
      const [producer, running, ended] = [await begin(), latch(), latch()];
      for (const name of ["a", "b@k", "c", "d", "e"]) {
        await put(name);
        await store.write(producer, jobs, batchOf(`open-${name}`));
      }
      await store.write(producer, jobs, { ...batchOf("open-keyed"), replaceKey: "k" });
      expect(await store.cancel!(producer, jobs, "missing")).toBe(false);
      const handling = handle("m2", () => (running.open(), ended.opened));
      await running.opened;

      const [a, b, c, d] = (await readAll(relay, jobs)).sort((x, y) => x.id.localeCompare(y.id));
      expect(
        await relay.settle(jobs, [delivered(a!), delivered(b!), dead(c!), dead(d!)], "owner"),
      ).toBe(true);
      expect(await store.rows.change(outbox, "replay", { state: "dead", id: "c" })).toMatchObject({
        count: 1,
      });
      expect(await store.rows.change(outbox, "remove", { state: "dead" })).toMatchObject({
        count: 1,
      });
      expect(await store.rows.change(outbox, "remove", { state: "unsettled" })).toMatchObject({
        count: 2,
      });
      await eventually(async () => {
        for (const part of ["outbox", "inbox"] as const) await relay.prune("shop", part, 1);
        expect(
          await db.sql("select 1 from twinbox_outbox union all select 1 from twinbox_inbox"),
        ).toEqual([]);
      });
      await put("f", "g@k");
      for (const replaceKey of ["j", "l", "missing-too"])
        await store.transaction((tx) => store.write(tx, jobs, { ...batchOf("keyed"), replaceKey }));
      for (const id of ["m0", "m1", "m3", "m4"]) expect(await handle(id)).toBe("taken");
      ended.open();
      expect(await handling).toBe("taken");
    },
  );

  test("producers, handlers, a relay and pruning run side by side without a deadlock", async () => {
    const { shop, store, server, totals } = await mysqlShop(await createDatabase(), {
      connectionLimit: 20,
    });
    let runs = 0;
    server.mount(shop.handler(job, ({ tx }) => (runs++, add(tx, 1))));
    const pruner = await connectTo(store);
    await shop.relay();
    const producers = [...Array(8).keys()].map(async (producer) => {
      for (let round = 0; round < 15; round++) {
        await shop.transaction(async (tx) => {
          await shop.cancel(tx, job, `${producer}/${round}`);
          await shop.send(tx, job, "keyed", { replaceKey: `${producer}/${round}` });
          await shop.send(tx, job, "plain");
        });
        await pruner.prune("shop", "inbox", 1);
      }
    });
    await Promise.all(producers);
    await eventually(async () => expect((await shop.status()).pending).toBe(0));
    expect([runs, await totals()]).toEqual([240, [240, 0]]);
  });

  test("a key's next rows come with its head, up to one that is not due", async () => {
    const store = (await createDatabase()).open();
    await store.migrate();
    await store.transaction(async (tx) => {
      await store.write(tx, jobs, batchOf("a1@a", "b1@b", "a2@a", "a3@a"));
      await store.write(tx, jobs, { ...batchOf("a4@a"), delay: HOUR });
      await store.write(tx, jobs, batchOf("a5@a"));
    });
    const request = {
      cursor: undefined,
      rewind: true,
      skip: [],
      rows: 20,
      bytes: 1e6,
      followers: 9,
    };
    const { rows, followers } = await (await connectTo(store)).read(jobs, request);
    expect(rows).toMatchObject([{ id: "a1" }, { id: "b1" }]);
    expect([...followers!]).toMatchObject([["a", [{ id: "a2" }, { id: "a3" }]]]);
  });

  test("a handled id is found among the records of over a thousand producers", async () => {
    const db = await createDatabase();
    const store = db.open();
    await store.migrate();
    const others = Array.from(
      { length: 1100 },
      (_, index) => `('shop', 'jobs', 'p${index}', 'other')`,
    );
    await db.sql(
      `insert into twinbox_inbox (service, route, producer, message_id) values ${others}`,
    );
    await store.inbox.once(key, async () => {}, patience());
    await store.inbox.claim({ ...key, route: "claimed" }, "token", HOUR);
    const found = await store.inbox.search!({ ...key, routes: [], producers: [] });
    expect(found).toMatchObject([{ route: "jobs", producer: "shop" }]);
  });

  test("a row that commits after one with a higher number is delivered", async () => {
    const { shop, server, begin, send } = await mysqlShop(await createDatabase());
    const handled: string[] = [];
    server.mount(shop.handler(job, ({ data }) => handled.push(data)));
    await shop.relay();
    const slow = await begin();
    await shop.send(slow, job, "late");
    await send("early");
    await eventually(() => expect(handled).toEqual(["early"]));
    await slow.commit();
    await eventually(() => expect(handled).toEqual(["early", "late"]));
  });

  test("an outcome does not land on another message that has its row's number", async () => {
    const db = await createDatabase();
    const store = db.open();
    await store.migrate();
    const relay = await connectTo(store);
    const put = () => store.transaction((tx) => store.write(tx, jobs, batchOf("a", "b@k")));
    await put();
    const old = await readAll(relay, jobs);
    await db.sql("truncate twinbox_outbox");
    await put();
    await relay.settle(jobs, [delivered(old[0]!), dead(old[1]!)], undefined);
    const rows = await readAll(relay, jobs, { skip: old.map(({ position }) => position) });
    expect(rows.map(({ position }) => position.split(".")[0])).toEqual(["1", "2"]);
  });

  test("a commit in this process wakes the relay, whoever began the transaction", async () => {
    const { shop, store, begin, send } = await mysqlShop(await createDatabase());
    const hints: unknown[] = [];
    await (await connectTo(store)).watch((lane) => hints.push(lane));
    await send("a");
    expect(hints).toEqual(["outbox/shop/job"]);
    const tx = await begin();
    await shop.send(tx, job, "b");
    await add(tx, 1);
    expect(hints).toHaveLength(1);
    await tx.commit();
    expect(hints).toHaveLength(2);
  });

  test.for(["reset", "stall"] as const)(
    "after a %s of every connection, each message takes effect once",
    async (fault) => {
      const db = await createDatabase();
      const proxy = await tcpProxy(db.address);
      const { shop, server, totals } = await mysqlShop(db, { connectionLimit: 2 }, proxy.address);
      const direct = await mysqlShop(db);
      let isFirst = true;
      server.mount(
        shop.handler(job, async ({ tx }) => {
          await add(tx, 1);
          if (isFirst && fault === "reset") proxy.reset();
          isFirst = false;
          await Promise.all([add(tx, 2), add(tx, 2)]);
        }),
      );
      await shop.relay();
      if (fault === "stall") proxy.stall();
      for (const data of "abc") await direct.send(data);
      await eventually(async () => expect((await direct.shop.status()).pending).toBe(0), 55_000);
      expect(await totals()).toEqual([3, 6]);
      proxy.reset();
    },
  );

  test("a database that takes 11 s to wake is awaited for the pool's connectTimeout", async () => {
    const db = await createDatabase();
    await db.open().migrate();
    const proxy = await tcpProxy(db.address);
    const store = mysqlStore(mysqlPool(proxy.address, { connectTimeout: 60_000 }));
    proxy.fallAsleep(11_000);
    const handling = store.inbox.once(key, async () => {}, patience());
    const [session, turn] = await Promise.all([connectTo(store), handling]);
    expect([await session.ready([jobs]), turn]).toEqual([[], "taken"]);
  });

  test("a connection that turns out read-only is dropped", async () => {
    const db = await createDatabase();
    const { pool, send, stored } = await mysqlShop(db, { connectionLimit: 1 });
    await pool.query("set session transaction read only");
    await expect(send("a")).rejects.toMatchObject({ errno: 1792 });
    await send("b");
    expect(await stored()).toEqual(["b"]);
  });

  test("twinbox's own connections close when idle, and open again when needed", async () => {
    const { db, shop, pool } = await mysqlShop(await createDatabase());
    await pool.end();
    const others =
      "select 1 from information_schema.processlist where db = database() and id <> connection_id()";
    expect(await db.sql(others)).not.toEqual([]);
    await expect.poll(() => db.sql(others), { interval: 500, timeout: 40_000 }).toEqual([]);
    expect(await shop.status()).toMatchObject({ pending: 0 });
  });

  test("a program exits by itself once it has ended its pool", async () => {
    const program = `
      import { createPool } from "mysql2/promise";
      import { mysql } from "./src/stores/mysql/index.ts";
      const pool = createPool(process.argv[1]);
      await mysql(pool).migrate();
      await pool.end();
      console.log("migrated");
      setTimeout(() => process.exit(1), 5000).unref();`;
    const flags = ["--import", "tsx", "--input-type=module", "-e", program];
    const { stdout } = await promisify(execFile)(process.execPath, [
      ...flags,
      (await createDatabase()).address,
    ]);
    expect(stdout).toBe("migrated\n");
  });

  test("no record of a replace key outlasts its message", async () => {
    const { db, shop, store, server } = await mysqlShop(await createDatabase());
    server.mount(shop.handler(job, () => {}));
    await shop.transaction(async (tx) => {
      for (const replaceKey of "aab") await shop.send(tx, job, "a", { replaceKey });
      for (const replaceKey of "bc") await shop.cancel(tx, job, replaceKey);
    });
    expect(await shop.drain()).toMatchObject({ delivered: 1 });
    await shop.transaction((tx) => shop.send(tx, job, "erased", { replaceKey: "d" }));
    expect(await store.rows.change(outbox, "remove", { state: "unsettled" })).toMatchObject({
      count: 1,
    });
    expect(await db.sql("select 1 from twinbox_replace_keys")).toEqual([]);
  });
});
