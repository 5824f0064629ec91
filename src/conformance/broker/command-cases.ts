import type { StandardSchemaV1 } from "@standard-schema/spec";
import { expect } from "expect";
import { type Command, command } from "../../contracts/declarations.js";
import { GiveUp, type TwinboxError } from "../../contracts/errors.js";
import { type Case, eventually, group } from "../suite.js";
import {
  byId,
  type CreatePlatform,
  factsOf,
  fail,
  inContext,
  type Platform,
  receiver,
  retry,
  samples,
  type Script,
  serviceOn,
  TRACE,
  untilCounts,
} from "./fixture.js";

const job = command("job", { to: "worker", path: "/job", retry });
const refuseWrong: Script = ({ data }) => data === "right" || Promise.reject(new GiveUp("wrong"));
const onlyStrings: StandardSchemaV1 = {
  "~standard": {
    version: 1,
    vendor: "twinbox",
    validate: (value) =>
      typeof value === "string" ? { value } : { issues: [{ message: "not a string" }] },
  },
};

async function idlePair(platform: Platform, script?: Script, received: Command = job) {
  const worker = await receiver(platform, "worker", received, script);
  const urls = { ...worker.urls, shop: "http://127.0.0.1:1" };
  const shop = await serviceOn(platform, { name: "shop", sends: [job], urls });
  for (const service of [shop, worker.service]) await platform.deploy(service, urls);
  const send = (data: unknown, options?: Parameters<typeof shop.send>[3]) =>
    shop.transaction((tx) => shop.send(tx, job, data, options));
  // A relay keeps a command's dead letters where it posts, and a receiver where a broker does.
  const both = [shop, worker.service];
  const dead = {
    list: async () => (await Promise.all(both.map((service) => service.dead.list()))).flat(),
    discard: () => Promise.all(both.map((service) => service.dead.discard({ all: true }))),
    replay: () => Promise.all(both.map((service) => service.dead.replay({ all: true }))),
  };
  return { shop, worker, send, dead };
}

async function commandPair(...settings: Parameters<typeof idlePair>) {
  const pair = await idlePair(...settings);
  await Promise.all([pair.shop.relay(), pair.worker.service.relay()]);
  return pair;
}

export function commandCases(createPlatform: CreatePlatform): Case[] {
  return group("commands", (test) => {
    test("arrive exactly as they were sent, with the producer's headers", async () => {
      const { worker, send } = await commandPair(await createPlatform());
      for (const { id, n, user } of samples)
        await inContext(user, () => send(n, { id, headers: { "X-Tenant": "a, b%20" } }));
      await eventually(() => expect(worker.handled).toHaveLength(samples.length));
      expect(byId(worker.tried.map(factsOf))).toEqual(
        byId(samples).map(({ id, n, user }) => ({
          id,
          data: n,
          context: { user },
          caller: "shop",
          attempt: 1,
          trace: TRACE,
        })),
      );
      expect(new Set(worker.tried.map(({ headers }) => headers.get("x-tenant")))).toEqual(
        new Set(["a, b%20"]),
      );
    });

    test("two with one id run the handler once, and a delayed one waits", async () => {
      const { shop, worker, send } = await commandPair(await createPlatform());
      await send("next year", { delay: "365d" });
      await send("same", { id: "one" });
      await send("same", { id: "one" });
      await untilCounts(shop, 1);
      await send("soon", { delay: 100 });
      await eventually(() => expect(worker.handled).toEqual(["same", "soon"]));
    });

    test("one that keeps failing becomes a dead letter, and a replay gets through whole", async () => {
      const { worker, send, dead } = await commandPair(await createPlatform(), fail);
      const id = await inContext("é", () => send({ n: 1 }, { headers: { "x-tenant": "acme" } }));
      await eventually(async () =>
        expect(await dead.list()).toMatchObject([
          {
            id,
            lane: "job",
            data: { n: 1 },
            attempts: 2,
            producer: "shop",
            error: "HTTP 500: out of stock",
          },
        ]),
      );
      worker.script = () => {};
      await dead.replay();
      await eventually(() => expect(worker.handled).toEqual([{ n: 1 }]));
      expect(worker.tried.map(({ attempt }) => attempt)).toEqual([1, 2, 1]);
      expect(factsOf(worker.tried[2]!)).toEqual(factsOf(worker.tried[0]!));
      expect(worker.tried[2]!.headers.get("x-tenant")).toBe("acme");
      expect(await dead.list()).toEqual([]);
    });

    test("GiveUp makes a dead letter at once", async () => {
      const { send, dead } = await commandPair(await createPlatform(), () =>
        Promise.reject(new GiveUp("no such card")),
      );
      await send({});
      await eventually(async () =>
        expect(await dead.list()).toMatchObject([{ attempts: 1, error: "HTTP 422: no such card" }]),
      );
    });

    test("a corrected message may reuse the id of a discarded one, chosen or generated", async () => {
      const { worker, send, dead } = await commandPair(await createPlatform(), refuseWrong);
      const ids = [await send("wrong", { id: "order-1" }), await send("wrong")];
      await eventually(async () => expect(await dead.list()).toHaveLength(2));
      await dead.discard();
      for (const id of ids) await send("right", { id });
      await eventually(() => expect(worker.handled).toEqual(["right", "right"]));
    });

    test("a corrected message runs beside the dead letter with its id, and has its own attempts", async () => {
      const script: Script = ({ data }) => data === "right" || fail();
      const { worker, send, dead } = await commandPair(await createPlatform(), script);
      for (const [before, data] of ["wrong", "still wrong", "wrong"].entries()) {
        await send(data, { id: "order-1" });
        await eventually(async () => expect(await dead.list()).toHaveLength(before + 1));
      }
      await send("right", { id: "order-1" });
      await eventually(() => expect(worker.handled).toEqual(["right"]));
      expect(worker.tried.map(({ attempt }) => attempt)).toEqual([1, 2, 1, 2, 1, 2, 1]);
      expect((await dead.list()).map(({ data }) => data).sort()).toEqual([
        "still wrong",
        "wrong",
        "wrong",
      ]);
    });

    test("a payload that the receiver's schema refuses is retried, and then kept", async () => {
      const stricter = command("job", { to: "worker", path: "/job", retry, schema: onlyStrings });
      const { worker, send, dead } = await commandPair(await createPlatform(), undefined, stricter);
      await send(7);
      await eventually(async () =>
        expect(await dead.list()).toMatchObject([{ data: 7, attempts: 2 }]),
      );
      expect(worker.tried).toEqual([]);
    });

    test("a receiver that lacks the route until its next deploy costs no attempts", async () => {
      const { shop, worker, dead } = await commandPair(await createPlatform());
      Object.assign(worker, { isDown: true, downStatus: 404 });
      await shop.transaction((tx) => shop.sendMany(tx, job, [1, 2, 3]));
      await eventually(() => expect(worker.turnedAway).toBeGreaterThan(3 * 2 * retry.attempts));
      worker.isDown = false;
      await eventually(() => expect(worker.handled.toSorted()).toEqual([1, 2, 3]));
      expect(worker.tried.map(({ attempt }) => attempt)).toEqual([1, 1, 1]);
      expect(await dead.list()).toEqual([]);
    });

    test("drain() leaves nothing to a timer, and close() cuts off nothing in flight", async () => {
      let closing: Promise<void> | undefined;
      const script: Script = ({ data }) => void (data === "relayed" && (closing = shop.close()));
      const { shop, worker, send } = await idlePair(await createPlatform(), script);
      await send("drained");
      expect(await shop.drain()).toMatchObject({ failed: 0, remaining: 0 });
      await shop.close();
      await eventually(() => expect(worker.handled).toEqual(["drained"]));

      await shop.relay();
      await send("relayed");
      await eventually(() => expect(worker.handled).toEqual(["drained", "relayed"]));
      await closing;
      const [lane] = (await shop.status()).lanes;
      expect([lane?.pending, lane?.brokerPending ?? 0]).toEqual([0, 0]);
    });

    test("the largest payload that send accepts arrives", async () => {
      const { shop, worker, send } = await commandPair(await createPlatform());
      let [fits, tooLarge] = [0, 16_000_000];
      const search = shop.transaction((tx) => {
        while (tooLarge - fits > 1) {
          const size = (fits + tooLarge) >> 1;
          try {
            void shop.send(tx, job, "x".repeat(size));
            fits = size;
          } catch (error) {
            if ((error as TwinboxError).code !== "TOO_LARGE") throw error;
            tooLarge = size;
          }
        }
        throw new Error("only measuring");
      });
      await expect(search).rejects.toThrow("only measuring");
      await send("x".repeat(fits));
      await eventually(() =>
        expect(worker.handled.map((data) => String(data).length)).toEqual([fits]),
      );
      expect(fits).toBeGreaterThan(90_000);
    });
  });
}
