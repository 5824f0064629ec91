import { command, event, subscription, withContext, withTrace } from "twinbox";
import { testKit } from "twinbox/testing";
import { expect, onTestFinished, test } from "vitest";
import { onEachStore, sqliteDatabase, type TestDatabase } from "../support/databases.js";
import { jobRequest, outcomeOf } from "../support/requests.js";
import { identityOf, routeServer, testService } from "../support/services.js";

const retry = { attempts: 1 };
const job = command("job", { to: "shop", path: "/job", retry });
const next = command("next", { to: "shop", path: "/next", retry });
const placed = event("placed");
const paid = event("paid");
const onPlaced = subscription("on-placed", { event: placed, path: "/placed", retry });
const onPaid = subscription("on-paid", { event: paid, path: "/paid", retry });
const WAY_OUT = /would never run.*Leave out "id"/;

async function openShop(db: TestDatabase) {
  const server = await routeServer();
  const shop = testService({
    name: "shop",
    store: db.open(),
    identity: identityOf("shop", "mail"),
    sends: [job, next],
    receives: [job, next],
    publishes: [placed, paid],
    subscribes: [onPlaced, onPaid],
    urls: { shop: server.url },
  });
  await shop.migrate();
  const errors = async () => (await shop.dead.list()).map(({ error }) => error);
  return { shop, server, errors };
}

onEachStore((createDatabase) => {
  test("a handler cannot send its own command again under its own id", async () => {
    const { shop, server, errors } = await openShop(await createDatabase());
    server.mount(shop.handler(job, ({ tx, id }) => shop.send(tx, job, 2, { id, delay: "1h" })));
    await shop.transaction((tx) => shop.send(tx, job, 1));
    expect(await shop.drain()).toEqual({ delivered: 0, failed: 1, remaining: 0 });
    expect(await errors()).toEqual([expect.stringMatching(WAY_OUT)]);
  });

  test("nor through a transaction of its own, in another context and trace", async () => {
    const { shop, server, errors } = await openShop(await createDatabase());
    const again = (id: string) => shop.transaction((tx) => shop.send(tx, job, 2, { id }));
    server.mount(
      shop.handler(job, ({ id }) => withTrace({}, () => withContext({ a: 1 }, () => again(id))), {
        transaction: false,
      }),
    );
    await shop.transaction((tx) => shop.send(tx, job, 1));
    await shop.drain();
    expect(await errors()).toEqual([expect.stringMatching(WAY_OUT)]);
  });

  test("a subscriber cannot publish its own event again under its own id", async () => {
    const { shop, server, errors } = await openShop(await createDatabase());
    server.mount(shop.handler(onPlaced, ({ tx, id }) => shop.publish(tx, placed, 2, { id })));
    await shop.transaction((tx) => shop.publish(tx, placed, 1));
    await shop.drain();
    expect(await errors()).toEqual([expect.stringMatching(WAY_OUT)]);
  });

  test("a handler may pass its id on to other routes, and repeat itself under a new one", async () => {
    const { shop, server } = await openShop(await createDatabase());
    const ran: string[] = [];
    server.mount(
      shop.handler(job, ({ tx, id }) => {
        ran.push(`job ${id}`);
        return id === "m" ? shop.send(tx, next, 1, { id }) : undefined;
      }),
      shop.handler(next, ({ tx, id }) => shop.publish(tx, placed, 1, { id })),
      shop.handler(onPlaced, ({ tx, id }) => shop.publish(tx, paid, 1, { id })),
      shop.handler(onPaid, ({ tx, id }) => shop.send(tx, job, 1, { id: `${id}-2` })),
    );
    await shop.transaction((tx) => shop.send(tx, job, 1, { id: "m" }));
    expect(await shop.drain()).toMatchObject({ failed: 0, remaining: 0 });
    expect(ran).toEqual(["job m", "job m-2"]);
  });
});

test("the id of another producer's message is free", async () => {
  const { shop, server } = await openShop(await sqliteDatabase());
  const callers: string[] = [];
  const handle = shop.handler(job, async ({ tx, id, caller }) => {
    callers.push(caller);
    if (caller === "mail") await shop.send(tx, job, 2, { id });
  });
  server.mount(handle);
  expect(await outcomeOf(handle(await jobRequest({ from: "mail" })))).toBe("204");
  await shop.drain();
  expect(callers).toEqual(["mail", "shop"]);
});

test("the test kit refuses it too, and sendMany takes no id at all", async () => {
  const { shop } = await openShop(await sqliteDatabase());
  shop.handler(job, ({ tx, id }) => shop.send(tx, job, 2, { id, delay: "1h" }));
  shop.handler(next, ({ tx, id }) => shop.sendMany(tx, next, [2], { id } as object));
  const kit = await testKit([shop]);
  onTestFinished(() => kit.close());
  await expect(kit.call(job, 1)).rejects.toMatchObject({ code: "REUSED_ID" });
  await expect(kit.call(next, 1)).rejects.toMatchObject({ code: "INVALID_OPTION" });
});
