import { Long } from "mongodb";
import { postgres } from "twinbox/postgres";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Lane } from "../../src/contracts/lane.js";
import type { Outcome } from "../../src/ports/session.js";
import { postgresReader } from "../../src/stores/postgres/postgres-reader.js";
import { runOn } from "../../src/stores/postgres/statements.js";
import { startBreakableProxy } from "../support/breakable-proxy.js";
import {
  hasPostgres,
  onEachStore,
  postgresDatabase,
  type TestDatabase,
  testPool,
} from "../support/databases.js";
import { firstLetter, jobSender, numbered, untilCounts } from "../support/job-sender.js";
import { deliverAll, firstPage, jobs } from "../support/mongodb-checks.js";
import { useMongod } from "../support/mongodb-database.js";
import { documentSetUp } from "../support/mongodb-stores.js";
import { hasMongod } from "../support/mongodb.js";
import { startCluster } from "../support/postgres-cluster.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, latch } from "../support/services.js";
import { tcpProxy } from "../support/tcp-proxy.js";

const PAGE = { cursor: undefined, rewind: true, skip: [], rows: 10, bytes: 1000 };
const once = { retry: { attempts: 1 } };

/** Puts a table and its counter back to how they were before its first row. */
async function restoreEmpty(db: TestDatabase, box = "outbox", tx?: unknown) {
  const table = db.table(box);
  if (table.includes(".")) return void (await db.sql(`truncate ${table} restart identity`, [], tx));
  await db.sql(`delete from ${table}`, [], tx);
  await db.sql(`delete from sqlite_sequence where name = '${table}'`, [], tx);
}

/** Holds back its answer to each message with "old" in it. The odd ones then succeed, and the rest fail. */
async function slowForOld() {
  const answers = latch();
  const receiver = await scriptedReceiver(async ({ data }) => {
    if (!data.includes("old")) return 204;
    await answers.opened;
    return Number(data.at(-1)) % 2 ? 204 : 500;
  });
  return { ...receiver, answer: answers.open };
}

describe.skipIf(!hasPostgres)("on PostgreSQL", () => {
  test("after a failover to a standby that was behind, every message committed there is delivered", async () => {
    const primary = await startCluster({ fsync: "off" });
    onTestFinished(primary.remove);
    let port = primary.port;
    const endpoint = await startBreakableProxy(() => port);
    onTestFinished(endpoint.close);
    const pool = testPool(`postgres://postgres@127.0.0.1:${endpoint.port}/postgres`);
    pool.on("error", () => {});
    const receiver = await slowForOld();
    const flow = { ...once, concurrency: 100, timeout: "2m" };
    const { shop, send } = await jobSender({ open: () => postgres(pool) }, receiver.url, flow);
    // The standby has the lease too, and it outlasts the failover.
    await send("first");
    await shop.relay({ lease: "2m" });
    await untilCounts(shop);

    const replication = await tcpProxy(primary.url);
    const standby = await startCluster({ fsync: "off" }, replication.address);
    onTestFinished(standby.remove);
    replication.refuse();
    // A sequence logs 32 numbers ahead, so the standby repeats only those after them.
    await send(...numbered("old", 80));
    await eventually(() => expect(receiver.seen()).toContain("old80"));
    await primary.crash();
    await standby.promote();

    const committed = numbered("new", 40);
    const direct = await jobSender(
      { open: () => postgres(testPool(standby.url).on("error", () => {})) },
      receiver.url,
      flow,
    );
    await direct.send(...committed);
    receiver.answer();
    port = standby.port;

    await eventually(async () => expect((await direct.shop.status()).pending).toBe(0));
    expect(receiver.accepted).toEqual(expect.arrayContaining(committed));
    expect(await direct.shop.dead.count()).toBe(0);
    await shop.close();
  });

  test("after a restore between its two reads, a large row does not get another's payload", async () => {
    const db = await postgresDatabase();
    const { send } = await jobSender(db, "http://127.0.0.1:1");
    await send("old".repeat(200));
    const run = runOn(testPool(db.address) as never);
    const reader = postgresReader(async (...statement) => {
      const rows = await run(...statement);
      await restoreEmpty(db);
      await send("new".repeat(200));
      return rows;
    }, "twinbox");
    expect((await reader.read(jobs, PAGE)).rows).toEqual([]);
  });

  test("after a restore that broke its connections, a relay sends nothing that it had read ahead", async () => {
    const db = await postgresDatabase();
    const receiver = await slowForOld();
    const flow = { orderKey: firstLetter, concurrency: 1 };
    const { shop, send, log } = await jobSender(db, receiver.url, flow);
    await send("a old1", "a follower", "b queued");
    await shop.relay({ lease: "2m" });
    await eventually(() => expect(receiver.seen()).toEqual(["a old1"]));

    // A wake-up makes the relay read, and that read is cut off while it waits for the lock.
    const blocker = await testPool(db.address).connect();
    await blocker.query("begin; lock twinbox.outbox");
    await eventually(async () => {
      await db.sql("notify twinbox, 'outbox/shop/job'");
      await db.sql(`select pg_terminate_backend(pid) from pg_stat_activity
        where wait_event_type = 'Lock' and datname = current_database()`);
      expect(log.some(({ message }) => message.startsWith("Reading the lane"))).toBe(true);
    });
    await restoreEmpty(db, "outbox", blocker);
    await blocker.query("commit").finally(() => blocker.release());
    await send("a new", "b new");
    receiver.answer();
    await untilCounts(shop);
    expect(receiver.seen().sort()).toEqual(["a new", "a old1", "b new"]);
  });
});

onEachStore((createDatabase) => {
  test.each([
    ["without order keys", {}, undefined],
    ["with order keys", { orderKey: String }, undefined],
    ["that are kept", {}, "1h"],
  ])("after a restore, old rows %s neither hide nor settle new ones", async (_, keyed, keep) => {
    const db = await createDatabase();
    const receiver = await slowForOld();
    const open = () => db.open({ keep });
    const { shop, send } = await jobSender({ open }, receiver.url, { ...once, ...keyed });
    await send(...numbered("old", 4));
    const relay = await shop.relay();
    await eventually(() => expect(receiver.seen()).toHaveLength(4));

    await restoreEmpty(db);
    await send("new1", "new2");
    await eventually(() => expect(receiver.accepted.sort()).toEqual(["new1", "new2"]), 10_000);
    await untilCounts(shop);
    // Rows of a lane that this relay does not read get the other two numbers.
    await db.sql(`insert into ${db.table("outbox")} (service, lane, payload)
      values ('shop', 'other', '{}'), ('shop', 'other', '{}')`);
    receiver.answer();
    await relay.stop();
    expect(await shop.status()).toMatchObject({ pending: 2, dead: 0 });
  });

  test("after a restore, an old cursor replays or discards no other dead letter", async () => {
    const db = await createDatabase();
    const receiver = await scriptedReceiver(() => 500);
    const { shop, job } = await jobSender(db, receiver.url, once);
    const deadLetter = async (data: string) => {
      await shop.transaction((tx) => shop.send(tx, job, data, { id: "order-1" }));
      await shop.drain();
      return (await shop.dead.list())[0]!.cursor;
    };
    const cursor = await deadLetter("old");
    await restoreEmpty(db);
    const current = await deadLetter("new");

    expect(await shop.dead.list({ cursor })).toEqual([]);
    expect(await shop.dead.replay({ cursor })).toBe(0);
    expect(await shop.dead.discard({ cursor })).toBe(0);
    await expect(shop.dead.discard({ cursor: "outbox:1" })).rejects.toMatchObject({
      code: "INVALID_OPTION",
    });
    expect(await shop.dead.discard({ cursor: current })).toBe(1);
  });

  test.each([
    ["another event of the same moment", "e2", "mail"],
    ["the same event for another service", "e1", "bank"],
  ])("after a restore, a delivery's outcome spares %s", async (_, id, service) => {
    const db = await createDatabase();
    const store = db.open();
    await store.migrate();
    const relay = await store.connect();
    onTestFinished(() => relay.close());
    const deliver = async (id: string, service: string) => {
      const lane: Lane = { service, name: "greet", kind: "delivery" };
      const message = { id, payload: "{}", source: "shop", type: "paid", time: 1000 };
      await store.rows.adopt({ service, route: "greet", producer: "shop", id }, message);
      return { lane, row: (await relay.read(lane, PAGE)).rows[0]! };
    };
    const old = await deliver("e1", "mail");
    await restoreEmpty(db, "deliveries");
    const { lane, row } = await deliver(id, service);
    const settle = (...outcomes: Outcome[]) => relay.settle(lane, outcomes, undefined);

    await relay.settle(old.lane, [{ kind: "delivered", position: old.row.position }], undefined);
    await settle(
      { kind: "dead", position: old.row.position, attempts: 9, error: "old" },
      { kind: "retry", position: row.position, attempts: 1, error: "new", delay: 0 },
    );
    expect((await relay.read(lane, PAGE)).rows).toMatchObject([{ id, attempts: 1 }]);
  });
});

describe.skipIf(!hasMongod)("on mongodbDocument()", () => {
  const server = useMongod("standalone");

  test("a sequence that a restore has set back gives no position twice", async () => {
    const { db, relay, orders, commit, bump } = await documentSetUp(server);
    // The server's clock was once ahead, so the sequence only counts.
    const sequence = Long.fromNumber((Date.now() + 3_600_000) * 1000);
    const restore = async () => {
      await orders.deleteMany({});
      await db
        .collection<{ _id: string }>("twinbox_state")
        .updateOne({ _id: "sequence" }, { $set: { sequence } }, { upsert: true });
    };
    await restore();
    await commit(bump("a"), "old");
    const { position } = (await firstPage(relay)).rows[0]!;
    await restore();
    await commit(bump("a"), "new");
    await relay.settle(jobs, [{ kind: "delivered", position }], undefined);
    expect(await deliverAll(relay)).toEqual(["new"]);
  });
});
