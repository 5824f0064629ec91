import { command, event, type ServiceOptions, subscription } from "twinbox";
import { gcp } from "twinbox/gcp";
import { localTasksClient, startLocalGoogle } from "twinbox/testing";
import { expect, onTestFinished, test } from "vitest";
import { connectToEmulator } from "../../src/testing/google/pubsub-emulator.js";
import { sqliteDatabase } from "../support/databases.js";
import { brokerTroubles, lines } from "../support/findings.js";
import { hasPubsubEmulator } from "../support/google-emulators.js";
import { untyped } from "../support/refusal.js";
import { routeServer, testService } from "../support/services.js";
import { usePubsubEmulator } from "./platforms.js";

usePubsubEmulator();

const job = command("job", { to: "shop", path: "/job", ratePerSecond: 5 });
const paid = event("paid");
const reserve = subscription("reserve", { event: paid, path: "/reserve" });

async function setUp() {
  const [db, server] = [await sqliteDatabase(), await routeServer()];
  const google = await startLocalGoogle({ services: ["shop"] });
  const tasks = await localTasksClient(google.tasks.host);
  onTestFinished(async () => void (await Promise.all([tasks.close(), google.close()])));
  const { broker, identity, project, location } = google;
  const open = (options: Partial<ServiceOptions>) =>
    testService({
      name: "shop",
      store: db.open(),
      broker,
      identity,
      urls: { shop: server.url },
      ...options,
    });
  await open({}).migrate();
  return {
    google,
    tasks,
    open,
    name: `projects/${project}/locations/${location}/queues/shop--job`,
  };
}

const aboutQueues = async (service: object) =>
  (await brokerTroubles(service)).filter((line) => !line.includes("Pub/Sub"));

test("a queue that is missing, paused or set up otherwise than declared is found", async () => {
  const { google, tasks, open, name } = await setUp();
  const shop = open({ sends: [job], receives: [job], inbox: { keep: "30d" } });
  const retention = /^failure.*for 31d.*after 30d/;
  expect(await aboutQueues(shop)).toEqual(lines(/^failure.*shop--job does not exist/, retention));
  google.tasks.createQueue({
    name,
    rateLimits: { maxConcurrentDispatches: 2 },
    httpTarget: {
      uriOverride: { pathOverride: { path: "/old" } },
      oidcToken: { serviceAccountEmail: google.accountOf("other"), audience: "elsewhere" },
    },
  });
  await tasks.pauseQueue({ name });
  expect(await aboutQueues(shop)).toEqual(
    lines(
      /^failure.*is paused.*gcloud tasks queues resume/,
      /^failure.*rate of 500, and 5 is/,
      /^warning.*concurrency of 2, and 32 is/,
      /^failure.*after 100 attempts/,
      /^failure.*posts to .*\/old, and the route is at .*\/job/,
      /^failure.*signs as other@/,
      /^warning.*audience elsewhere/,
      retention,
    ),
  );
});

test("a queue that outlives its declaration shows in status and retire with its tasks", async () => {
  const { google, tasks, open, name } = await setUp();
  const before = open({ sends: [job] });
  await google.deploy(before);
  expect(await aboutQueues(before)).toEqual([]);
  await tasks.pauseQueue({ name });
  await before.transaction((tx) => before.sendMany(tx, job, [1, 2]));
  await before.drain();
  await before.transaction((tx) => before.send(tx, job, 3));

  const shop = open({});
  const held = /shop--job holds about 2 messages.*gcloud tasks queues delete shop--job/;
  expect((await shop.status()).lanes).toMatchObject([
    {
      name: "job",
      state: "orphaned",
      pending: 1,
      brokerPending: 2,
      problem: expect.stringMatching(held),
    },
  ]);
  expect(await shop.retire("job", { discard: true })).toMatchObject({
    removed: 1,
    notice: expect.stringMatching(held),
  });
  expect(google.tasks.counts(name).pending).toBe(2);
});

test("a missing permission or client is named, and never taken for a pass", async () => {
  const { google, tasks, open } = await setUp();
  const deny = () => Promise.reject(Object.assign(new Error("7 PERMISSION_DENIED"), { code: 7 }));
  const denied = untyped({ initialize: async () => {}, getQueue: deny, listQueues: deny });
  const place = { project: google.project, location: google.location, tasks };
  const troublesWith = (more: object) =>
    aboutQueues(open({ sends: [job], broker: gcp({ ...place, ...more }) }));
  expect(await troublesWith({ tasksBeta: denied })).toEqual(
    lines(/^unknown.*cloudtasks.queues.get/, /^unknown.*cloudtasks.queues.list/),
  );
  expect(await troublesWith({})).toEqual(lines(/^unknown.*"tasksBeta"/, /^unknown.*"tasksBeta"/));
});

test.skipIf(!hasPubsubEmulator)(
  "subscriptions are compared with their declarations, and orphans found",
  async () => {
    const { google, open } = await setUp();
    const shop = open({ publishes: [paid], subscribes: [reserve] });
    expect(await brokerTroubles(shop)).toEqual(lines(/topic paid does not/, /reserve does not/));
    await google.deploy(shop);
    expect(await brokerTroubles(shop)).toEqual([]);

    const { subscriber } = await connectToEmulator(
      google.project,
      process.env.PUBSUB_EMULATOR_HOST!,
    );
    onTestFinished(() => subscriber.close());
    const project = `projects/${google.project}`;
    for (const id of ["shop--plain", "shop-2--plain"]) {
      await subscriber.createSubscription({
        name: `${project}/subscriptions/${id}`,
        topic: `${project}/topics/paid`,
      });
    }
    const plain = subscription("plain", { event: event("other"), path: "/plain" });
    expect(await brokerTroubles(open({ subscribes: [plain] }))).toEqual(
      lines(
        /^failure.*and not the topic other/,
        /^failure.*no message ordering/,
        /^failure.*expires when idle/,
        /^failure.*gives a push 10 s/,
        /^warning.*backs off for 0 to 0 s/,
        /^warning.*keeps a message for 7d/,
        /^failure.*does not push/,
        /^warning.*shop--reserve may hold messages.*gcloud pubsub subscriptions delete/,
      ),
    );
  },
);
