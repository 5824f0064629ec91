import type { Service } from "twinbox";
import * as analyticsDatabase from "../sign-up/analytics/database.js";
import * as identityDatabase from "../sign-up/identity/database.js";
import * as notificationDatabase from "../sign-up/notification/database.js";
import * as pointsDatabase from "../sign-up/points/database.js";
import type { Evidence } from "./counts.js";
import { narrator } from "./narrator.js";
import { type Stage, stageService } from "./stage.js";

export const BATCH = 10;
export const LEASE = "2s";
export const say = narrator("sign-up");

/** The services of the sign-up example. Where they can crash depends on the platform's story. */
export async function castSignUp(stage: Stage) {
  const identity = await castService(
    stage,
    "identity",
    identityDatabase,
    identityDatabase.listReferralCodeOwners,
  );
  const points = await castService(
    stage,
    "points",
    pointsDatabase,
    pointsDatabase.listAccountOwners,
  );
  const notification = await castService(
    stage,
    "notification",
    notificationDatabase,
    notificationDatabase.listSettingsOwners,
  );
  const analytics = await castService(
    stage,
    "analytics",
    analyticsDatabase,
    analyticsDatabase.listSignUps,
  );
  const listUsers = () => identity.service.transaction(identityDatabase.listUsers);
  let users = 0;
  let earlyUsers: string[] = [];

  return {
    identity,
    points,
    notification,
    analytics,

    async deployFirstThree() {
      say("Identity stores each user with an event. Points, notification and identity subscribe.");
      // A subscription needs its topic.
      await identity.deploy();
      await Promise.all([points.deploy(), notification.deploy()]);
    },

    async signUpBatch() {
      for (let n = 0; n < BATCH; n++) {
        await identity.post("/users", { email: `user-${++users}@example.com` });
      }
    },

    async addAnalytics() {
      earlyUsers = await listUsers();
      say("A fourth subscriber joins, for the events from now on. Identity runs on unchanged.");
      await analytics.deploy();
      await analytics.start();
    },

    /** `inFlight` is how many duplicates the crashes forced on points, and on the other two. */
    async evidence(inFlight: { points: number; others: number }): Promise<Evidence[]> {
      const committed = await listUsers();
      const expected = { committed: 2 * BATCH, inFlight: inFlight.others };
      return [
        {
          name: "points accounts",
          committed,
          effects: await points.effects(),
          acceptedKeys: points.acceptedKeys(),
          expected: { ...expected, inFlight: inFlight.points },
        },
        {
          name: "notification settings",
          committed,
          effects: await notification.effects(),
          acceptedKeys: notification.acceptedKeys(),
          expected,
        },
        {
          name: "referral codes",
          committed,
          effects: await identity.effects(),
          acceptedKeys: identity.acceptedKeys(),
          expected,
        },
        {
          name: "analytics (joined late)",
          committed: committed.filter((user) => !earlyUsers.includes(user)),
          effects: await analytics.effects(),
          acceptedKeys: analytics.acceptedKeys(),
          expected: { committed: BATCH, inFlight: 0 },
        },
      ];
    },
  };
}

async function castService(
  stage: Stage,
  name: string,
  database: { createTables(): Promise<void> },
  listEffects: (tx: unknown) => Promise<string[]>,
) {
  const staged = await stageService(stage, `sign-up/${name}`);
  // A config reads its URL from the environment as it loads, so it cannot be imported at the top.
  const service: Service = (await import(`../sign-up/${name}/twinbox.config.js`)).default;
  return {
    ...staged,
    service,
    /** The user of each row that its handler has committed. */
    effects: () => service.transaction(listEffects),
    deploy: () => stage.deploy(service, database.createTables),
    async start() {
      const [server, relay] = await Promise.all([
        staged.startServer(),
        staged.startRelay("--lease", LEASE),
      ]);
      say(
        `The ${name} service (pid ${server.pid}) and its ${staged.relayName} (pid ${relay.pid}) are up.`,
      );
      return { server, relay };
    },
  };
}
