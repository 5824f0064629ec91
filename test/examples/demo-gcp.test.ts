import { describe, expect, test, vi } from "vitest";
import { tempFolder } from "../support/databases.js";
import { hasPubsubEmulator, hasSpannerEmulator } from "../support/google-emulators.js";
import { eventually } from "../support/services.js";
import { AWS_SDK, expectEachEffectOnce, refusing, startDemo } from "./demo-process.js";

vi.setConfig({ testTimeout: 510_000 });

const startGcpDemo = (env: NodeJS.ProcessEnv) => startDemo(env, "demo/main-gcp.ts");

const canRun = hasSpannerEmulator && hasPubsubEmulator;

describe.skipIf(!canRun)("on Google's emulators", () => {
  test("the demo passes through its crashes, loads no AWS client, and leaves nothing behind", async () => {
    const demo = startGcpDemo(refusing(AWS_SDK));
    await expectEachEffectOnce(demo, {
      "confirmation mails": 10,
      payments: 10,
      "points accounts": 12,
      "notification settings": 10,
      "referral codes": 10,
    });
    expect(demo.output()).toContain("10 events published and not marked");
    expect(demo.output()).toContain("Billing and points refuse a token");
    expect(demo.pids()).toHaveLength(16);
    // A process that ended with its parent stays listed until the system reaps it.
    await eventually(() => expect(demo.leftovers()).toEqual([]), 30_000);
  });
});

test("without the emulators, the demo says how to get them, without a stack trace", async () => {
  const demo = startGcpDemo({ PATH: tempFolder() });
  expect(await demo.exitCode).toBe(1);
  expect(demo.output()).toContain("cannot find the Spanner emulator or the Pub/Sub emulator");
  expect(demo.output()).toContain(
    "gcloud components install cloud-spanner-emulator pubsub-emulator",
  );
  expect(demo.output()).not.toMatch(/^\s+at /m);
  expect(demo.leftovers()).toEqual([]);
});
