import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { SQS } from "@aws-sdk/client-sqs";
import { command, event, generateKeys, service, subscription } from "twinbox";
import { aws, awsIdentity } from "twinbox/aws";
import { identityConformance } from "twinbox/conformance";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { shareOf } from "../../src/brokers/aws/resources.js";
import { withDefaults } from "../../src/contracts/flow.js";
import { testEach } from "../support/conformance.js";
import { sqliteDatabase } from "../support/databases.js";
import { numbered } from "../support/job-sender.js";
import { PLACE, resourcesOf } from "../support/local-aws.js";
import { hasMoto } from "../support/moto.js";
import { refusalOf, untyped } from "../support/refusal.js";
import { eventually, listen, testService } from "../support/services.js";
import { awsPlatform, awsShop, tamper } from "./aws-platform.js";

const urls = { shop: "http://127.0.0.1:1" };
const job = (options = {}, name = "job") => command(name, { to: "shop", path: "/job", ...options });
const paid = event("paid", { orderKey: String });

describe("what AWS would reject", () => {
  test.each([
    ["a dot in a queue's name", { sends: [job({}, "a.b")] }, /"shop--a\.b"/],
    [
      "a FIFO queue's name past 80 characters",
      { sends: [job({ orderKey: String }, "a".repeat(70))] },
      /up to 80/,
    ],
    ["a dot in a topic's name", { publishes: [event("order.paid")] }, /"order\.paid"/],
    ["a timeout that SQS cannot hide", { sends: [job({ timeout: "1d" })] }, /timeout/],
  ])("service() refuses %s", async (_, lists, reason) => {
    const store = (await sqliteDatabase()).open();
    const refusal = refusalOf(() =>
      service(untyped({ name: "shop", store, broker: aws(PLACE), urls, ...lists })),
    );
    expect(refusal).toMatch(/^UNSUPPORTED: On AWS/);
    expect(refusal).toMatch(reason);
  });

  test.each([{ region: "Ireland" }, { account: 123456789012 }, { prefix: "a.b" }])(
    "aws() refuses %j",
    (options) => {
      expect(refusalOf(() => aws(untyped({ ...PLACE, ...options })))).toMatch(/^INVALID_OPTION/);
    },
  );

  test("an event past SNS's size is refused, with the envelope and escapes counted", async () => {
    const noted = event("noted");
    const shop = testService({
      name: "shop",
      store: (await sqliteDatabase()).open(),
      broker: aws(PLACE),
      publishes: [noted],
    });
    await shop.migrate();
    await shop.transaction((tx) => {
      for (const text of ["x".repeat(256 * 1024 - 10), "\uffff".repeat(50_000)]) {
        expect(refusalOf(() => shop.publish(tx, noted, text))).toMatch(/^TOO_LARGE.*262144/);
      }
    });
  });

  test.each([
    [32, 10],
    [200, 10],
    [5000, 33.3],
    [3, 1000],
    [1, 0.5],
  ])(
    "Lambda's calls together keep a concurrency of %d and a rate of %d",
    (concurrency, ratePerSecond) => {
      const { calls, eachCall, storedRows } = shareOf(withDefaults({ concurrency, ratePerSecond }));
      // With one call, the stored rows take their turn under the same lease.
      const sharing =
        calls === 1 ? [[eachCall], [storedRows]] : [[...Array(calls).fill(eachCall), storedRows]];
      for (const shares of sharing) {
        const sum = (name: string) => shares.reduce((n, share) => n + Math.ceil(share[name]), 0);
        expect(sum("concurrency")).toBeLessThanOrEqual(concurrency);
        expect(sum("ratePerSecond")).toBeLessThanOrEqual(Math.ceil(ratePerSecond));
        for (const share of shares)
          expect(share.concurrency * share.ratePerSecond).toBeGreaterThan(0);
      }
    },
  );

  test("an order key makes the queue, the topic and the subscription's queue FIFO", async () => {
    const lists = {
      sends: [job()],
      publishes: [paid],
      subscribes: [subscription("on-paid", { event: paid, path: "/paid" })],
    };
    expect(
      resourcesOf(
        testService({
          name: "shop",
          store: (await sqliteDatabase()).open(),
          broker: aws(PLACE),
          urls,
          ...lists,
        }),
      ),
    ).toMatchObject({
      queues: { job: { name: "shop--job", fifo: false, batch_size: 7, maximum_concurrency: 4 } },
      topics: { paid: { name: "paid.fifo", fifo: true } },
      subscriptions: { "on-paid": { name: "shop--on-paid.fifo", topic: "paid.fifo" } },
    });
  });
});

describe.skipIf(!hasMoto)("handing over", () => {
  test("batches keep to ten entries and to the size limit, and hold no character that SQS rejects", async () => {
    const { sns, shop, noted, receiver } = await awsShop();
    const batches: { Message: string }[][] = [];
    tamper(
      sns,
      "PublishBatch",
      (input, send) => (batches.push(input.PublishBatchRequestEntries), send()),
    );
    const payloads = [...numbered("\ufffe\uffff", 25), ...numbered("x".repeat(100_000), 5)];
    await shop.transaction((tx) => shop.publishMany(tx, noted, payloads));
    expect(await shop.drain()).toEqual({ delivered: 60, failed: 0, remaining: 0 });
    expect(receiver.accepted.toSorted()).toEqual(payloads.toSorted());
    const bodies = batches.map((batch) => batch.map(({ Message }) => Message).join(""));
    expect(Math.max(...batches.map((batch) => batch.length))).toBe(10);
    expect(Math.max(...bodies.map((text) => Buffer.byteLength(text)))).toBeLessThanOrEqual(
      256 * 1024,
    );
    expect(bodies.join()).not.toMatch(/[\ufffe\uffff]/);
  });

  test.each([
    ["fails", (Id: string) => ({ Failed: [{ Id, Code: "InternalError", Message: "try again" }] })],
    ["is left out", () => ({})],
  ])("an entry that %s inside a 200 stays in the outbox", async (_, answerFor) => {
    const { sqs, shop, send, receiver } = await awsShop();
    const restore = tamper(sqs, "SendMessageBatch", async ({ Entries }, send) => {
      const [{ Id }] = Entries.splice(1, 1);
      return { ...(await send()), ...answerFor(Id) };
    });
    await send("a", "b", "c");
    await shop.relay();
    await eventually(() => expect(receiver.accepted.toSorted()).toEqual(["a", "c"]));
    expect(await shop.status()).toMatchObject({ pending: 1, dead: 0 });
    restore();
    await eventually(() => expect(receiver.accepted.toSorted()).toEqual(["a", "b", "c"]));
  });

  test("a FIFO queue gets one de-duplication id for each row, however often it is handed over", async () => {
    const { sqs, shop, job } = await awsShop({ orderKey: () => "k", retry: { minDelay: 0 } });
    // moto forgets an id when its message is deleted. SQS remembers it for five minutes.
    const seen: string[] = [];
    tamper(sqs, "SendMessageBatch", async ({ Entries }, send) => {
      const answer = await send();
      if (seen.push(Entries[0].MessageDeduplicationId) === 1) throw new Error("answer lost");
      return answer;
    });
    const id = await shop.transaction((tx) => shop.send(tx, job, "wrong"));
    await shop.transaction((tx) => shop.send(tx, job, "right", { id }));
    await shop.relay();
    await eventually(() => expect(seen.map((one) => one === seen[0])).toEqual([true, true, false]));
  });

  test("throttling holds the lane back, names the cause and spends no attempts", async () => {
    const { sqs, shop, send, receiver } = await awsShop({ retry: { attempts: 1 } });
    const restore = tamper(sqs, "SendMessageBatch", () =>
      Promise.reject(Object.assign(new Error("slow down"), { name: "RequestThrottled" })),
    );
    await send("a");
    expect(await shop.drain()).toMatchObject({ delivered: 0, remaining: 1 });
    expect((await shop.status()).lanes[0]?.lastError).toMatch(/is throttled/);
    restore();
    await shop.drain();
    expect(receiver.accepted).toEqual(["a"]);
  });

  test("an answer that stalls halfway is given up on, and loses nothing", async () => {
    const { url } = await listen((_, response) => response.writeHead(200).write("{"));
    const sqs = new SQS({ endpoint: url });
    onTestFinished(() => sqs.destroy());
    const shop = testService({
      name: "shop",
      store: (await sqliteDatabase()).open(),
      broker: aws({ ...PLACE, sqs }),
      sends: [job()],
      urls,
    });
    await shop.migrate();
    await shop.transaction((tx) => shop.send(tx, job(), 1));
    await shop.relay();
    await eventually(async () =>
      expect((await shop.status()).lanes).toMatchObject([
        { pending: 1, brokerPending: null, lastError: expect.stringContaining("no answer within") },
      ]),
    );
  });

  test("a missing topic or queue is named, and its messages wait", async () => {
    const { shop, noted, send, deploy, receiver } = await awsShop({}, undefined, false);
    await shop.transaction((tx) => shop.publish(tx, noted, "event"));
    await send("command");
    expect(await shop.drain()).toMatchObject({ delivered: 0, remaining: 2 });
    for (const { lastError } of (await shop.status()).lanes.slice(0, 2))
      expect(lastError).toMatch(/does not exist|no subscription/);
    await deploy(shop, {});
    await shop.drain();
    expect(receiver.accepted.toSorted()).toEqual(["command", "event"]);
  });
});

describe.skipIf(!hasMoto)("awsIdentity", () => {
  async function setUp() {
    const { endpoint, prefix } = await awsPlatform(untyped(undefined));
    const secretsManager = new SecretsManager({ endpoint });
    onTestFinished(() => (secretsManager.destroy(), void vi.useRealTimers()));
    const bind = (name: string, trustedKeys = "") =>
      awsIdentity({ secretId: prefix + name, secretsManager, trustedKeys }).bind({
        name,
        urls: new Map(),
      });
    return { secretsManager, prefix, bind };
  }

  testEach(
    identityConformance(async () => {
      const { secretsManager, prefix } = await setUp();
      const pairs = ["shop", "worker", "mail", "shop"].map(generateKeys);
      const trustedKeys = pairs
        .slice(0, 3)
        .map(({ trustedKey }) => trustedKey)
        .join();
      const relabelled = { signingKey: pairs[2]!.signingKey.replace(":mail:", ":shop:") };
      const secrets = [pairs.slice(0, 3), pairs.slice(3), [relabelled]].map(async (held, index) => {
        const secretId = prefix + index;
        const SecretString = held.map(({ signingKey }) => signingKey).join();
        await secretsManager.createSecret({ Name: secretId, SecretString });
        return awsIdentity({ secretId, secretsManager, trustedKeys });
      });
      const [trusted, impostor, insider] = await Promise.all(secrets);
      return { identityOf: () => trusted!, impostor: impostor!, insider: insider! };
    }),
  );

  test("signs with the key in Secrets Manager, and takes up a new one", async () => {
    const { secretsManager, prefix, bind } = await setUp();
    const [first, second] = [generateKeys("shop"), generateKeys("shop")];
    await secretsManager.createSecret({
      Name: `${prefix}shop`,
      SecretString: `TWINBOX_SIGNING_KEY=${first.signingKey}\n`,
    });
    await secretsManager.createSecret({
      Name: `${prefix}bank`,
      SecretString: generateKeys("bank").signingKey,
    });
    const shop = bind("shop");
    expect(await bind("bank", first.trustedKey).verify(await shop.token("bank"))).toBe("shop");

    await secretsManager.putSecretValue({
      SecretId: `${prefix}shop`,
      SecretString: second.signingKey,
    });
    vi.setSystemTime(Date.now() + 301_000);
    expect(await bind("bank", second.trustedKey).verify(await shop.token("bank"))).toBe("shop");
  });

  test("a secret that is absent or holds no key says what to do, and no other key stands in", async () => {
    const { secretsManager, prefix, bind } = await setUp();
    await secretsManager.createSecret({ Name: `${prefix}bank`, SecretString: " " });
    for (const name of ["shop", "bank"])
      await expect(bind(name).token("x")).rejects.toThrow(`twinbox keygen ${name}`);
    expect(refusalOf(() => awsIdentity({ secretId: generateKeys("shop").signingKey }))).toMatch(
      /^INVALID_OPTION(?!.*twinbox-secret)/,
    );
  });
});
