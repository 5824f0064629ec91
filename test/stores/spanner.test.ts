import { readFileSync } from "node:fs";
import { finished } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import { Transaction } from "@google-cloud/spanner";
import { command, event, subscription } from "twinbox";
import { spanner } from "twinbox/spanner";
import { describe, expect, expectTypeOf, onTestFinished, test, vi } from "vitest";
import type { Lane } from "../../src/contracts/lane.js";
import { inTransaction } from "../../src/stores/spanner/transaction.js";
import { hasSpannerEmulator } from "../support/google-emulators.js";
import { refusalOf, untyped } from "../support/refusal.js";
import { eventually, latch, routeServer, testService } from "../support/services.js";
import { spannerClient, spannerDatabase } from "../support/spanner-database.js";

// Read before any store exists.
const clientMethods = Object.getOwnPropertyDescriptors(Transaction.prototype);
const jobs: Lane = { service: "shop", name: "jobs", kind: "command" };
const ORDERS = "CREATE TABLE orders (id STRING(36) NOT NULL) PRIMARY KEY (id)";
const one = (id: string, payload = "{}") => ({ messages: [{ id, payload }] });

async function setUp() {
  const db = await spannerDatabase([ORDERS]);
  const store = spanner(db.database);
  await store.migrate();
  const stored = async () => ({
    orders: await db.rows("SELECT id FROM orders ORDER BY id"),
    messages: await db.rows("SELECT messageId AS id FROM tasksMessages ORDER BY id"),
  });
  return { ...db, store, stored };
}

const both = (id: string) => ({ orders: [{ id }], messages: [{ id }] });
const NOTHING = { orders: [], messages: [] };

test("spanner() refuses what is not a database, and shows none of it", () => {
  expect(refusalOf(() => spanner(untyped("projects/secret")))).toMatch(
    /^INVALID_OPTION: (?!.*secret).*Pass a Database/,
  );
});

describe.skipIf(!hasSpannerEmulator)("on Spanner's emulator", () => {
  describe("a transaction that Spanner aborts", () => {
    const orders = {
      sql: "SELECT id FROM orders",
      gaxOptions: { retryRequestOptions: { noResponseRetries: 0 } },
    };

    /** In the first run alone, a rival takes the lock that `tx` holds, so that `read` is aborted. */
    async function withRival() {
      const db = await setUp();
      const other = db.connect();
      let hasStruck = false;
      async function read(tx: Transaction, readAgain = (): Promise<unknown> => tx.run(orders)) {
        await tx.run(orders);
        if (hasStruck) return;
        hasStruck = true;
        // The emulator chooses at random which of the two it aborts.
        await eventually(async () => {
          const [rival] = await other.getTransaction();
          await rival.begin();
          await rival.run(orders).finally(() => rival.rollback());
        });
        await readAgain();
      }
      return { ...db, read };
    }

    test.each([
      ["lets the error through", (error: unknown) => Promise.reject(error as Error)],
      ["swallows the error", () => {}],
      ["wraps the error", (cause: unknown) => Promise.reject(new Error("wrapped", { cause }))],
    ])("leaves the rerun's writes alone when the callback %s", async (_, onError) => {
      const { store, stored, read } = await withRival();
      let runs = 0;
      const last = await store.transaction(async (tx) => {
        const id = `run-${++runs}`;
        tx.insert("orders", { id });
        await store.write(tx, jobs, one(id));
        await read(tx).catch(onError);
        return id;
      });
      expect(last).toBe("run-2");
      expect(await stored()).toEqual(both("run-2"));
    });

    test.each<[string, (tx: Transaction) => Promise<unknown>]>([
      ["stream", (tx) => finished(tx.runStream(orders).resume())],
      ["callback", (tx) => new Promise((resolve) => tx.run(orders, resolve))],
    ])("is run again when the abort came to a %s", async (_, readAgain) => {
      const { store, read } = await withRival();
      let runs = 0;
      await store.transaction(async (tx) => {
        runs++;
        await read(tx, () => readAgain(tx));
      });
      expect(runs).toBe(2);
    });

    test("leaves one message when the application began it", async () => {
      const { database, store, stored, read } = await withRival();
      let runs = 0;
      await database.runTransactionAsync(async (tx) => {
        const id = `run-${++runs}`;
        tx.insert("orders", { id });
        void store.write(tx, jobs, one(id));
        await read(tx);
        await tx.commit();
      });
      expect(await stored()).toEqual(both("run-2"));
    });
  });

  describe("transactions", () => {
    test("tx has the client's type", async () => {
      const { store } = await setUp();
      await store.transaction((tx) => {
        expectTypeOf(tx).toEqualTypeOf<Transaction>();
        expect(tx.ended).toBe(false);
      });
    });

    test("a callback or handler that ends tx commits nothing, even if it hides the error", async () => {
      const { store, stored } = await setUp();
      const key = { service: "shop", route: "jobs", producer: "shop", id: "m1" };
      const { signal } = new AbortController();
      const patience = { signal, queueing: signal, limit: 60_000 };
      for (const ending of ["commit", "rollback", "end"] as const) {
        const work = async (tx: Transaction) => {
          await tx.runUpdate("INSERT INTO orders (id) VALUES ('a')");
          await store.write(tx, jobs, one("a"));
          expect(refusalOf(() => tx[ending]())).toContain(`tx.${ending}()`);
        };
        const refused = { code: "NOT_COMMITTED" };
        await expect(store.transaction(work)).rejects.toMatchObject(refused);
        await expect(store.inbox.once(key, work, patience)).rejects.toMatchObject(refused);
      }
      expect(await stored()).toEqual(NOTHING);
      expect(await store.inbox.once(key, async () => {}, patience)).toBe("taken");
    });

    test.each([
      [10, "10 ABORTED: another service"],
      [5, "5 NOT_FOUND: Session not found"],
    ])(
      "the application's own gRPC error %i is thrown as it is, after one run",
      async (code, text) => {
        const { store } = await setUp();
        const error = Object.assign(new Error(text), { code });
        const work = vi.fn(() => Promise.reject(error));
        await expect(store.transaction(work)).rejects.toBe(error);
        expect(work).toHaveBeenCalledOnce();
      },
    );

    test("a lost session is replaced, with pauses and not for ever", async () => {
      const { database, store, stored } = await setUp();
      const loseSession = (tx: Transaction) =>
        database.session(tx.session.formattedName_!).delete();
      let runs = 0;
      await store.transaction(async (tx) => {
        await store.write(tx, jobs, one(`run-${++runs}`));
        if (runs === 1) await loseSession(tx);
      });
      expect((await stored()).messages).toEqual([{ id: "run-2" }]);

      const work = vi.fn(loseSession);
      await expect(
        inTransaction(untyped(database), untyped(work), { patience: 1000 }),
      ).rejects.toThrow(/kept losing/);
      expect(work.mock.calls.length).toBeLessThan(25);
    });

    test("twinbox never commits mutations alone, which a multiplexed session may refuse", async () => {
      const { database, store } = await setUp();
      const methods: Transaction = Object.getPrototypeOf(database.session("any").transaction());
      const [run, commit] = [vi.spyOn(methods, "run"), vi.spyOn(methods, "commit")];
      onTestFinished(() => void vi.restoreAllMocks());
      await store.inbox.record({ service: "shop", route: "jobs", producer: "shop", id: "m1" });
      await store.hub!.register({ service: "shop", topics: ["paid"], subscriptions: [] });
      const committed = [...new Set(commit.mock.contexts)];
      expect(committed.map((tx) => run.mock.contexts.includes(tx))).toEqual([true, true]);
    });

    test("a transaction of another database is refused, and one of another handle is not", async () => {
      const { store, open, stored } = await setUp();
      const other = await setUp();
      await other.store.transaction((tx) =>
        expect(refusalOf(() => store.write(tx, jobs, one("a")))).toMatch(
          /^NOT_IN_TRANSACTION: .*another database/,
        ),
      );
      expect(await other.stored()).toEqual(NOTHING);
      await open().transaction((tx) => store.write(tx, jobs, one("b")));
      expect((await stored()).messages).toEqual([{ id: "b" }]);
    });

    test("a commit whose answer is lost is not run again", async () => {
      const { database, store, stored } = await setUp();
      const methods: Transaction = Object.getPrototypeOf(database.session("any").transaction());
      const commit = vi.spyOn(methods, "commit");
      onTestFinished(() => commit.mockRestore());
      commit.mockImplementationOnce(async function (this: Transaction) {
        await this.commit();
        throw Object.assign(new Error("Received RST_STREAM with code 2"), { code: 13 });
      });
      await expect(store.transaction((tx) => store.write(tx, jobs, one("a")))).rejects.toThrow(
        "RST_STREAM",
      );
      expect((await stored()).messages).toEqual([{ id: "a" }]);
    });

    test("a Database, a Snapshot, and a transaction that is ending or has ended are refused", async () => {
      const { database, store, stored } = await setUp();
      const refusal = (tx: unknown) => refusalOf(() => store.write(untyped(tx), jobs, one("a")));
      expect(refusal(database)).toMatch(/^NOT_IN_TRANSACTION: .*a Database/);
      const [snapshot] = await database.getSnapshot();
      expect(refusal(snapshot)).toMatch(/^NOT_IN_TRANSACTION: .*Snapshot/);
      snapshot.end();
      for (const ending of ["commit", "rollback"] as const) {
        await database.runTransactionAsync(async (tx) => {
          await tx.run("SELECT id FROM orders");
          await store.write(tx, jobs, { messages: [] });
          const ended = tx[ending]();
          expect(tx.ended).toBe(false);
          expect(refusal(tx)).toMatch(/^NOT_IN_TRANSACTION: .*has begun/);
          await ended;
          expect(refusal(tx)).toMatch(/^NOT_IN_TRANSACTION/);
        });
      }
      expect(await stored()).toEqual(NOTHING);
    });

    test("a first send is refused too once the commit has begun, and no prototype is changed", async () => {
      const { database, store, stored } = await setUp();
      for (const ending of ["commit", "rollback"] as const) {
        await database.runTransactionAsync(async (tx) => {
          await tx.run("SELECT id FROM orders");
          // The answer is on its way back, so only Spanner knows that the transaction has ended.
          const [{ request }, arrived, mayReturn] = [tx, latch(), latch()];
          tx.request = (config, callback) =>
            request(config, (...answer: unknown[]) => {
              arrived.open();
              void mayReturn.opened.then(() => callback(...answer));
            });
          const ended = tx[ending]();
          await arrived.opened;
          expect(tx.ended).toBe(false);
          const [late] = await Promise.allSettled([store.write(tx, jobs, one("a"))]);
          mayReturn.open();
          await ended;
          expect(late).toMatchObject({ reason: { code: "NOT_IN_TRANSACTION" } });
        });
      }
      expect(await stored()).toEqual(NOTHING);
      expect(Object.getOwnPropertyDescriptors(Transaction.prototype)).toEqual(clientMethods);
    });

    test("a transaction from getTransaction() is refused until it has begun, since its commit cannot be seen", async () => {
      const { database, store, stored } = await setUp();
      const [committing] = await database.getTransaction();
      committing.insert("orders", { id: "o1" });
      const committed = committing.commit();
      await setImmediate();
      const write = async (tx: Transaction) => store.write(tx, jobs, one("a"));
      await expect(write(committing)).rejects.toMatchObject({ code: "NOT_IN_TRANSACTION" });
      await committed;
      expect((await stored()).messages).toEqual([]);

      const [tx] = await database.getTransaction();
      await expect(write(tx)).rejects.toThrow(/tx\.begin\(\)/);
      const lackingField = Object.create(tx, { _useInRunner: { value: undefined } });
      await expect(write(lackingField)).rejects.toThrow(/tx\.begin\(\)/);
      await tx.begin();
      await write(tx);
      await tx.commit();
      expect((await stored()).messages).toEqual([{ id: "a" }]);
    });

    test("a send that nobody awaits commits with the application's transaction, in each form", async () => {
      const { database, store, stored } = await setUp();
      await database.runTransactionAsync(async (tx) => {
        void store.write(tx, jobs, one("a"));
        await tx.commit();
      });
      const [tx] = await database.getTransaction();
      await tx.run("SELECT id FROM orders");
      void store.write(tx, jobs, one("b"));
      expect(await new Promise((resolve) => tx.commit(resolve))).toBeNull();
      expect((await stored()).messages).toEqual([{ id: "a" }, { id: "b" }]);
    });

    test("an isolation makes a transaction or handler serializable, whatever the client's default", async () => {
      const { address, connect } = await setUp();
      const client = spannerClient(address.host);
      onTestFinished(() => client.close());
      client.defaultTransactionOptions = { isolationLevel: 2 };
      const requests = vi.spyOn(client, "requestStream");
      const store = spanner(connect(client));
      const key = { service: "shop", route: "jobs", producer: "shop", id: "m1" };
      const { signal } = new AbortController();
      const terms = { signal, queueing: signal, limit: 60_000, isolation: "serializable" } as const;
      await store.transaction(async () => {}, "serializable");
      await store.inbox.once(key, async () => {}, terms);
      await store.transaction(async () => {});
      const levels = requests.mock.calls.map(
        ([{ reqOpts }]) => reqOpts.transaction.begin.isolationLevel,
      );
      expect(levels).toEqual([1, 1, 2]);
    });

    test("two transactions cannot each insert what the other found missing", async () => {
      const { store, stored } = await setUp();
      const insertIfEmpty = (id: string) =>
        store.transaction(async (tx) => {
          const gaxOptions = { retryRequestOptions: { noResponseRetries: 0 } };
          const [rows] = await tx.run({ sql: "SELECT id FROM orders", gaxOptions });
          if (rows.length === 0) tx.insert("orders", { id });
        }, "serializable");
      await Promise.all([insertIfEmpty("a"), insertIfEmpty("b")]);
      expect((await stored()).orders).toHaveLength(1);
    });

    test("what would pass Spanner's limits is refused at the call, and none of it is buffered", async () => {
      const { store, stored } = await setUp();
      const many = (count: number, payload: string) => ({
        messages: Array.from({ length: count }, () => ({ id: "many", payload })),
      });
      await store.transaction(async (tx) => {
        await store.write(tx, jobs, one("fits"));
        for (const [batch, words] of [
          [many(3000, "{}"), "3001 messages"],
          [many(91, "1".repeat(1_000_000)), "several transactions"],
          [one("long", "1".repeat(2_621_441)), "2621441 characters"],
        ] as const) {
          expect(refusalOf(() => store.write(tx, jobs, batch))).toMatch(
            new RegExp(`^TOO_LARGE: .*${words}`),
          );
        }
      });
      expect((await stored()).messages).toEqual([{ id: "fits" }]);
    });

    test("an error event of the client does not end the process", async () => {
      const { database } = await setUp();
      expect(database.emit("error", new Error("session pool"))).toBe(true);
    });
  });

  describe("migrations", () => {
    test("the printed script is all that is needed, and migrate then makes no DDL call", async () => {
      const { open } = await spannerDatabase();
      const script = open().script().split(";").slice(0, -1);
      const { database } = await spannerDatabase(script);
      const updateSchema = vi.spyOn(database, "updateSchema");
      await spanner(database).migrate();
      expect(updateSchema).not.toHaveBeenCalled();
    });

    test("one that was cut short is refused by a relay, and finished by the next", async () => {
      const script = (await spannerDatabase()).open().script().split(";");
      const store = (await spannerDatabase(script.slice(0, 3))).open();
      await expect(store.connect()).rejects.toMatchObject({ code: "NOT_MIGRATED" });
      await store.migrate();
      expect(await (await store.connect()).ready([jobs])).toEqual([]);
    });

    test("missing tables and newer ones are named", async () => {
      const refused = { code: "NOT_MIGRATED" };
      const bare = (await spannerDatabase()).open();
      const sending = bare.transaction((tx) => bare.write(tx, jobs, one("a")));
      await expect(sending).rejects.toMatchObject(refused);
      await expect(bare.hub!.registrations()).rejects.toMatchObject(refused);

      const marker = "CREATE TABLE twinboxVersion99 (id INT64) PRIMARY KEY (id)";
      const newer = (await spannerDatabase([marker])).open();
      await expect(newer.migrate()).rejects.toMatchObject({ code: "TABLES_TOO_NEW" });
      await expect(newer.connect()).rejects.toMatchObject({ code: "TABLES_TOO_NEW" });
    });
  });

  test("a service delivers commands, ordered events and the documented plain INSERT", async () => {
    const { database, rows } = await spannerDatabase([ORDERS]);
    const ship = command<{ orderId: number }>("ship-order", {
      to: "shop",
      path: "/ship",
    });
    const shipped = event<{ orderId: number; step: number }>("shipped", {
      orderKey: ({ orderId }) => String(orderId),
    });
    const track = subscription("track", { event: shipped, path: "/track" });
    const server = await routeServer();
    const shop = testService({
      name: "shop",
      store: spanner(database, { keep: "1h" }),
      sends: [ship],
      receives: [ship],
      publishes: [shipped],
      subscribes: [track],
      urls: { shop: server.url },
    });
    const steps: Record<number, number[]> = { 1: [], 2: [] };
    server.mount(
      shop.handler(ship, async ({ data: { orderId }, tx }) => {
        tx.insert("orders", { id: String(orderId) });
        for (const step of [1, 2, 3]) await shop.publish(tx, shipped, { orderId, step });
      }),
      shop.handler(track, ({ data }) => void steps[data.orderId]!.push(data.step), {
        transaction: false,
      }),
    );
    await shop.migrate();
    const page = readFileSync(new URL("../../docs/spanner.md", import.meta.url), "utf8");
    await database.runTransactionAsync(async (tx) => {
      await tx.runUpdate(/```sql\n([^`]+)```/.exec(page)![1]!);
      await tx.commit();
    });
    await shop.relay();
    await shop.transaction((tx) => shop.send(tx, ship, { orderId: 2 }));

    await eventually(() => expect(steps).toEqual({ 1: [1, 2, 3], 2: [1, 2, 3] }));
    await eventually(async () =>
      expect(await shop.status()).toMatchObject({ pending: 0, dead: 0 }),
    );
    expect(await rows("SELECT id FROM orders ORDER BY id")).toEqual([{ id: "1" }, { id: "2" }]);
    expect(
      await rows("SELECT queueId, COUNT(publishedAt) AS n FROM tasksMessages GROUP BY 1"),
    ).toEqual([{ queueId: "ship-order", n: 2 }]);
    expect(
      await rows("SELECT topicId, COUNT(publishedAt) AS n FROM pubsubMessages GROUP BY 1"),
    ).toEqual([{ topicId: "shipped", n: 6 }]);
  });
});
