import { command, event, type Service, subscription } from "twinbox";
import type { Platform } from "twinbox/conformance";
import { builtinPlatform } from "../brokers/platforms.js";
import { sqliteDatabase } from "../support/databases.js";
import { recordingLogger, routeServer, testService } from "../support/services.js";

export const createStore = async () => (await sqliteDatabase()).open();

export const job = command("job", {
  to: "shop",
  path: "/job",
  retry: { attempts: 2, minDelay: 100, maxDelay: 100 },
});
const done = event("done");
const subscribes = ["mail", "points"].map((name) =>
  subscription(name, { event: done, path: `/${name}` }),
);

/** A service whose job runs `work`, and then publishes "done" to two subscriptions. */
export async function openShop(
  work: (delivery: { data: unknown; attempt: number; headers: Headers }) => unknown = () => {},
  given?: Platform,
) {
  const platform = given ?? (await builtinPlatform(createStore));
  const [server, logger] = [await routeServer(), recordingLogger()];
  const urls = { shop: server.url };
  const shop = testService({
    name: "shop",
    store: await platform.createStore(),
    ...platform.seamsOf("shop"),
    sends: [job],
    receives: [job],
    publishes: [done],
    subscribes,
    urls,
    logger,
  });
  server.mount(
    shop.handler(job, async (delivery) => {
      await work(delivery);
      await shop.publish(delivery.tx, done, {});
    }),
    ...subscribes.map((each) => shop.handler(each, () => {})),
  );
  await platform.deploy(shop as Service, urls);
  const send = (data: unknown = {}, options?: Parameters<typeof shop.send>[3]) =>
    shop.transaction((tx) => shop.send(tx, job, data, options));
  return { shop, send, log: logger.lines };
}
