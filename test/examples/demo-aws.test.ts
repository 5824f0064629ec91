import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { tempFolder } from "../support/databases.js";
import { hasMoto } from "../support/moto.js";
import { expectEachEffectOnce, GOOGLE_CLIENTS, refusing, startDemo } from "./demo-process.js";

vi.setConfig({ testTimeout: 510_000 });

const startAwsDemo = (env: NodeJS.ProcessEnv) => startDemo(env, "demo/main-aws.ts");

test.skipIf(!hasMoto)(
  "on moto, the demo passes through its crashes, whatever the shell has set, and leaves nothing behind",
  async () => {
    const demo = startAwsDemo({
      ...refusing(GOOGLE_CLIENTS),
      AWS_PROFILE: "production",
      AWS_ENDPOINT_URL_DYNAMODB: "http://127.0.0.1:1",
    });
    await expectEachEffectOnce(demo, {
      "confirmation mails": 4,
      payments: 4,
      "points accounts": 10,
      "notification settings": 10,
      "referral codes": 10,
    });
    expect(demo.output()).toContain("stream function of identity, with 10 events published");
    expect(demo.pids()).toHaveLength(16);
    expect(demo.leftovers()).toEqual([]);
    const moto = new URL(/Moto .* at (\S+)/.exec(demo.output())![1]!);
    await expect(fetch(moto)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
  },
);

test("without moto, the demo says how to get it, without a stack trace", async () => {
  const demo = startAwsDemo({ TWINBOX_MOTO_PYTHON: join(tempFolder(), "python") });
  expect(await demo.exitCode).toBe(1);
  expect(demo.output()).toContain('pip install "moto[server]"');
  expect(demo.output()).not.toMatch(/^\s+at /m);
  expect(demo.leftovers()).toEqual([]);
});
