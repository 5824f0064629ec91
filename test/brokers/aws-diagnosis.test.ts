import { command, event, type ServiceOptions, subscription } from "twinbox";
import { describe, expect, test } from "vitest";
import { undeliveredOf } from "../../src/brokers/aws/resources.js";
import { sqliteDatabase } from "../support/databases.js";
import { brokerTroubles, lines } from "../support/findings.js";
import { hasMoto } from "../support/moto.js";
import { testService } from "../support/services.js";
import { awsPlatform, tamper } from "./aws-platform.js";

const job = command("job", { to: "shop", path: "/job" });
const paid = event("paid");
const reserve = subscription("reserve", { event: paid, path: "/reserve" });

test("an undelivered queue has the name that the Terraform module gives it", () =>
  expect(undeliveredOf("warehouse--reserve")).toBe("warehouse--reserve-undelivered-f6c3be35"));

async function setUp() {
  const db = await sqliteDatabase();
  const platform = await awsPlatform(async () => db.open());
  const { sqs, sns, arnOf, prefix } = platform;
  const open = (options: Partial<ServiceOptions> = {}) =>
    testService({
      name: "shop",
      store: db.open(),
      ...platform.seamsOf("shop"),
      sends: [job],
      publishes: [paid],
      subscribes: [reserve],
      urls: { shop: "http://127.0.0.1:1" },
      ...options,
    });
  const [queue, TopicArn] = [`${prefix}shop--reserve`, arnOf("sns", `${prefix}paid`)];

  /** With every setting of the Terraform module. */
  async function apply() {
    const Policy = JSON.stringify({
      Statement: [{ Condition: { ArnEquals: { "aws:SourceArn": TopicArn } } }],
    });
    const common = { MaximumMessageSize: "1048576", MessageRetentionPeriod: "1209600" };
    const create = async (QueueName: string, more = {}) =>
      (await sqs.createQueue({ QueueName, Attributes: { ...common, ...more } })).QueueUrl!;
    const urls = {
      job: await create(`${prefix}shop--job`),
      reserve: await create(queue, { Policy }),
      undelivered: await create(undeliveredOf(queue), { Policy }),
    };
    await sns.createTopic({ Name: `${prefix}paid` });
    const RedrivePolicy = JSON.stringify({
      deadLetterTargetArn: arnOf("sqs", undeliveredOf(queue)),
    });
    const { SubscriptionArn } = await sns.subscribe({
      TopicArn,
      Protocol: "sqs",
      Endpoint: arnOf("sqs", queue),
      Attributes: { RawMessageDelivery: "true", RedrivePolicy },
    });
    return { urls, SubscriptionArn };
  }
  await open().migrate();
  return { ...platform, open, apply, queue };
}

describe.skipIf(!hasMoto)("on moto", () => {
  test("what is missing, and each setting that breaks a promise, is found", async () => {
    const { open, apply, sqs, sns, arnOf, queue } = await setUp();
    expect(await brokerTroubles(open())).toEqual(
      lines(
        /job does not exist.*Terraform/,
        /topic.*does not/,
        /reserve does not/,
        /undelivered.*does not/,
        /subscription.*publisher's Terraform/,
      ),
    );
    const { urls, SubscriptionArn } = await apply();
    expect(await brokerTroubles(open())).toEqual([]);

    const RedrivePolicy = JSON.stringify({
      deadLetterTargetArn: arnOf("sqs", queue),
      maxReceiveCount: 3,
    });
    const Attributes = {
      RedrivePolicy,
      MessageRetentionPeriod: "345600",
      MaximumMessageSize: "2048",
    };
    await sqs.setQueueAttributes({ QueueUrl: urls.job, Attributes });
    await sqs.setQueueAttributes({ QueueUrl: urls.reserve, Attributes: { Policy: "" } });
    await sqs.sendMessage({ QueueUrl: urls.undelivered, MessageBody: "{}" });
    for (const [AttributeName, AttributeValue] of Object.entries({
      RawMessageDelivery: "false",
      FilterPolicy: '{"a":["b"]}',
    })) {
      await sns.setSubscriptionAttributes({ SubscriptionArn, AttributeName, AttributeValue });
    }
    expect(await brokerTroubles(open({ inbox: { keep: "7d" } }))).toEqual(
      lines(
        /^failure.*job has a redrive policy/,
        /^failure.*job deletes a message after 4d/,
        /^failure.*job refuses messages above 2048/,
        /^failure.*reserve has no policy/,
        /^failure.*undelivered.* holds about 1 of/,
        /^failure.*filter policy/,
        /^warning.*raw delivery/,
        /^failure.*forgets it after 7d.*keep: "14d"/,
      ),
    );
  });

  test("a queue that outlives its declaration shows in doctor, status and retire, and stays", async () => {
    const { open, apply, sqs, queue } = await setUp();
    const { urls } = await apply();
    await sqs.createQueue({ QueueName: queue.replace("shop--", "shop-2--") });
    const shop = open({ subscribes: [] });
    await shop.transaction((tx) => shop.publishMany(tx, paid, [1, 2]));
    await shop.drain();

    const held = /reserve holds about 2 messages.*aws sns unsubscribe.*delete-queue/;
    expect(await brokerTroubles(shop)).toEqual(lines(held, /^warning.*undelivered.* is empty/));
    let lists = 0;
    tamper(sqs, "ListQueues", (_, send) => (lists++, send()));
    const orphans = (await shop.status()).lanes.filter(({ state }) => state === "orphaned");
    expect(orphans).toMatchObject([
      { name: "reserve", brokerPending: 2, problem: expect.stringMatching(held) },
    ]);
    expect(lists).toBe(0);
    expect((await shop.retire("reserve")).notice).toMatch(held);
    expect((await sqs.receiveMessage({ QueueUrl: urls.reserve })).Messages).toHaveLength(1);

    for (const QueueUrl of [urls.reserve, urls.undelivered]) await sqs.deleteQueue({ QueueUrl });
    await expect(shop.retire("reserve")).rejects.toMatchObject({ code: "NOT_DECLARED" });
    await expect(shop.retire("job")).rejects.toMatchObject({ code: "STILL_IN_USE" });
  });

  test("a missing permission is named, and never taken for a pass", async () => {
    const { open, apply, sqs, sns } = await setUp();
    await apply();
    const deny = () => Promise.reject(Object.assign(new Error("no"), { name: "AccessDenied" }));
    tamper(sqs, "ListQueues", deny);
    tamper(sns, "GetSubscriptionAttributes", deny);
    const shop = open();
    expect(await brokerTroubles(shop)).toEqual(
      lines(/^unknown.*sns:GetSubscriptionAttributes/, /^unknown.*sqs:ListQueues/),
    );
    expect((await shop.status()).lanes).toHaveLength(3);
    expect((await shop.retire("old")).notice).toMatch(/may hold more.*sqs:ListQueues/);
  });
});
