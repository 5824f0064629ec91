import { command, event } from "twinbox";
import { gcp } from "twinbox/gcp";
import { describe, expect, test } from "vitest";
import { sqliteDatabase } from "../support/databases.js";
import { numbered } from "../support/job-sender.js";
import { LOCATION, resourcesOf } from "../support/local-google.js";
import { hasMoto } from "../support/moto.js";
import { untyped } from "../support/refusal.js";
import { eventually, routeServer, testService } from "../support/services.js";
import { awsShop, tamper } from "./aws-platform.js";
import { googlePlatform } from "./platforms.js";

const TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
const MIXED = ["bad1", "good1", "bad2", "good2", "bad3"];
const BAD_LETTERS = ["bad1 #1", "bad2 #1", "bad3 #1"];

type Shop = Awaited<ReturnType<typeof awsShop>>;

const lettersOf = async (shop: Pick<Shop["shop"], "dead">) =>
  (await shop.dead.list()).map(({ data, attempts }) => `${String(data)} #${attempts}`).sort();
const awsError = (name: string, message: string) => Object.assign(new Error(message), { name });

interface Entry {
  Id: string;
  Message?: string;
  MessageBody?: string;
  MessageAttributes?: Record<string, { DataType: string; StringValue: string }>;
}

const textOf = (entry: Entry) => entry.Message ?? entry.MessageBody!;
const isBad = (entry: Entry) => textOf(entry).includes('"data":"bad');
const bytesOf = (entries: Entry[]) =>
  Buffer.byteLength(
    entries
      .flatMap((entry) => [
        textOf(entry),
        ...Object.entries(entry.MessageAttributes ?? {}).map(
          ([name, { DataType, StringValue }]) => name + DataType + StringValue,
        ),
      ])
      .join(""),
  );

const AWS = [
  {
    service: "SQS",
    operation: "SendMessageBatch",
    list: "Entries",
    limit: 1024 * 1024,
    tooLong: "BatchRequestTooLong",
    clientOf: ({ sqs }: Shop) => sqs,
    put: ({ send }: Shop, data: string[]) => send(...data),
    refusals: [
      ["InvalidParameterValue", "Reason: Message must be shorter than 262144 bytes."],
      ["InvalidMessageContents", "Invalid binary character '#x7' was found in the message body"],
    ],
  },
  {
    service: "SNS",
    operation: "PublishBatch",
    list: "PublishBatchRequestEntries",
    limit: 256 * 1024,
    tooLong: "BatchRequestTooLongException",
    clientOf: ({ sns }: Shop) => sns,
    put: ({ shop, noted }: Shop, data: string[]) =>
      shop.transaction((tx) => shop.publishMany(tx, noted, data)),
    refusals: [["InvalidParameterException", "Invalid parameter: Message too long"]],
  },
] as const;

describe.skipIf(!hasMoto).for(AWS)("$service", (aws) => {
  const { operation, list, limit, tooLong, clientOf, put } = aws;

  /** Refuses what is over `most` bytes as it is about to be sent, and gives the calls that it saw. */
  function enforce(setup: Shop, most: number) {
    const calls: Entry[][] = [];
    const { middlewareStack } = untyped(clientOf(setup)) as Shop["sqs"];
    middlewareStack.add(
      (next, { commandName }) =>
        (args) => {
          if (commandName !== `${operation}Command`) return next(args);
          const entries = (args.input as Record<string, Entry[]>)[list]!;
          calls.push(structuredClone(entries));
          if (bytesOf(entries) > most) throw awsError(tooLong, "The batch is too long.");
          return next(args);
        },
      { step: "build" },
    );
    return calls;
  }

  describe.for<readonly [string, string]>(aws.refusals)("%s", ([Code, Message]) => {
    test.for(["the call", "its entry"])("for %s makes a dead letter at once", async (what) => {
      const setup = await awsShop();
      tamper(clientOf(setup), operation, async (input, send) => {
        const bad = (input[list] as Entry[]).filter(isBad);
        if (what === "the call" && bad.length > 0) throw awsError(Code, Message);
        input[list] = input[list].filter((entry: Entry) => !isBad(entry));
        const Failed = bad.map(({ Id }) => ({ Id, Code, Message, SenderFault: true }));
        return { ...(input[list].length > 0 && (await send())), Failed };
      });
      await put(setup, MIXED);
      await setup.shop.drain();
      expect(await lettersOf(setup.shop)).toEqual(BAD_LETTERS);
      expect(await setup.shop.dead.count({ error: Message })).toBe(3);
      expect(setup.receiver.accepted.toSorted()).toEqual(["good1", "good2"]);
    });
  });

  test("a parameter that is wrong for every message makes no dead letter", async () => {
    const setup = await awsShop();
    tamper(clientOf(setup), operation, () =>
      Promise.reject(awsError("InvalidParameterValue", "The queue type does not allow it.")),
    );
    await put(setup, MIXED);
    await setup.shop.drain();
    expect(await setup.shop.status()).toMatchObject({ pending: 5, dead: 0 });
  });

  test("a batch that is too long is split, and only a message that is too long alone dies", async () => {
    const setup = await awsShop();
    enforce(setup, 3000);
    const fitting = numbered("x".repeat(1000), 9);
    await put(setup, [...fitting, "y".repeat(3000)]);
    await setup.shop.drain();
    expect(setup.receiver.accepted.toSorted()).toEqual(fitting.toSorted());
    expect(await lettersOf(setup.shop)).toEqual([`${"y".repeat(3000)} #1`]);
  });

  test.for([1, 2])("tracing does not push a full batch of %i over the limit", async (count) => {
    const setup = await awsShop();
    const attribute = (StringValue: string) => ({ DataType: "String", StringValue });
    tamper(clientOf(setup), operation, (input, send) => {
      for (const entry of input[list])
        entry.MessageAttributes = { traceparent: attribute(TRACE), team: attribute("a") };
      return send();
    });
    const calls = enforce(setup, limit);
    const names = () => calls.map(([entry]) => Object.keys(entry!.MessageAttributes!).join());
    await put(setup, [""]);
    await setup.shop.drain();
    expect(names()).toEqual(["traceparent,team"]);

    // Room for the envelope and the application's own attribute, but not for the trace.
    const size = limit / count - textOf(calls.pop()![0]!).length - 20;
    await put(setup, Array<string>(count).fill("x".repeat(size)));
    await setup.shop.drain();
    expect(setup.receiver.accepted.map(({ length }) => length).slice(1)).toEqual(
      Array(count).fill(size),
    );
    expect(names()).toEqual(["team"]);
  });
});

describe("Cloud Tasks", () => {
  test("a task that is too large is a dead letter at once, and its replay keeps its name", async () => {
    const [db, server] = [await sqliteDatabase(), await routeServer()];
    const { google, seamsOf } = await googlePlatform(async () => db.open());
    const job = command("job", { to: "shop", path: "/job" });
    const urls = { shop: server.url };
    const lists = { sends: [job], receives: [job] };
    const shop = testService({
      name: "shop",
      store: db.open(),
      ...seamsOf("shop"),
      ...lists,
      urls,
    });
    const handled: unknown[] = [];
    server.mount(shop.handler(job, ({ data }) => handled.push(data)));
    await shop.migrate();
    await google.apply(resourcesOf(shop), urls);
    const names = new Set<string>();
    google.tasks.failCreateTask(({ task }) => {
      if (names.has(task)) return undefined;
      names.add(task);
      return { code: 3, message: "Task size too large" };
    });
    await shop.transaction((tx) => shop.sendMany(tx, job, ["bad1", "bad2", "bad3"]));
    await shop.drain();
    expect(await lettersOf(shop)).toEqual(BAD_LETTERS);
    await shop.dead.replay({ all: true });
    await shop.drain();
    await eventually(() => expect(handled.toSorted()).toEqual(["bad1", "bad2", "bad3"]));
  });
});

describe("Pub/Sub", () => {
  async function publishThrough(refuse: (payloads: string[]) => object | false) {
    const published: string[] = [];
    const publisher = {
      initialize: async () => {},
      listTopicSubscriptions: async () => [["one"]],
      async publish({ messages }: { messages: { data: Buffer }[] }) {
        const payloads = messages.map(({ data }) => JSON.parse(String(data)) as string);
        const refusal = refuse(payloads);
        if (refusal) throw Object.assign(new Error(), refusal);
        published.push(...payloads);
        return [{ messageIds: payloads }];
      },
    };
    const noted = event("noted");
    const shop = testService({
      name: "shop",
      store: (await sqliteDatabase()).open(),
      broker: gcp({ project: "acme", location: LOCATION, publisher: untyped(publisher) }),
      publishes: [noted],
    });
    await shop.migrate();
    await shop.transaction((tx) => shop.publishMany(tx, noted, MIXED));
    await shop.drain();
    return { published: published.sort(), letters: await lettersOf(shop) };
  }

  test.for([
    { code: 3, message: "Request payload size exceeds the limit: 10485760 bytes." },
    { code: 3, message: "The value for request_size is too large." },
    { code: 8, message: "Received message larger than max (5000000 vs 4194304)" },
  ])("$message splits a request, and is the death of a message alone", async (refusal) => {
    expect(
      await publishThrough((all) => (all.length > 1 || all[0]!.startsWith("bad")) && refusal),
    ).toEqual({ published: ["good1", "good2"], letters: BAD_LETTERS });
  });

  test.for([
    { code: 3, message: "Invalid resource name given." },
    { code: 8, message: "Quota exceeded: the request rate exceeds the limit." },
  ])("$message makes no dead letter", async (refusal) => {
    expect(await publishThrough(() => refusal)).toEqual({ published: [], letters: [] });
  });
});
