import { once } from "node:events";
import { command } from "twinbox";
import { testKit } from "twinbox/testing";
import * as undici from "undici";
import { expect, onTestFinished, test } from "vitest";
import { onEachStore, sqliteDatabase, type TestDatabase } from "../support/databases.js";
import { jobRequest, outcomeOf } from "../support/requests.js";
import { listen, routeServer, testService } from "../support/services.js";

const job = command("job", { to: "shop", path: "/job", retry: { attempts: 1 } });

async function openShop(db: TestDatabase) {
  const server = await routeServer();
  const urls = { shop: server.url };
  const shop = testService({ name: "shop", store: db.open(), sends: [job], receives: [job], urls });
  await shop.migrate();
  return { shop, server };
}

onEachStore((createDatabase) => {
  test.for([true, false])(
    "a handler that returns a failed Response has failed (transaction: %s)",
    async (transaction) => {
      const db = await createDatabase();
      const { shop, server } = await openShop(db);
      await db.sql("create table effects (status integer)");
      let status = 500;
      const provider = await listen((_, response) => response.writeHead(status).end("canary"));
      async function work({ tx }: { id: string; tx?: unknown }) {
        await db.sql(`insert into effects values (${status})`, [], tx);
        return fetch(`${provider.url}/hooks/canary?key=canary`);
      }
      server.mount(shop.handler(job, work, { transaction }));
      await shop.transaction((tx) => shop.send(tx, job, 1));

      expect(await shop.drain()).toMatchObject({ delivered: 0, failed: 1 });
      const [{ error }] = await shop.dead.list();
      expect(error).toContain(`status 500 from ${provider.url}`);
      expect(error).toMatch(/return nothing/);
      expect(error).not.toContain("canary");

      status = 200;
      await shop.dead.replay({ all: true });
      expect(await shop.drain()).toMatchObject({ delivered: 1, failed: 0 });
      const effects = await db.sql("select status from effects order by 1");
      expect(effects.map((row) => row.status)).toEqual(transaction ? [200] : [200, 500]);
    },
  );
});

test.for<[string, (url: string) => unknown]>([
  ["fetch", (url) => fetch(url)],
  ["undici's fetch", (url) => undici.fetch(url)],
  ["undici's request", (url) => undici.request(url)],
  ["one of several calls", (url) => Promise.all([new Response(), fetch(url)])],
])("the failed answer of %s fails the handler, and its connection is freed", async ([, call]) => {
  const { shop } = await openShop(await sqliteDatabase());
  let closed: Promise<unknown> | undefined;
  const provider = await listen((_, response) => {
    closed = once(response, "close");
    response.writeHead(503).write("a body without end");
  });
  // Held, so that the garbage collector does not free it instead.
  let returned: unknown;
  const handle = shop.handler(job, () => (returned = call(provider.url)));
  expect(await outcomeOf(handle(await jobRequest()))).toBe("500 HANDLER_FAILED");
  await closed;
  expect(returned).toBeDefined();
});

class FrameworkResponse extends Response {}

test.for<[string, () => unknown, string]>([
  ["a 400", () => new Response(null, { status: 400 }), "500 HANDLER_FAILED"],
  ["a subclass", () => new FrameworkResponse("no", { status: 404 }), "500 HANDLER_FAILED"],
  ["a network error", () => Response.error(), "500 HANDLER_FAILED"],
  [
    "a failure whose body is being read",
    () => {
      const response = new Response("no", { status: 500 });
      response.body!.getReader();
      return response;
    },
    "500 HANDLER_FAILED",
  ],
  ["a 399", () => new Response(null, { status: 399 }), "204"],
  ["rows with a status", () => [{ status: 500, ok: false }, { statusCode: 500 }, null], "204"],
])("a handler that returns %s", async ([, work, outcome]) => {
  const { shop } = await openShop(await sqliteDatabase());
  expect(await outcomeOf(shop.handler(job, work)(await jobRequest()))).toBe(outcome);
});

test("the test kit fails such a handler too", async () => {
  const { shop } = await openShop(await sqliteDatabase());
  shop.handler(job, () => new Response(null, { status: 500 }));
  const kit = await testKit([shop]);
  onTestFinished(() => kit.close());
  await expect(kit.call(job, 1)).rejects.toMatchObject({ code: "FAILED_RESPONSE" });
});
