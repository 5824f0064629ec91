import { once } from "node:events";
import { command, GiveUp, type Handler } from "twinbox";
import { expect, test, vi } from "vitest";
import { onEachStore, sqliteDatabase, type TestDatabase } from "../support/databases.js";
import { type Changes, jobRequest, outcomeOf } from "../support/requests.js";
import { identityOf, latch, routeServer, testService } from "../support/services.js";

const job = command("job", { to: "shop", path: "/job" });
const brief = command("brief", { to: "shop", path: "/brief", timeout: "500ms" });
const call = async (handle: Handler, changes?: Changes) =>
  outcomeOf(handle(await jobRequest(changes)));

async function openShop(db: TestDatabase) {
  const server = await routeServer();
  const shop = testService({
    name: "shop",
    store: db.open(),
    identity: identityOf("shop", "mail"),
    sends: [job],
    receives: [job, brief],
    urls: { shop: server.url },
  });
  await shop.migrate();
  await db.sql("create table if not exists effects (note text primary key)");
  return {
    shop,
    server,
    write: (tx: unknown, note: string) => db.sql("insert into effects values ($1)", [note], tx),
    notes: async () => (await db.sql("select * from effects order by 1")).map(({ note }) => note),
  };
}

onEachStore((createDatabase, kind) => {
  test.for([true, false])(
    "copies racing through two instances run once (transaction: %s)",
    async (transaction) => {
      const db = await createDatabase();
      const work = vi.fn(() => db.sql("select * from effects"));
      const handlers = [await openShop(db), await openShop(db)].map(({ shop }) =>
        shop.handler(job, work, { transaction }),
      );
      const race = () => Array.from({ length: 12 }, (_, n) => call(handlers[n % 2]!));
      expect(new Set(await Promise.all(race()))).toEqual(new Set(["204"]));
      expect(new Set(await Promise.all(race()))).toEqual(new Set(["204"]));
      expect(work).toHaveBeenCalledOnce();
    },
  );

  test("one id counts once for each route and producer", async () => {
    const { shop, write, notes } = await openShop(await createDatabase());
    for (const route of [job, job, brief]) {
      const handle = shop.handler(route, ({ tx, caller }) => write(tx, `${route.name} ${caller}`));
      for (const from of ["shop", "mail"]) {
        expect(await call(handle, { from, headers: { "ce-type": route.name } })).toBe("204");
      }
    }
    expect(await notes()).toEqual(["brief mail", "brief shop", "job mail", "job shop"]);
  });

  test("two messages sent with one id both commit, and run the handler once", async () => {
    const { shop, server } = await openShop(await createDatabase());
    const work = vi.fn();
    server.mount(shop.handler(job, work));
    await shop.transaction(async (tx) => {
      for (const n of [1, 2]) await shop.send(tx, job, n, { id: "same" });
    });
    expect(await shop.drain()).toEqual({ delivered: 2, failed: 0, remaining: 0 });
    expect(work).toHaveBeenCalledOnce();
  });

  type Ending = (sql: (text: string) => Promise<unknown>) => unknown;
  const endings: Record<string, Ending> = {
    throws: () => Promise.reject(new Error("boom")),
    "throws no Error": () => Promise.reject(undefined),
    "rolls back by itself": (sql) => sql("rollback"),
    "swallows an error that ended the transaction": (sql) =>
      sql(`insert ${kind === "sqlite" ? "or rollback" : ""} into effects values ('a')`).catch(
        String,
      ),
    "breaks a deferred constraint": (sql) => sql("insert into children values ('nobody')"),
  };
  test.for(Object.entries(endings))(
    "a handler that %s gets 500, keeps no write or message, and runs again",
    async ([, ending]) => {
      const db = await createDatabase();
      const { shop, write, notes } = await openShop(db);
      await db.sql(
        "create table children (parent text references effects deferrable initially deferred)",
      );
      const handle = shop.handler(job, async ({ tx, attempt }) => {
        await write(tx, "a");
        await shop.send(tx, job, {});
        if (attempt === 1) await ending((text) => db.sql(text, [], tx));
      });
      expect(await call(handle)).toBe("500 HANDLER_FAILED");
      expect([await notes(), (await shop.status()).pending]).toEqual([[], 0]);
      expect(await call(handle, { headers: { "twinbox-attempt": "2" } })).toBe("204");
      expect([await notes(), (await shop.status()).pending]).toEqual([["a"], 1]);
    },
  );

  test("with transaction: false there is no tx, others write meanwhile, and a copy takes over after a failure", async () => {
    const { shop, write } = await openShop(await createDatabase());
    const [started, release] = [latch(), latch()];
    const steps: string[] = [];
    const handle = shop.handler(
      job,
      async (delivery) => {
        if (steps.push(`start, tx: ${"tx" in delivery}`) > 1) return;
        started.open();
        await release.opened;
        steps.push("fail");
        throw new Error("the gateway is down");
      },
      { transaction: false },
    );
    const first = call(handle);
    await started.opened;
    const second = call(handle);
    await shop.transaction((tx) => write(tx, "a"));
    release.open();
    expect([await first, await second]).toEqual(["500 HANDLER_FAILED", "204"]);
    expect(steps).toEqual(["start, tx: false", "fail", "start, tx: false"]);
  });

  test("a database without its tables gets 503, which spends no attempts", async () => {
    const store = (await createDatabase()).open();
    const work = vi.fn();
    const handle = testService({ name: "shop", store, receives: [job] }).handler(job, work);
    expect(await call(handle)).toBe("503 UNAVAILABLE");
    expect(work).not.toHaveBeenCalled();
  });
});

test.for<[string, () => Promise<typeof GiveUp>]>([
  ["GiveUp", async () => GiveUp],
  ["GiveUp from another copy of the package", async () => (await import("twinbox")).GiveUp],
])("%s rolls back and makes a dead letter at once, which a replay handles", async ([, load]) => {
  vi.resetModules();
  const Reason = await load();
  const { shop, server, write, notes } = await openShop(await sqliteDatabase());
  let isFixed = false;
  const handle = shop.handler(job, async ({ tx }) => {
    await write(tx, "a");
    if (!isFixed) throw new Reason("no such order");
  });
  server.mount(handle);
  const response = await handle(await jobRequest());
  expect([response.status, response.headers.get("twinbox-give-up")]).toEqual([422, "1"]);

  await shop.transaction((tx) => shop.send(tx, job, {}));
  await shop.drain();
  expect(await shop.dead.list()).toMatchObject([{ attempts: 1, error: "HTTP 422: no such order" }]);
  expect(await notes()).toEqual([]);
  isFixed = true;
  await shop.dead.replay({ all: true });
  await shop.drain();
  expect(await notes()).toEqual(["a"]);
});

test("the route's timeout aborts the signal, and ends the wait for a stalled body", async () => {
  const { shop } = await openShop(await sqliteDatabase());
  const reasons: unknown[] = [];
  const handle = shop.handler(brief, async ({ signal }) => {
    if (!signal.aborted) await once(signal, "abort");
    reasons.push(signal.reason);
    signal.throwIfAborted();
  });
  const headers = { "ce-type": "brief" };
  expect(await call(handle, { headers })).toBe("500 HANDLER_FAILED");
  expect(await call(handle, { headers, body: new ReadableStream() })).toBe("400 MALFORMED_REQUEST");
  expect(reasons).toMatchObject([{ name: "TimeoutError" }]);
});

test("a handler's argument has its documented fields alone, which a spread keeps", async () => {
  const { shop } = await openShop(await sqliteDatabase());
  let copy;
  await call(shop.handler(job, ({ ...rest }) => void (copy = rest), { transaction: false }));
  expect(copy).toStrictEqual({
    data: { n: 1 },
    id: "m1",
    attempt: 1,
    context: {},
    caller: "shop",
    signal: expect.any(AbortSignal),
    headers: expect.any(Headers),
  });
});
