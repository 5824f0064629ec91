import type { Connection, Query } from "mysql2";
import type { PoolConnection } from "mysql2/promise";
import { expect, test } from "vitest";
import {
  delivered,
  HOUR,
  key,
  outbox,
  patience,
  readAll,
} from "../../src/conformance/store/fixture.js";
import { batchOf, connectTo, jobs } from "../support/mongodb-checks.js";
import { onEachMysql } from "../support/mysql-database.js";
import { add, deadlock, job, mysqlShop } from "../support/mysql-shop.js";
import { eventually, latch } from "../support/services.js";

const OUTSIDE = { code: "NOT_IN_TRANSACTION" };
const NOT_COMMITTED = { code: "NOT_COMMITTED" };
const ADD = "update accounts set total = total + 1 where id = ?";
const ignore = () => {};

onEachMysql((createDatabase) => {
  const setUp = async (options = {}) => mysqlShop(await createDatabase(), options);

  test("a prepared statement does not outlive its transaction, but can be closed", async () => {
    const { shop, totals } = await setUp();
    const statement = await shop.transaction(async (tx) => {
      const prepared = await tx.prepare(ADD);
      await prepared.execute([1]);
      return prepared;
    });
    await expect(statement.execute([2])).rejects.toMatchObject(OUTSIDE);
    await statement.close();
    expect(await totals()).toEqual([1, 0]);
  });

  const LOSERS: Record<string, (tx: PoolConnection) => Promise<unknown>> = {
    "a prepared statement": async (tx) => (await tx.prepare(ADD)).execute([2]),
    "a stream": (tx) =>
      (tx.connection as unknown as Connection)
        .query("select * from accounts where id = 2 for update")
        .stream()
        .toArray(),
  };
  test.for(Object.entries(LOSERS))(
    "nothing is written after %s loses a deadlock",
    async ([, lose]) => {
      const given = await setUp();
      const swallowing = given.shop.transaction(async (tx) => {
        await deadlock(given, tx, () => lose(tx)).catch(ignore);
        await add(tx, 1).catch(ignore);
      });
      await expect(swallowing).rejects.toMatchObject({ ...NOT_COMMITTED, cause: { errno: 1213 } });
      expect(await given.totals()).toEqual([0, 0]);
    },
  );

  test.for(["analyze table accounts", "do 0; create table made (id int)"])(
    "nothing is written after '%s' has committed",
    async (ending) => {
      const { shop, totals } = await setUp({ multipleStatements: true });
      const going = shop.transaction(async (tx) => {
        await tx.query(ending);
        await add(tx, 1).catch(ignore);
      });
      await expect(going).rejects.toMatchObject(NOT_COMMITTED);
      expect(await totals()).toEqual([0, 0]);
    },
  );

  test("a handler whose procedure rolls back and begins anew is not acknowledged", async () => {
    const { db, store, totals } = await setUp();
    await db.sql("create procedure anew() begin rollback; start transaction; end");
    const work = async (tx: PoolConnection) => {
      await add(tx, 1);
      await tx.query("call anew()");
      await add(tx, 2);
    };
    await expect(store.inbox.once(key, work, patience())).rejects.toMatchObject(NOT_COMMITTED);
    expect(await totals()).toEqual([0, 0]);
    expect(await db.open().inbox.once(key, async () => {}, patience())).toBe("taken");
  });

  test("the server frees a frozen handler's message and rows soon after its limit", async () => {
    const { db, store, totals } = await setUp();
    const [running, thawed, { inbox }] = [latch(), latch(), db.open()];
    const frozen = store.inbox.once(
      key,
      async (tx) => {
        await add(tx, 1);
        running.open();
        await thawed.opened;
      },
      patience(500),
    );
    await running.opened;
    const copy = async (tx: unknown) => void (await add(tx as PoolConnection, 1));
    await eventually(async () => expect(await inbox.once(key, copy, patience())).toBe("taken"));
    thawed.open();
    await expect(frozen).rejects.toThrow();
    expect(await totals()).toEqual([1, 0]);
  });

  test("a handler leaves the connection's wait_timeout as it was", async () => {
    const { pool, store } = await setUp({ connectionLimit: 1 });
    await pool.query("set wait_timeout = 12345");
    for (const work of [
      () => Promise.reject(new Error("failed")),
      async () => {},
      async () => {},
    ]) {
      await store.inbox.once(key, work, patience(30_000)).catch(ignore);
      expect((await pool.query("select @@wait_timeout as seconds"))[0]).toEqual([
        { seconds: 12345 },
      ]);
    }
  });

  test("a send in the application's own transaction is one statement", async () => {
    const { shop, begin, stored } = await setUp();
    const tx = await begin();
    async function statements() {
      const [rows] = await tx.query("show session status like 'Questions'");
      return Number((rows as { Value: string }[])[0]!.Value);
    }
    await shop.send(tx, job, "first");
    await tx.commit();
    await tx.beginTransaction();
    const before = await statements();
    await shop.send(tx, job, "after a read");
    await tx.execute(ADD, [1]);
    await shop.send(tx, job, "after a write");
    expect((await statements()) - before).toBe(4);
    await tx.rollback();
    expect(await stored()).toEqual(["first"]);
  });

  test.for([{}, { compress: true }, { pipelining: true }])(
    "with %o, a connection that has sent before is refused once its transaction is over",
    async (options) => {
      const given = await setUp({ ...options, multipleStatements: true });
      const [tx, { shop, stored }] = [await given.begin(), given];
      const failing = (sql: string) => () => expect(tx.query(sql)).rejects.toThrow();
      const endings = [
        () => tx.rollback(),
        () => void tx.rollback(),
        () => tx.reset(),
        () => tx.query("analyze table accounts"),
        failing("create table accounts (id int)"),
        failing("do 0; create table accounts (id int)"),
        failing("select 1; create table accounts (id int)"),
        ...[undefined, ...Object.values(LOSERS)].map(
          (lose) => () =>
            expect(deadlock(given, tx, lose && (() => lose(tx)))).rejects.toThrow(/deadlock/i),
        ),
      ];
      await shop.send(tx, job, "undone");
      for (const end of endings) {
        await tx.rollback();
        await tx.beginTransaction();
        await end();
        await expect(shop.send(tx, job, "outside")).rejects.toMatchObject(OUTSIDE);
      }
      expect(await stored()).toEqual([]);
    },
  );

  test("a cancel that met the delivery of its message leaves nothing that blocks producers", async () => {
    const { db, store, begin } = await setUp();
    const relay = await connectTo(store);
    await relay.acquire([jobs], "owner", HOUR);
    await store.transaction((tx) => store.write(tx, jobs, { ...batchOf("a"), replaceKey: "k" }));
    const [row] = await readAll(relay, jobs);
    const outcomes = [{ ...delivered(row!), isReplaceable: true }];
    // This is how far a cancel has come when it holds the key, but not yet the row.
    const meeting = await begin();
    await meeting.query("select * from twinbox_replace_keys for update");
    await relay.settle(jobs, outcomes, "owner");
    await meeting.rollback();
    await relay.settle(jobs, outcomes, "owner");

    const [cancelling, producer] = [await begin(), await begin()];
    expect(await store.cancel!(cancelling, jobs, "k")).toBe(false);
    await producer.query("set innodb_lock_wait_timeout = 1");
    await store.write(producer, jobs, batchOf("b"));
    expect(await db.sql("select 1 from twinbox_replace_keys")).toEqual([]);
  });

  test("a key's record goes with a row that an operator removes while a cancel is undone", async () => {
    const { db, store, begin } = await setUp();
    await store.transaction((tx) => store.write(tx, jobs, { ...batchOf("a"), replaceKey: "k" }));
    const cancelling = await begin();
    await store.cancel!(cancelling, jobs, "k");
    const removal = store.rows.change(outbox, "remove", { state: "unsettled" });
    const waits = `select 1 from information_schema.processlist where db = database()
      and id <> connection_id() and info like '%as message%' and time > 0`;
    await eventually(async () => expect(await db.sql(waits)).toHaveLength(1));
    await cancelling.rollback();
    expect(await removal).toMatchObject({ count: 1 });
    expect(await db.sql("select 1 from twinbox_replace_keys")).toEqual([]);
  });

  test("a send is refused if the driver reads each statement's text as it is queued", async () => {
    const { shop, begin, stored } = await setUp();
    const tx = await begin();
    const driver = tx.connection as unknown as { query(...args: unknown[]): object };
    const query = driver.query.bind(driver);
    driver.query = (...args) => {
      const command = query(...args) as Query;
      return { on: command.on.bind(command) };
    };
    await expect(shop.send(tx, job, "a")).rejects.toMatchObject({ code: "UNSUPPORTED" });
    await tx.commit();
    expect(await stored()).toEqual([]);
  });

  test("a cancel removes the record of a row that was deleted by hand", async () => {
    const { db, shop } = await setUp();
    await shop.transaction((tx) => shop.send(tx, job, "a", { replaceKey: "k" }));
    await db.sql("delete from twinbox_outbox");
    expect(await shop.transaction((tx) => shop.cancel(tx, job, "k"))).toBe(false);
    expect(await db.sql("select 1 from twinbox_replace_keys")).toEqual([]);
  });
});
