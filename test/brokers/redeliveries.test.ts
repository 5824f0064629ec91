import { command } from "twinbox";
import { describe, expect, test } from "vitest";
import { sqliteDatabase } from "../support/databases.js";
import { untilCounts } from "../support/job-sender.js";
import { offlineGcp } from "../support/local-google.js";
import { hasMoto } from "../support/moto.js";
import { outcomeOf, tokenOf } from "../support/requests.js";
import { eventually, testService } from "../support/services.js";
import { awsShop } from "./aws-platform.js";

const retry = { attempts: 2, minDelay: 10, maxDelay: 10 };
const ATTRIBUTES = { specversion: "1.0", id: "order-1", source: "shop", type: "job" };
const TIMES: [string, object][] = [
  ["a time", { time: "2020-01-01T00:00:00.001Z" }],
  ["a time ahead of this clock", { time: new Date(Date.now() + 3_600_000).toISOString() }],
  ["no time", {}],
];

describe.for(["binary", "structured"])("a task in %s mode", (mode) => {
  test.for(TIMES)("with %s dies once, and so does its correction", async ([, time]) => {
    const job = command("job", { to: "shop", path: "/job", retry: { attempts: 2 } });
    const shop = testService({
      name: "shop",
      store: (await sqliteDatabase()).open(),
      broker: offlineGcp(),
      receives: [job],
      urls: { shop: "http://127.0.0.1:1" },
    });
    await shop.migrate();
    const tried: string[] = [];
    const handle = shop.handler(job, ({ data, attempt }) => {
      tried.push(`${String(data)} #${attempt}`);
      throw new Error("no");
    });
    const attributes = { ...ATTRIBUTES, ...time };
    const answers: string[] = [];
    for (const data of ["a", "b", "a", "b", "a", "b"]) {
      const headers = new Headers({
        authorization: `Bearer ${await tokenOf("shop", "shop")}`,
        "x-cloudtasks-taskname": data,
        "content-type": mode === "binary" ? "application/json" : "application/cloudevents+json",
      });
      if (mode === "binary")
        for (const [name, value] of Object.entries(attributes)) headers.set(`ce-${name}`, value);
      const body = JSON.stringify(mode === "binary" ? data : { ...attributes, data });
      const request = new Request("http://127.0.0.1:1/job", { method: "POST", headers, body });
      answers.push((await outcomeOf(handle(request))).slice(0, 3));
    }
    expect(answers).toEqual(["500", "500", "204", "204", "204", "204"]);
    expect(tried).toEqual(["a #1", "b #1", "a #2", "b #2"]);
    expect((await shop.dead.list()).map(({ data }) => data)).toEqual(["a", "b"]);
  });
});

describe.skipIf(!hasMoto)("an SQS message", () => {
  test("with no time spends its attempts", async () => {
    const { shop, sqs, queueUrl, receiver } = await awsShop({ retry }, () => 500);
    const MessageBody = JSON.stringify({ ...ATTRIBUTES, data: "a" });
    await sqs.sendMessage({ QueueUrl: await queueUrl(), MessageBody });
    await shop.relay();
    await untilCounts(shop, 0, 1);
    expect(receiver.arrivals).toHaveLength(2);
  });

  test("that comes again after it and its correction have died adds no third letter", async () => {
    const { shop, sqs, queueUrl } = await awsShop({ retry: { attempts: 1 } }, () => 500);
    await shop.relay();
    for (const [index, data] of ["a", "b", "a", "b"].entries()) {
      const MessageBody = JSON.stringify({ ...ATTRIBUTES, ...TIMES[0]![1], data });
      await sqs.sendMessage({ QueueUrl: await queueUrl(), MessageBody });
      const dead = Math.min(index + 1, 2);
      await eventually(async () =>
        expect((await shop.status()).lanes[0]).toMatchObject({ dead, brokerPending: 0 }),
      );
    }
    expect((await shop.dead.list()).map(({ data }) => data)).toEqual(["a", "b"]);
  });
});
