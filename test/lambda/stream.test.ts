import { DynamoDBClient, DescribeTableCommand } from "@aws-sdk/client-dynamodb";
import { DynamoDBStreams } from "@aws-sdk/client-dynamodb-streams";
import type { DynamoDBStreamHandler, SQSHandler } from "aws-lambda";
import { command, event, subscription } from "twinbox";
import { dynamodb } from "twinbox/dynamodb";
import { bridgeHandler, streamHandler, sweepHandler } from "twinbox/lambda";
import { startStreamPump, type StreamPumpOptions } from "twinbox/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { awsPlatform, tamper } from "../brokers/aws-platform.js";
import { streamOf, tap } from "../stores/dynamodb-kit.js";
import { sqliteDatabase } from "../support/databases.js";
import { dynamodbDatabase } from "../support/dynamodb-database.js";
import { firstLetter, numbered, untilCounts } from "../support/job-sender.js";
import { hasMoto } from "../support/moto.js";
import { untyped } from "../support/refusal.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { eventually, testService } from "../support/services.js";

const job = command("job", { to: "shop", path: "/job" });
const step = command("step", { to: "shop", path: "/step", orderKey: firstLetter });
const noted = event("noted");
const context = { getRemainingTimeInMillis: () => 60_000 };

async function setUp({ keep }: { keep?: string } = {}) {
  const platform = await awsPlatform(untyped(undefined));
  const { endpoint, sqs } = platform;
  const db = await dynamodbDatabase({ endpoint });
  const shop = testService({
    name: "shop",
    store: dynamodb(db.client, { table: db.table, keep }),
    ...platform.seamsOf("shop"),
    sends: [job, step],
    publishes: [noted],
    subscribes: [subscription("on-noted", { event: noted, path: "/noted" })],
    urls: { shop: "http://127.0.0.1:1" },
  });
  await platform.deploy(shop, {});
  bridgeHandler(shop) satisfies SQSHandler;

  /** The data of each message that SQS has confirmed, in order. */
  const queued: string[] = [];
  tamper(sqs, "SendMessageBatch", async ({ Entries }, send) => {
    const output = await send();
    for (const { MessageBody } of Entries) queued.push(JSON.parse(MessageBody).data);
    return output;
  });

  async function pump(options: Partial<StreamPumpOptions> = {}) {
    const [tables, client] = [new DynamoDBClient({ endpoint }), new DynamoDBStreams({ endpoint })];
    const { Table } = await tables.send(new DescribeTableCommand({ TableName: db.table }));
    const handler = streamHandler(shop) satisfies DynamoDBStreamHandler;
    const started = await startStreamPump({
      client,
      streamArn: Table!.LatestStreamArn!,
      handler,
      ...options,
    });
    onTestFinished(() =>
      started.stop().then(() => [tables, client].forEach((each) => each.destroy())),
    );
    return started;
  }
  const send = (declared: typeof job | typeof step, data: string[], options = {}) =>
    shop.transaction((tx) => shop.sendMany(tx, declared, data, options));
  return {
    ...platform,
    db,
    shop,
    queued,
    pump,
    send,
    sweep: () => sweepHandler(shop)({}, context),
  };
}

const throttled = () =>
  Promise.reject(Object.assign(new Error("slow down"), { name: "RequestThrottled" }));

describe.skipIf(!hasMoto)("the stream relay", () => {
  test("passes a paused lane's messages by, and the sweep takes them after the resume", async () => {
    const { shop, queued, pump, send, sweep } = await setUp();
    await shop.pause("step");
    await send(step, ["a1"]);
    await send(job, ["other"]);
    const { counts } = await pump();
    await untilCounts(shop, 1);
    expect([queued, counts.failedCalls]).toEqual([["other"], 0]);
    await shop.resume("step");
    await sweep();
    expect(queued).toEqual(["other", "a1"]);
  });

  test.each([undefined, "1d"])(
    "hands each new message over once, whatever else the table does (keep: %s)",
    async (keep) => {
      const { db, shop, queued, pump, send } = await setUp({ keep });
      await db.client.put({ TableName: db.table, Item: { pk: "m#not a message" } });
      await send(job, ["a", "b"]);
      const { counts } = await pump();
      await untilCounts(shop);
      // The relay's own writes come before this one on the stream.
      await send(job, ["last"]);
      await untilCounts(shop);
      expect(queued.toSorted()).toEqual(["a", "b", "last"]);
      expect(counts.failedCalls).toBe(0);
      expect((await db.items()).filter(({ payload }) => payload)).toHaveLength(keep ? 3 : 0);
    },
  );

  test("keeps a key's order, even if the records come backwards and sweeps race with it", async () => {
    const { shop, queued, pump, send, sweep } = await setUp();
    await send(step, ["a1", "b1", "a2"]);
    await send(step, ["a3", "b2"]);
    await send(step, ["a4"]);
    const handler = streamHandler(shop);
    await Promise.all([
      pump(),
      pump({
        handler: ({ Records }, lambda) => handler({ Records: Records.toReversed() }, lambda),
      }),
      sweep(),
    ]);
    await untilCounts(shop);
    const firstArrivals = (key: string) =>
      [...new Set(queued)].filter((data) => data.startsWith(key));
    expect([firstArrivals("a"), firstArrivals("b")]).toEqual([numbered("a", 4), numbered("b", 2)]);
  });

  test.each(["stream", "sweep"])(
    "the %s hands 32 messages of one key over with 32 sends, and two transactions or three",
    async (by) => {
      const { db, shop, queued, send, sweep } = await setUp();
      await send(step, numbered("a", 32));
      const Records = await streamOf(db, db.table);
      const calls = tap(db.client);
      await (by === "sweep" ? sweep() : streamHandler(shop)({ Records }, context));
      expect(queued).toEqual(numbered("a", 32));
      const count = (name: string, of: RegExp) =>
        calls.filter((call) => call.name === name && of.test(JSON.stringify(call.body))).length;
      expect(count("TransactWriteItems", /"k#/)).toBeOneOf([2, 3]);
      // Two to read a run, one to settle it and one to find the end. The sweep begins with a single row.
      expect(count("BatchGetItem", /"[km]#/)).toBeLessThanOrEqual(by === "sweep" ? 12 : 7);
      expect((await shop.status()).pending).toBe(0);
    },
  );

  test("a message that the broker refuses in the middle of a key's run holds back those behind it", async () => {
    const { sqs, shop, queued, pump, send } = await setUp();
    tamper(sqs, "SendMessageBatch", ({ Entries }, send) =>
      JSON.parse(Entries[0].MessageBody).data === "a3"
        ? Promise.reject(Object.assign(new Error("no"), { name: "InvalidMessageContents" }))
        : send(),
    );
    await send(step, numbered("a", 5));
    await pump();
    await untilCounts(shop, 2, 1);
    expect(queued).toEqual(["a1", "a2"]);
  });

  test("reports the earliest record that the broker did not confirm, and keeps its row for the retry", async () => {
    const { sqs, shop, queued, pump, send } = await setUp();
    await shop.transaction((tx) => shop.publish(tx, noted, "event"));
    await send(job, ["a"]);
    const restore = tamper(sqs, "SendMessageBatch", throttled);
    const handler = streamHandler(shop);
    const reported: unknown[] = [];
    await pump({
      async handler(event, lambda) {
        const result = await handler(event, lambda);
        const failed = event.Records.find(
          ({ dynamodb }) =>
            dynamodb["SequenceNumber"] === result.batchItemFailures[0]?.itemIdentifier,
        );
        if (failed)
          reported.push([failed["dynamodb"]["NewImage"]["payload"], (await shop.status()).pending]);
        restore();
        return result;
      },
    });
    await untilCounts(shop);
    expect(reported).toEqual([[{ S: '"a"' }, 1]]);
    expect(queued).toEqual(["a"]);
  });

  test("leaves a delayed message, and one that Lambda gave up on, to the sweep", async () => {
    const { sqs, shop, queued, pump, send, sweep } = await setUp();
    const restore = tamper(sqs, "SendMessageBatch", throttled);
    await send(job, ["dropped"]);
    await send(job, ["next hour"], { delay: "1h" });
    const running = await pump({ retries: 1 });
    await eventually(() => expect(running.counts.dropped).toBeGreaterThan(0));
    await running.stop();
    restore();
    await send(job, ["soon"], { delay: 100 });
    await eventually(
      async () => (await sweep(), expect(queued.toSorted()).toEqual(["dropped", "soon"])),
    );
    expect(await shop.status()).toMatchObject({ pending: 1, dead: 0 });
  });

  test("a sweep leaves newer rows and idle lanes alone, and fails while the broker takes nothing", async () => {
    const { db, sqs, queued, send, sweep } = await setUp();
    await send(job, ["old"]);
    const restore = tamper(sqs, "SendMessageBatch", throttled);
    await expect(sweep()).rejects.toThrow(/is throttled/);
    restore();

    await send(step, ["a1"]);
    const began = Date.now();
    tamper(sqs, "SendMessageBatch", async (_, next) => {
      await eventually(() => expect(Date.now()).toBeGreaterThan(began + 2000));
      await send(step, ["a new"]);
      return next();
    });
    expect(await sweep()).toEqual({ delivered: 2, failed: 0 });
    expect(queued.toSorted()).toEqual(["a1", "old"]);
    const leases = (await db.items()).filter(({ token }) => token).map(({ pk }) => pk);
    expect(leases.filter((pk) => !String(pk).includes("/schedules "))).toEqual([]);
  });

  test("a message that SQS refuses holds up neither its batch nor the shard", async () => {
    const { sqs, shop, pump, send } = await setUp();
    tamper(sqs, "SendMessageBatch", ({ Entries }, send) =>
      Entries.some(
        ({ MessageBody }: { MessageBody: string }) => JSON.parse(MessageBody).data === "bad",
      )
        ? Promise.reject(Object.assign(new Error("no"), { name: "InvalidMessageContents" }))
        : send(),
    );
    await send(job, ["a", "bad", "b"]);
    const { counts } = await pump();
    await eventually(async () =>
      expect((await shop.status()).lanes[0]).toMatchObject({
        pending: 0,
        brokerPending: 2,
      }),
    );
    expect(await shop.dead.list()).toMatchObject([
      { data: "bad", error: expect.stringContaining("InvalidMessageContents") },
    ]);
    expect(counts.failedCalls).toBe(0);
  });

  test("with the built-in broker, it posts to the route", async () => {
    const { db, pump } = await setUp();
    const receiver = await scriptedReceiver();
    const bank = testService({
      name: "bank",
      store: db.open(),
      sends: [job],
      urls: { shop: receiver.url },
    });
    await bank.transaction((tx) => bank.send(tx, job, "a"));
    await pump({ handler: streamHandler(bank) });
    await eventually(() => expect(receiver.accepted).toEqual(["a"]));
  });
});

test("a store without a stream is refused, with the way out", async () => {
  const shop = testService({ name: "shop", store: (await sqliteDatabase()).open() });
  await shop.migrate();
  await expect(streamHandler(shop)({ Records: [] }, context)).rejects.toThrow(
    /no stream.*sweepHandler/,
  );
});
