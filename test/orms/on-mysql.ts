import { randomUUID } from "node:crypto";
import { createConnection, createPool, type Pool } from "mysql2/promise";
import { mysql } from "twinbox/mysql";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { key, patience } from "../../src/conformance/store/fixture.js";
import { serverUrl } from "../support/mysql-database.js";
import { findServer } from "../support/mysql-server.js";
import { jobRequest, outcomeOf } from "../support/requests.js";
import { eventually, latch } from "../support/services.js";
import { mysqlErrors } from "./errors-suite.js";
import { type Ground, job, refused, setUp } from "./shop.js";
import { attempt, giving, joining, onceWithin } from "./suite.js";
import { drizzle, knex, kysely, prisma, typeorm } from "./tools/mysql.js";

const NOTHING = { orders: [], messages: [] };
const DDL = "drop table if exists no_such_table";

describe.skipIf(!findServer("MySQL") && !process.env.CI)("on MySQL", () => {
  let pool: Pool;
  let address: string;
  beforeAll(async () => {
    const [server, name] = [await serverUrl("MySQL"), `test_${randomUUID().replaceAll("-", "")}`];
    const admin = await createConnection(server);
    await admin.query(`create database ${name}`).finally(() => admin.end());
    address = new URL(name, server).href;
    pool = createPool({ uri: address, typeCast: (field) => field.string("utf8") });
    const store = mysql(pool);
    await store.migrate().finally(() => store.close());
    await pool.query("create table orders (order_id varchar(100) primary key)");
    await pool.query("create table stock (id int primary key auto_increment, n int)");
  }, 180_000);
  afterAll(() => pool.end());

  async function emptied(): Promise<Ground> {
    const table = (name: string) => `twinbox_${name}`;
    for (const name of ["orders", "stock", ...["outbox", "inbox", "replace_keys"].map(table)])
      await pool.query(`delete from ${name}`);
    await pool.query("insert into stock values (1, 0), (2, 0)");
    return { address, table, ticks: 1000, sql: async (text) => (await pool.query(text))[0] as [] };
  }

  /** Has the transaction in which `run` runs lose a deadlock, and rejects with that error. */
  async function loseDeadlock(run: (text: string) => unknown) {
    const change = (id: number) => `update stock set n = n + 1 where id = ${id}`;
    const rival = await pool.getConnection();
    await rival.query("begin");
    // The server rolls back the transaction that has changed less.
    await rival.query(`insert into stock (n) values ${Array(100).fill("(0)").join()}`);
    await rival.query(change(2));
    await run(change(1));
    const waiting = rival.query(change(1));
    try {
      await run(change(2));
    } finally {
      await waiting;
      await rival.query("rollback");
      rival.release();
    }
  }

  test("Prisma is refused if its statements pass twinbox unseen, as a failure then would", async () => {
    const { own, shop, stored } = await setUp(prisma, await emptied(), (own) => own.plain());
    const work = own.transaction(async (tx) => {
      await own.insert(tx, "alone");
      const unused = { request() {}, requestBatch() {}, transaction() {} };
      await shop.send(Object.create(tx as object, { _engine: { value: unused } }), job, 1);
    });
    await expect(work).rejects.toMatchObject({ code: "UNSUPPORTED" });
    expect(await stored()).toEqual(NOTHING);
  });

  describe.each([drizzle, kysely, knex, typeorm, prisma])("$name", (tool) => {
    joining(tool, emptied);
    giving(tool, emptied, { canStopCommit: false });
    mysqlErrors(tool, emptied);

    const plain = async () => setUp(tool, await emptied(), (own) => own.plain());
    const named = async () => setUp(tool, await emptied(), (own) => own.named!());
    const endings = {
      "a deadlock": (run: (text: string) => unknown) => expect(loseDeadlock(run)).rejects.toThrow(),
      DDL: (run: (text: string) => unknown) => attempt(() => run(DDL)).catch(() => {}),
    };

    test.each(Object.entries(endings))("send and cancel are refused after %s", async (_, end) => {
      const { own, shop, stored } = await plain();
      await own.transaction(async (tx) => {
        await end((text) => own.sql(tx, text));
        await expect(attempt(() => shop.send(tx, job, 1))).rejects.toMatchObject(refused);
        await expect(attempt(() => shop.cancel(tx, job, "key"))).rejects.toMatchObject(refused);
      });
      await own.transaction((tx) => own.insert(tx, "next"));
      expect(await stored()).toEqual({ orders: ["next"], messages: [] });
    });

    test.each(Object.entries(endings))(
      "a handler that goes on after %s writes nothing, and is not acknowledged",
      async (_, end) => {
        const { own, shop, stored } = await named();
        let isRetry = false;
        const handle = shop.handler(job, async ({ tx }) => {
          if (!isRetry) await end((text) => own.sql(tx, text));
          await attempt(() => shop.send(tx, job, isRetry)).catch(() => {});
          await attempt(() => own.insert(tx, `retry ${isRetry}`)).catch(() => {});
        });
        expect((await handle(await jobRequest())).ok).toBe(false);
        expect(await stored()).toEqual(NOTHING);
        isRetry = true;
        expect(await outcomeOf(handle(await jobRequest()))).toBe("204");
        expect(await stored()).toEqual({ orders: ["retry true"], messages: [true] });
      },
    );

    test("transaction() fails over a deadlock that its callback swallowed", async () => {
      const { own, shop } = await named();
      const work = shop.transaction((tx) => endings["a deadlock"]((text) => own.sql(tx, text)));
      await expect(work).rejects.toMatchObject({ code: "NOT_COMMITTED" });
    });

    test("statements that wait behind the one that loses a deadlock do not commit", async () => {
      const { own, shop, stored } = await named();
      const work = shop.transaction((tx) =>
        loseDeadlock(async (text) => {
          const change = attempt(() => own.sql(tx, text));
          const behind = attempt(() => own.sql(tx, `insert into orders values (uuid())`));
          await Promise.allSettled([change, behind]);
          return change;
        }),
      );
      await expect(work).rejects.toThrow();
      expect(await stored()).toEqual(NOTHING);
    });

    test("a handler runs again after a deadlock", async () => {
      const { own, shop, stored } = await named();
      let runs = 0;
      const handle = shop.handler(job, async ({ tx }) => {
        await own.insert(tx, `run ${++runs}`);
        if (runs === 1) await loseDeadlock((text) => own.sql(tx, text));
      });
      expect(await outcomeOf(handle(await jobRequest()))).toBe("204");
      expect((await stored()).orders).toEqual(["run 2"]);
    });

    test("a copy of a message is turned away while its handler runs", async () => {
      const { store } = await named();
      const [started, gate] = [latch(), latch()];
      const once = () => onceWithin(store, 60_000, async () => (started.open(), gate.opened));
      const first = once();
      await started.opened;
      expect(await once()).toBe("busy");
      gate.open();
      expect([await first, await once()]).toEqual(["taken", "duplicate"]);
    });

    test("the server frees a frozen handler's message soon after its limit", async () => {
      const { store } = await named();
      const [started, thawed] = [latch(), latch()];
      const work = async () => (started.open(), thawed.opened);
      const frozen = store.inbox.once(key, work, patience(500)).catch(() => "failed");
      await started.opened;
      const copy = () => store.inbox.once(key, async () => {}, patience());
      await eventually(async () => expect(await copy()).toBe("taken"), 8000);
      thawed.open();
      expect(await frozen).toBe("failed");
    });

    test.each([
      ["read committed", "READ COMMITTED"],
      ["serializable", "SERIALIZABLE"],
    ] as const)("transaction() takes the isolation %s", async (isolation, level) => {
      const { own, shop } = await named();
      const levels = `select trx_isolation_level as level from information_schema.innodb_trx
        join information_schema.processlist on id = trx_mysql_thread_id where db = database()`;
      await shop.transaction(
        async (tx) => {
          await own.insert(tx, "open");
          // The server renews this view only after 100 ms in which nobody has read it.
          const polling = { interval: 150, timeout: 10_000 };
          await expect
            .poll(async () => (await pool.query(levels))[0], polling)
            .toEqual([{ level }]);
        },
        { isolation },
      );
    });

    test("data does not commit when a send fails that nobody awaits", async () => {
      const { own, shop, stored } = await plain();
      await pool.query("rename table twinbox_outbox to aside");
      let failure: Promise<unknown> | undefined;
      await attempt(() =>
        own.transaction(async (tx) => {
          await own.insert(tx, "alone");
          failure = shop.send(tx, job, 1).catch((error) => error);
        }),
      ).catch(() => {});
      await pool.query("rename table aside to twinbox_outbox");
      expect(await failure).toMatchObject({ code: "NOT_MIGRATED" });
      await own.transaction((tx) => own.insert(tx, "next"));
      expect(await stored()).toEqual({ orders: ["next"], messages: [] });
    });

    test("a key is replaced while the application's inserts run beside the send", async () => {
      const { own, shop, stored } = await plain();
      await own.transaction(async (tx) => {
        for (const text of ["old", "new"]) {
          let isSent = false;
          const sent = shop.send(tx, job, text, { replaceKey: "k" }).finally(() => (isSent = true));
          while (!isSent) await own.sql(tx, "insert into stock (n) values (0)");
          await sent;
        }
      });
      expect((await stored()).messages).toEqual(["new"]);
    });
  });
});
