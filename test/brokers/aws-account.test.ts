import { command, event } from "twinbox";
import { aws, type AwsOptions } from "twinbox/aws";
import { bridgeHandler } from "twinbox/lambda";
import { describe, expect, test } from "vitest";
import { sqliteDatabase } from "../support/databases.js";
import { brokerTroubles } from "../support/findings.js";
import { PLACE, resourcesOf } from "../support/local-aws.js";
import { hasMoto } from "../support/moto.js";
import { testService } from "../support/services.js";
import { awsShop, tamper } from "./aws-platform.js";

const OTHER = "999999999999";
const job = command("job", { to: "shop", path: "/job" });
const noted = event("noted");

/** A service that names `place`, while its clients reach a deployment of the same names in moto's. */
async function setUp(place: Partial<AwsOptions>) {
  const there = await awsShop();
  const { sqs, sns, prefix, receiver } = there;
  const shop = testService({
    name: "shop",
    store: (await sqliteDatabase()).open(),
    broker: aws({ ...PLACE, ...place, prefix, sqs, sns }),
    sends: [job],
    publishes: [noted],
    urls: { shop: receiver.url },
  });
  await shop.migrate();
  return { shop, there };
}

describe.skipIf(!hasMoto)("with the clients of another account or region", () => {
  test("commands and events stay in the outbox, and the error names the account", async () => {
    const { shop, there } = await setUp({ account: OTHER });
    await shop.transaction((tx) => shop.send(tx, job, 1).then(() => shop.publish(tx, noted, 2)));
    expect(await shop.drain()).toMatchObject({ delivered: 0, remaining: 2 });
    for (const { lastError } of (await shop.status()).lanes.slice(0, 2))
      expect(lastError).toContain(OTHER);
    expect(await there.shop.drain()).toMatchObject({ delivered: 0 });
  });

  test("SQS is asked for the named account's queue", async () => {
    const { shop, there } = await setUp({ account: OTHER });
    const owners = new Set<string>();
    tamper(there.sqs, "GetQueueUrl", (input, send) => {
      owners.add(input.QueueOwnerAWSAccountId);
      return send();
    });
    await shop.drain();
    expect([...owners]).toEqual([OTHER]);
  });

  test("the bridge takes nothing from that account's queue", async () => {
    const { shop, there } = await setUp({ account: OTHER });
    await there.send("theirs");
    await there.sweep();
    await shop.drain();
    const eventSourceARN = there.arnOf("sqs", resourcesOf(shop).queues.job!.name);
    const context = { getRemainingTimeInMillis: () => 60_000 };
    await expect(
      bridgeHandler(shop)({ Records: [{ eventSourceARN, body: "{}" }] }, context),
    ).rejects.toMatchObject({ code: "NOT_DECLARED" });
    expect(there.receiver.accepted).toEqual([]);
    await there.shop.drain();
    expect(there.receiver.accepted).toEqual(["theirs"]);
  });

  test("that account's queues are neither examined nor called orphans", async () => {
    const { shop } = await setUp({ account: OTHER });
    expect((await shop.status()).lanes.map(({ name }) => name)).not.toContain("on-noted");
    const troubles = JSON.stringify(await brokerTroubles(shop));
    expect(troubles).toMatch(/shop--job could not be read[^}]*123456789012/);
    expect(troubles).not.toContain("delete-queue");
  });

  test("a queue of the same name in the client's region gets nothing", async () => {
    const { shop, there } = await setUp({ region: "eu-west-1" });
    // moto's URLs name no region.
    tamper(there.sqs, "GetQueueUrl", async ({ QueueName }) => ({
      QueueUrl: `https://sqs.${PLACE.region}.amazonaws.com/${PLACE.account}/${QueueName}`,
    }));
    const sent: unknown[] = [];
    tamper(there.sqs, "SendMessageBatch", async (input) => (sent.push(input), {}));
    tamper(there.sqs, "ReceiveMessage", () => Promise.reject(new Error("wrong region")));
    tamper(there.sqs, "GetQueueAttributes", async () => ({}));
    await shop.transaction((tx) => shop.send(tx, job, 1));
    expect(await shop.drain()).toMatchObject({ delivered: 0, remaining: 1 });
    expect(sent).toEqual([]);
    expect((await shop.status()).lanes[0]?.lastError).toMatch(/us-east-1.*eu-west-1/);
  });
});
