import { command, event, GiveUp, subscription } from "twinbox";
import { postgres } from "twinbox/postgres";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { hasPostgres, postgresDatabase, testPool } from "../support/databases.js";
import { firstLetter, jobSender, numbered, untilCounts } from "../support/job-sender.js";
import { hasPgbouncer, startPgbouncer, tracksPreparedStatements } from "../support/pgbouncer.js";
import { jobRequest, outcomeOf } from "../support/requests.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, recordingLogger, routeServer, testService } from "../support/services.js";

const SERVER_CONNECTIONS = 4;
const canTrack = tracksPreparedStatements();
const retry = { attempts: 2, minDelay: 10, maxDelay: 10 };
const job = command("job", { to: "shop", path: "/job", orderKey: firstLetter, retry });
const done = event("done");
const onDone = subscription("on-done", { event: done, path: "/done", retry });

function behindPooler(settings: Record<string, number>) {
  /** A database behind a pooler whose server connections are all open, so that they take turns. */
  async function setUp(size = SERVER_CONNECTIONS) {
    const pooler = await startPgbouncer(inject("postgresUrl"), {
      default_pool_size: size,
      ...settings,
    });
    onTestFinished(pooler.stop);
    const db = await postgresDatabase();
    const newPool = () => testPool(pooler.addressOf(db.address)).on("error", () => {});
    const pool = newPool();
    async function onEachServerConnection(sql: string) {
      const clients = await Promise.all(Array.from({ length: size }, () => pool.connect()));
      await Promise.all(clients.map((client) => client.query("begin")));
      const results = await Promise.all(clients.map((client) => client.query(sql)));
      for (const client of clients) await client.query("commit").finally(() => client.release());
      return results.map(({ rows }) => rows[0]);
    }
    await onEachServerConnection("select");
    return { pooler, db, pool, open: () => postgres(newPool()), onEachServerConnection };
  }

  test("migrations race, and a message follows its transaction or is refused", async () => {
    const { db, pool, open } = await setUp();
    await Promise.all([open(), open(), open()].map((store) => store.migrate()));
    const shop = testService({
      name: "shop",
      store: postgres(pool),
      sends: [job],
      urls: { shop: "http://127.0.0.1:1" },
    });
    await shop.transaction((tx) => shop.send(tx, job, "committed"));
    const failing = shop.transaction(async (tx) => {
      await shop.send(tx, job, "thrown");
      throw new Error("no");
    });
    await expect(failing).rejects.toThrow("no");

    const client = await pool.connect();
    onTestFinished(() => client.release());
    for (const ending of ["commit", "rollback"]) {
      // Unawaited, so that only the server can tell whether there is a transaction.
      void client.query("begin");
      await shop.send(client, job, `own ${ending}`);
      void client.query(ending);
      await expect(async () => shop.send(client, job, "late")).rejects.toMatchObject({
        code: "NOT_IN_TRANSACTION",
      });
    }
    expect(await db.sql("select payload from twinbox.outbox order by position")).toEqual([
      { payload: '"committed"' },
      { payload: '"own commit"' },
    ]);
  });

  test.each([SERVER_CONNECTIONS, 1])(
    "on %i server connections, relays, handlers and dead letters work and leave no session state",
    async (size) => {
      const { db, open, onEachServerConnection } = await setUp(size);
      const sessionState = () =>
        onEachServerConnection(`select
          (select array_agg(name || setting) from pg_settings where source = 'session' and name <> 'application_name') as settings,
          (select count(*) from pg_cursors where name <> '') as cursors,
          (select count(*) from pg_prepared_statements where name !~ '^PGBOUNCER') as prepared,
          (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()) as locks`);
      const before = await sessionState();
      await db.sql("create table effects (n serial, data text)");
      const [server, logger] = [await routeServer(), recordingLogger()];
      const instance = () =>
        testService({
          name: "shop",
          store: open(),
          sends: [job],
          receives: [job],
          publishes: [done],
          subscribes: [onDone],
          urls: { shop: server.url },
          logger,
        });
      const [shop, relaying, standby] = [instance(), instance(), instance()];
      await shop.migrate();
      const refused = new Set<unknown>(["a3", "c5"]);
      const [heard, attempts] = [[] as unknown[], new Set<number>()];
      const handleJob = shop.handler(job, async ({ tx, data, attempt }) => {
        attempts.add(attempt);
        await tx.query("insert into effects (data) values ($1)", [data]);
        if (refused.has(data)) throw new GiveUp("not yet");
        await shop.publish(tx, done, data);
      });
      const handleDone = shop.handler(onDone, ({ data }) => heard.push(data), {
        transaction: false,
      });
      server.mount(handleJob, handleDone);
      await Promise.all([relaying.relay(), standby.relay()]);

      const [a, b, c] = [numbered("a", 8), numbered("b", 8), numbered("c", 5)];
      await shop.transaction((tx) => shop.sendMany(tx, job, [...a, ...b, ...c]));
      await untilCounts(shop, 5, 2);
      const letters = await shop.dead.list();
      expect(letters.map(({ data }) => data)).toEqual(["a3", "c5"]);
      refused.clear();
      expect(await shop.dead.discard({ id: letters[1]!.id })).toBe(1);
      expect(await shop.dead.replay({ all: true })).toBe(1);
      await eventually(() => expect(heard).toHaveLength(20));

      const copies = [1, 2, 3].map(async () => handleJob(await jobRequest({ body: '"d1"' })));
      expect(await Promise.all(copies.map(outcomeOf))).toEqual(["204", "204", "204"]);
      await eventually(() => expect(heard).toContain("d1"));
      await Promise.all([relaying.close(), standby.close()]);

      const effects = await db.sql("select data from effects order by left(data, 1), n");
      const expected = [...a, ...b, ...c.slice(0, -1), "d1"];
      expect(effects.map(({ data }) => data)).toEqual(expected);
      expect(heard.toSorted()).toEqual(expected);
      expect([...attempts]).toEqual([1]);
      // A relay outlives a statement that fails, so only its log would show one.
      const troubles = logger.lines.filter(({ level }) => level === "warn" || level === "error");
      expect(
        troubles.filter(({ fields }) => !/^(not yet|HTTP 422)$/.test(String(fields.error))),
      ).toEqual([]);
      expect(await sessionState()).toEqual(before);
    },
  );

  test("delivery resumes in order after the pooler crashes", async () => {
    const { db, pooler, open } = await setUp();
    let restarting: Promise<void> | undefined;
    const receiver = await scriptedReceiver(async ({ data }) => {
      if (data === "a5") await (restarting ??= pooler.restart());
      return 204;
    });
    const flow = { orderKey: firstLetter, retry: { attempts: 1 } };
    const { shop, send } = await jobSender({ open }, receiver.url, flow);
    await send(...numbered("a", 10));
    await shop.relay();
    await untilCounts((await jobSender(db, receiver.url, flow)).shop);
    expect([...new Set(receiver.seen())]).toEqual(numbered("a", 10));
  });
}

describe.skipIf(!hasPostgres || !hasPgbouncer)("behind PgBouncer in transaction mode", () => {
  describe("which knows nothing of prepared statements", () =>
    behindPooler(canTrack ? { max_prepared_statements: 0 } : {}));
  describe.skipIf(!canTrack)("which tracks prepared statements (1.21 or later)", () =>
    behindPooler({ max_prepared_statements: 100 }),
  );
});
