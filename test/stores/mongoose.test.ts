import mongoose, { type Connection } from "mongoose";
import { command } from "twinbox";
import { mongodbDocument, mongoosePlugin } from "twinbox/mongodb";
import { describe, expect, onTestFinished, test } from "vitest";
import { useMongod } from "../support/mongodb-database.js";
import { failed } from "../support/mongodb-stores.js";
import { hasMongod } from "../support/mongodb.js";
import { untyped } from "../support/refusal.js";
import { routeServer, testService } from "../support/services.js";

const ship = command("ship", { to: "shop", path: "/ship" });
const a = { _id: "a" };
const off = { middleware: false } as const;

const plainSchema = () => new mongoose.Schema({ _id: String, count: Number });
const schema = () => plainSchema().plugin(mongoosePlugin);
const defineOrder = (connection: Connection) => connection.model("Order", schema());
type Order = ReturnType<typeof defineOrder>;

describe.skipIf(!hasMongod)("a Mongoose model with the plugin", () => {
  const server = useMongod("standalone");

  /** The order "a" holds a message, and "b" holds none. The model is made before connecting. */
  async function setUp(define: (connection: Connection) => unknown = defineOrder) {
    const { url, name } = server.database();
    const connection = mongoose.createConnection();
    onTestFinished(() => connection.close());
    const Earlier = connection.model("Earlier", plainSchema());
    const Order = define(connection) as Order;
    const connect = () => connection.openUri(url, { dbName: name });
    await connect();
    await Earlier.create(a);

    const [routes, handled] = [await routeServer(), [] as string[]];
    const startShop = () =>
      testService({
        name: "shop",
        store: mongodbDocument(connection.db!, { collections: ["orders"] }),
        sends: [ship],
        receives: [ship],
        urls: { shop: routes.url },
      });
    const shop = startShop();
    await shop.migrate();
    await shop.transaction(async (tx) => {
      tx.insertOne(Order.collection, untyped({ ...a, count: 1 }));
      await shop.send(tx, ship, {}, { id: "m" });
    });
    await Order.create({ _id: "b" });
    async function expectDelivered() {
      const shop = startShop();
      routes.mount(shop.handler(ship, ({ id }) => void handled.push(id)));
      await shop.drain();
      expect(handled).toEqual(["m"]);
    }
    return { connection, connect, Order, Earlier, expectDelivered };
  }

  type Call = (all: Awaited<ReturnType<typeof setUp>>) => PromiseLike<unknown>;
  const inBulk =
    (operation: object, ordered = true): Call =>
    ({ connection }) =>
      connection.bulkWrite([untyped({ model: "Order", filter: a, ...operation })], { ordered });

  test.for<[string, Call]>([
    ["deleteOne", ({ Order }) => Order.deleteOne(a, off)],
    ["deleteMany", ({ Order }) => Order.deleteMany({}, { middleware: { pre: false } })],
    ["findOneAndDelete", ({ Order }) => Order.findOneAndDelete(a, off)],
    ["a document's deleteOne", async ({ Order }) => (await Order.findOne(a))!.deleteOne(off)],
    ["Model.collection", ({ Order }) => Order.collection.deleteMany({})],
    ["connection.collection()", ({ connection }) => connection.collection("orders").deleteMany()],
    [
      "a model without it",
      (all) => all.connection.model("Bare", plainSchema(), "orders").deleteMany(),
    ],
    [
      "a model whose connection was opened again",
      async ({ connection, connect, Order }) => {
        await connection.close();
        await connect();
        return Order.deleteOne(a, off);
      },
    ],
  ])("refuses a delete that runs no middleware: %s", async ([, call]) => {
    const all = await setUp();
    await expect(Promise.resolve(call(all))).rejects.toEqual(failed("STORE_BUSY"));
    await all.expectDelivered();
    expect(await all.Order.deleteMany({}, off)).toMatchObject({ deletedCount: 2 });
  });

  const pipeline = [{ $project: { count: 1 } }];
  const intoOrders = [{ $documents: [a] }, { $out: "orders" }];
  test.for<[string, Call]>([
    ["connection.bulkWrite, deleteOne", inBulk({ name: "deleteOne" })],
    ["connection.bulkWrite, unordered deleteMany", inBulk({ name: "deleteMany" }, false)],
    [
      "connection.bulkWrite, $unset",
      inBulk({ name: "updateOne", update: { $unset: { _twinbox: 1 } } }),
    ],
    [
      "bulkWrite of another database's connection",
      ({ connection, Order }) =>
        connection
          .useDb("other")
          .bulkWrite([untyped({ model: Order, name: "deleteOne", filter: a })]),
    ],
    [
      "bulkWrite",
      ({ Order }) => Order.bulkWrite([{ deleteOne: { filter: a } }], { ...off, ordered: false }),
    ],
    ["a pipeline", ({ Order }) => Order.updateMany(a, pipeline, { ...off, updatePipeline: true })],
    ["$unset", ({ Order }) => Order.findOneAndUpdate(a, { $unset: { _twinbox: 1 } })],
    ["save", async ({ Order }) => (await Order.findOne(a))!.set("_twinbox", { x: 1 }).save()],
    [
      "bulkSave",
      async ({ Order }) => Order.bulkSave([(await Order.findOne(a))!.set("_twinbox", { x: 1 })]),
    ],
    ["$out", ({ Order }) => Order.aggregate([...pipeline, { $out: "orders" }])],
    ["$out of an earlier model", ({ Earlier }) => Earlier.aggregate([{ $out: "orders" }])],
    [
      "$merge of a later model",
      ({ connection }) =>
        connection
          .model("Later", plainSchema(), "later")
          .aggregate([{ $merge: { into: "orders", whenMatched: "replace" } }]),
    ],
    ["$out of the connection", ({ connection }) => connection.aggregate(untyped(intoOrders))],
    [
      "its cursor",
      async ({ connection }) => connection.aggregate(untyped(intoOrders)).cursor().next(),
    ],
    ["drop", ({ Order }) => Order.collection.drop()],
    ["dropCollection", ({ connection }) => connection.dropCollection("orders")],
  ])("refuses what it cannot guard: %s", async ([, call]) => {
    const all = await setUp();
    await expect(Promise.resolve(call(all))).rejects.toEqual(failed("UNSUPPORTED"));
    await all.expectDelivered();
  });

  const two = () => ({ count: 2 });
  test.for<[string, Call]>([
    ["replaceOne", ({ Order }) => Order.replaceOne(a, two(), off)],
    ["findOneAndReplace", ({ Order }) => Order.findOneAndReplace(a, two(), off)],
    [
      "bulkWrite",
      ({ Order }) =>
        Order.bulkWrite([{ replaceOne: { filter: a, replacement: { ...a, ...two() } } }], off),
    ],
    ["connection.bulkWrite", inBulk({ name: "replaceOne", replacement: { ...a, ...two() } })],
    ["an update in connection.bulkWrite", inBulk({ name: "updateOne", update: two() }, false)],
    ["bulkSave", async ({ Order }) => Order.bulkSave([(await Order.findOne(a))!.overwrite(two())])],
  ])("changes a document and keeps its messages: %s", async ([, call]) => {
    const all = await setUp();
    await call(all);
    expect(await all.Order.findOne(a).lean()).toMatchObject({ ...a, ...two() });
    await all.expectDelivered();
  });

  test.for<[string, (connection: Connection) => unknown]>([
    ["a clone", (on) => on.model("Order", schema().clone())],
    ["a schema that adds it", (on) => on.model("Order", new mongoose.Schema({}).add(schema()))],
    ["a connection's plugin", (on) => on.plugin(mongoosePlugin).model("Order", plainSchema())],
    ["a discriminator", (on) => defineOrder(on).discriminator("Rush", new mongoose.Schema({}))],
    [
      "a discriminator's plugin",
      (on) => on.model("Order", plainSchema()).discriminator("Rush", schema()),
    ],
    [
      "another collection",
      (on) => (on.model("Sale", schema()), on.model("Sale", undefined, "orders")),
    ],
    ["useConnection()", (on) => defineOrder(mongoose.createConnection()).useConnection(on)],
    [
      "an init hook",
      (on) =>
        on.model(
          "Order",
          schema().pre("init", () => {}),
        ),
    ],
  ])("is guarded however it was made: %s", async ([, define]) => {
    const { Order, expectDelivered } = await setUp(define);
    await expect(Order.collection.deleteMany()).rejects.toEqual(failed("STORE_BUSY"));
    await expectDelivered();
  });

  test("with a collation of its own, it keeps twinbox's indexes as they are", async () => {
    const collated = () => schema().set("collation", { locale: "en", strength: 1 });
    const { Order, expectDelivered } = await setUp((on) => on.model("Order", collated()));
    expect(await Order.syncIndexes()).toEqual([]);
    await expectDelivered();
  });

  test("reads no messages, and leaves other calls and collections as they are", async () => {
    const { connection, Order, Earlier, expectDelivered } = await setUp();
    const found = [
      await Order.findOne(a).select("+_twinbox").lean(),
      await Order.find(a).lean().cursor().next(),
      (await Order.aggregate([{ $match: a }]))[0],
    ];
    expect(found).toEqual(found.map(() => ({ ...a, count: 1 })));
    await connection.bulkWrite([
      { model: "Order", name: "insertOne", document: { _id: "c" } },
      { model: "Earlier", name: "deleteMany", filter: {} },
    ]);
    await Order.bulkSave([new Order({ _id: "d" })]);
    await Order.insertMany([{ _id: "e" }]);
    await Order.findOneAndUpdate({ _id: "f" }, { count: 1 }, { upsert: true });
    expect(await Earlier.countDocuments()).toBe(0);
    await Order.aggregate([{ $out: Earlier.collection.name }]);
    expect(await Earlier.distinct("_id")).toEqual([..."abcdef"]);
    expect(await connection.aggregate(untyped([{ $documents: [a] }]))).toEqual([a]);
    await connection.dropCollection(Earlier.collection.name);
    await expectDelivered();
  });
});
