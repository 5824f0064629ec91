import { type Broker, builtin, command, event, GiveUp, subscription } from "twinbox";
import { aws } from "twinbox/aws";
import { testKit } from "twinbox/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { sqliteDatabase } from "../support/databases.js";
import { PLACE } from "../support/local-aws.js";
import { offlineGcp } from "../support/local-google.js";
import { testService } from "../support/services.js";

const job = command("job", { to: "shop", path: "/job" });
const paid = event("paid", { orderKey: () => "k" });
const onPaid = subscription("on-paid", { event: paid, path: "/paid" });
const id = "order-1";

describe.for<[string, () => Broker]>([
  ["the built-in broker", builtin],
  ["gcp", offlineGcp],
  ["aws", () => aws(PLACE)],
])("under the kit, on %s", ([, broker]) => {
  async function setUp() {
    const shop = testService({
      name: "shop",
      store: (await sqliteDatabase()).open(),
      broker: broker(),
      sends: [job],
      receives: [job],
      publishes: [paid],
      subscribes: [onPaid],
      urls: { shop: "http://127.0.0.1:1" },
    });
    for (const route of [job, onPaid])
      shop.handler(route, ({ data }) => data === "right" || Promise.reject(new GiveUp("no")));
    const kit = await testKit([shop]);
    onTestFinished(() => kit.close());
    const deliver = async () => (await kit.deliver()).map(({ data, outcome }) => [data, outcome]);
    return { shop, deliver };
  }

  test("a command with a dead letter's id runs, and is kept too if it fails", async () => {
    const { shop, deliver } = await setUp();
    for (const expected of [
      ["wrong", "dead"],
      ["still wrong", "dead"],
      ["right", "handled"],
    ]) {
      await shop.transaction((tx) => shop.send(tx, job, expected[0], { id }));
      expect(await deliver()).toEqual([expected]);
    }
    expect(await shop.dead.count({ id })).toBe(2);
  });

  test("an event with a dead letter's id and key runs after the discard", async () => {
    const { shop, deliver } = await setUp();
    for (const data of ["wrong", "right"])
      await shop.transaction((tx) => shop.publish(tx, paid, data, { id }));
    expect(await deliver()).toEqual([["wrong", "dead"]]);
    await shop.dead.discard({ id });
    expect(await deliver()).toEqual([["right", "handled"]]);
  });
});
