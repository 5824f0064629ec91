import { GiveUp } from "twinbox";
import { bridgeHandler, sweepHandler } from "twinbox/lambda";
import { startQueuePump } from "twinbox/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { awsPlatform } from "../brokers/aws-platform.js";
import { googlePlatform, usePubsubEmulator } from "../brokers/platforms.js";
import { hasPubsubEmulator } from "../support/google-emulators.js";
import { resourcesOf } from "../support/local-aws.js";
import { hasMoto } from "../support/moto.js";
import { eventually } from "../support/services.js";
import { inSpan, startSdk } from "./sdk.js";
import { createStore, openShop } from "./shop.js";

const refuseBad = ({ data }: { data: unknown }) => {
  if (data === "bad") throw new GiveUp("never");
};

describe.skipIf(!hasPubsubEmulator)("on Google", () => {
  usePubsubEmulator();

  test("one trace runs through Cloud Tasks and Pub/Sub, or to a dead letter", async () => {
    const { shop, send } = await openShop(refuseBad, await googlePlatform(createStore));
    const sdk = startSdk();
    for (const data of ["good", "bad"]) await inSpan(data, () => send(data));
    await shop.relay();
    const heard =
      "good > send job > forward job > process job > publish done > forward done > process done";
    await eventually(() => {
      expect(sdk.paths().filter((path) => path === heard)).toHaveLength(2);
      expect(sdk.paths()).toContain("bad > send job > forward job > bury job (dead_letter)");
    });
  });
});

test.skipIf(!hasMoto)("one trace runs through SQS, SNS and the Lambda handlers", async () => {
  const platform = await awsPlatform(createStore);
  const { shop, send } = await openShop(refuseBad, platform);
  const sdk = startSdk();
  for (const data of ["good", "bad"]) await inSpan(data, () => send(data));
  const { queues, subscriptions } = resourcesOf(shop);
  for (const { name } of [queues.job!, subscriptions.mail!]) {
    const pump = await startQueuePump({
      client: platform.sqs,
      queueName: name,
      handler: (event, context) => inSpan("invocation", () => bridgeHandler(shop)(event, context)),
    });
    onTestFinished(() => pump.stop());
  }
  await eventually(async () => {
    await sweepHandler(shop)({}, { getRemainingTimeInMillis: () => 60_000 });
    expect(sdk.paths()).toContain(
      "good > send job > forward job > deliver job > process job > " +
        "publish done > forward done > deliver mail > process done",
    );
    expect(sdk.paths()).toContain("bad > send job > forward job > bury job (dead_letter)");
  });
});
