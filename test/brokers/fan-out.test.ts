import { builtin, event, type Store } from "twinbox";
import { mongodb } from "twinbox/mongodb";
import { describe, expect, test } from "vitest";
import type { Hub } from "../../src/ports/hub.js";
import { hasPostgres, postgresDatabase, sqliteDatabase, testPool } from "../support/databases.js";
import { dynamodbDatabase } from "../support/dynamodb-database.js";
import { hasSpannerEmulator } from "../support/google-emulators.js";
import { useMongod } from "../support/mongodb-database.js";
import { hasMongod } from "../support/mongodb.js";
import { hasMoto } from "../support/moto.js";
import { eventually, recordingLogger, testService } from "../support/services.js";
import { spannerDatabase } from "../support/spanner-database.js";
import { lanesIn } from "../../src/conformance/store/row-calls.js";

const sold = event("sold");
const MIB = 1024 * 1024;

type Write = () => ReturnType<Hub["fanOut"]>;
type Around = (write: Write, size: { copies: number; bytes: number }) => ReturnType<Write>;

/** A topic in `hub`. Each publisher stands for a process, whose steps pass through `around`. */
async function topicIn(hub: Store, subscriptions: number) {
  const outbox = await sqliteDatabase();
  await hub.migrate();
  await hub.hub!.register({
    service: "mail",
    topics: [],
    subscriptions: Array.from({ length: subscriptions }, (_, n) => ({
      name: `s${n}`,
      topic: "sold",
    })),
  });

  async function publisher(around: Around = (write) => write()) {
    const fanOut: Hub["fanOut"] = (lease, step) =>
      around(() => hub.hub!.fanOut(lease, step), {
        copies: step.events.length * step.subscribers.length,
        bytes: step.events.map(({ payload }) => payload).join("").length * step.subscribers.length,
      });
    const logger = recordingLogger();
    const shop = testService({
      name: "shop",
      store: outbox.open(),
      broker: builtin({ hub: { ...hub, hub: { ...hub.hub!, fanOut } } }),
      publishes: [sold],
      logger,
    });
    await shop.migrate();
    const publish = (count: number, bytes = 1) =>
      shop.transaction((tx) => shop.publishMany(tx, sold, Array(count).fill("x".repeat(bytes))));
    return Object.assign(shop, { publishSome: publish, log: logger.lines });
  }

  async function expectCopies(each: number) {
    await eventually(
      async () => expect(await outbox.sql("select 1 from twinbox_outbox")).toEqual([]),
      100_000,
    );
    const lanes = await lanesIn(hub, { service: "mail", box: "deliveries" });
    expect(lanes.map(({ pending }) => pending)).toEqual(Array(subscriptions).fill(each));
  }
  return { publisher, expectCopies };
}

/** `copies` is more than one step of that hub takes. */
function onHub(createHub: () => Promise<Store> | Store, copies: number) {
  test.each([
    ["many events", Math.ceil(copies / 5), 5, 1],
    ["one event for many subscriptions", 1, 30, 300_000],
  ])("%s take bounded steps, and each subscription gets one copy", async (_, events, to, bytes) => {
    const { publisher, expectCopies } = await topicIn(await createHub(), to);
    const sizes: Parameters<Around>[1][] = [];
    const shop = await publisher((write, size) => (sizes.push(size), write()));
    await shop.publishSome(events, bytes);
    // Spanner's emulator runs one transaction at a time, so on a busy machine a step outlasts a lease.
    await shop.relay({ lease: "10m" });
    await expectCopies(events);
    expect(Math.max(...sizes.map((size) => size.copies))).toBeLessThan(copies);
    expect(Math.max(...sizes.map((size) => size.bytes))).toBeLessThanOrEqual(8 * MIB);
  });

  test("a step whose reply is lost is not written again", async () => {
    const { publisher, expectCopies } = await topicIn(await createHub(), 3);
    let steps = 0;
    const shop = await publisher(async (write) => {
      const result = await write();
      if (++steps === 1) throw new Error("no answer");
      return result;
    });
    await shop.publishSome(4);
    await shop.relay();
    await expectCopies(4);
  });

  test.each(["before", "after"])(
    "a step that times out, and arrives %s the next one, leaves one copy",
    async (when) => {
      const { publisher, expectCopies } = await topicIn(await createHub(), 3);
      const late: Write[] = [];
      let steps = 0;
      const shop = await publisher(async (write) => {
        if (++steps === 1) {
          late.push(write);
          throw new Error("no answer");
        }
        if (when === "before") await late.pop()?.();
        const result = await write();
        await late.pop()?.();
        return result;
      });
      await shop.publishSome(4);
      await shop.relay();
      await expectCopies(4);
    },
  );

  test("another relay finishes an event that only some subscriptions have", async () => {
    const { publisher, expectCopies } = await topicIn(await createHub(), 30);
    let steps = 0;
    const first = await publisher((write) =>
      ++steps === 1 ? write() : Promise.reject(new Error("away")),
    );
    await first.publishSome(1, 300_000);
    const relay = await first.relay();
    await eventually(() => expect(steps).toBeGreaterThan(1));
    await relay.stop();
    await (await publisher()).relay();
    await expectCopies(1);
  });
}

describe("a fan-out in SQLite", () => {
  const createHub = async () => (await sqliteDatabase()).open();
  onHub(createHub, 2010);

  test("steps shrink until the hub takes them", async () => {
    const { publisher, expectCopies } = await topicIn(await createHub(), 20);
    const shop = await publisher((write, { bytes }) =>
      bytes > 5 * MIB ? Promise.reject(new Error("statement timeout")) : write(),
    );
    await shop.publishSome(1, 300_000);
    await shop.relay();
    await expectCopies(1);
  });
});

describe.skipIf(!hasPostgres)("a fan-out in PostgreSQL", () => {
  onHub(async () => (await postgresDatabase()).open(), 2010);

  test("a step that waits does not hold up the lease's renewal", async () => {
    const db = await postgresDatabase();
    const { publisher, expectCopies } = await topicIn(db.open(), 2);
    const shop = await publisher();
    await db.sql(`
      create function wait() returns trigger language plpgsql
        as 'begin perform pg_advisory_xact_lock(1); return new; end';
      create trigger wait before insert on twinbox.deliveries for each row execute function wait()`);
    const blocker = await testPool(db.address).connect();
    await blocker.query("select pg_advisory_lock(1)");
    await shop.publishSome(1);
    await shop.relay({ lease: "4s" });
    const waiting = `select from pg_stat_activity
      where datname = current_database() and wait_event = 'advisory'`;
    const leaseEnd = () =>
      db.sql("select expires_at::text from twinbox.leases where lane = 'outbox/shop/sold'");
    try {
      await eventually(async () => expect(await db.sql(waiting)).toHaveLength(1));
      const before = await leaseEnd();
      await eventually(async () => expect(await leaseEnd()).not.toEqual(before), 8000);
    } finally {
      blocker.release(true);
    }
    await expectCopies(1);
    expect(shop.log.filter(({ level }) => level === "warn")).toEqual([]);
  });
});

describe.skipIf(!hasMongod)("a fan-out in MongoDB", () => {
  const server = useMongod("replica set");
  onHub(() => mongodb(server.database().db) as Store, 2010);
});

describe.skipIf(!hasSpannerEmulator)("a fan-out in Spanner", () => {
  onHub(async () => (await spannerDatabase()).open() as Store, 510);
});

describe.skipIf(!hasMoto)("a fan-out in DynamoDB", () => {
  onHub(async () => (await dynamodbDatabase()).open() as Store, 50);
});
