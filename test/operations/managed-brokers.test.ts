import { command, event, subscription } from "twinbox";
import { gcp } from "twinbox/gcp";
import { bridgeHandler } from "twinbox/lambda";
import { startQueuePump } from "twinbox/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { awsShop, tamper } from "../brokers/aws-platform.js";
import { sqliteDatabase } from "../support/databases.js";
import { resourcesOf } from "../support/local-aws.js";
import { hasMoto } from "../support/moto.js";
import { eventually, testService } from "../support/services.js";

describe.skipIf(!hasMoto)("on AWS", () => {
  test("a paused lane is left alone by the sweep, a drain and the bridge", async () => {
    const { shop, send, sweep, sqs, receiver } = await awsShop({ retry: { attempts: 1 } });
    await send("queued");
    await sweep();
    await send("stored");
    expect((await shop.pause("job")).notice).toContain("retention");
    expect(await sweep()).toEqual({ delivered: 0, failed: 0 });
    expect(await shop.drain()).toEqual({ delivered: 0, failed: 0, remaining: 1 });

    let returns = 0;
    tamper(sqs, "ChangeMessageVisibilityBatch", (input, send) => {
      returns++;
      for (const entry of input.Entries) entry.VisibilityTimeout = 0;
      return send();
    });
    const queueName = resourcesOf(shop).queues.job!.name;
    const pump = await startQueuePump({ client: sqs, queueName, handler: bridgeHandler(shop) });
    onTestFinished(() => pump.stop());
    await eventually(() => expect(returns).toBeGreaterThan(1));
    expect(receiver.arrivals).toEqual([]);

    await shop.resume("job");
    await sweep();
    await eventually(() => expect(receiver.accepted.toSorted()).toEqual(["queued", "stored"]));
    expect(receiver.arrivals.map(({ attempt }) => attempt)).toEqual([1, 1]);
  });
});

test("on Google Cloud, a pause says what the broker still pushes, and how to stop that", async () => {
  const shop = testService({
    name: "shop",
    store: (await sqliteDatabase()).open(),
    broker: gcp({ project: "acme", location: "europe-west1" }),
    sends: [command("job", { to: "worker", path: "/job" })],
    subscribes: [subscription("on-paid", { event: event("paid"), path: "/paid" })],
    urls: { shop: "http://127.0.0.1:1", worker: "http://127.0.0.1:1" },
  });
  await shop.migrate();
  expect((await shop.pause("job")).notice).toContain("gcloud tasks queues pause");
  await expect(shop.pause("on-paid")).rejects.toThrow(/cannot pause.*modify-push-config/);
});
