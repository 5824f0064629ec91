import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { builtinIdentity, command, type Identity } from "twinbox";
import { expect, test, vi } from "vitest";
import { sqliteDatabase, tempFolder } from "../support/databases.js";
import {
  identityOf,
  keysOf,
  recordingLogger,
  routeServer,
  testService,
} from "../support/services.js";
import { visit } from "./visit.js";

const ship = command("ship", { to: "depot", path: "/ship" });

/** The identity of services that start with no key set, in a folder where a key was written earlier. */
function developmentFolder(): Identity {
  const folder = tempFolder();
  mkdirSync(join(folder, ".twinbox"));
  const key = `${randomBytes(32).toString("base64url")}\n`;
  writeFileSync(join(folder, ".twinbox/development.key"), key);
  return {
    bind(service) {
      const cwd = vi.spyOn(process, "cwd").mockReturnValue(folder);
      try {
        return builtinIdentity({ signingKey: "", trustedKeys: "" }).bind(service);
      } finally {
        cwd.mockRestore();
      }
    },
  };
}

async function system(sender: Identity, receiver: Identity) {
  const [{ url, mount }, logger] = [await routeServer(), recordingLogger()];
  const open = async () => (await sqliteDatabase()).open();
  const depot = testService({
    name: "depot",
    store: await open(),
    receives: [ship],
    identity: receiver,
    logger,
  });
  mount(depot.handler(ship, () => {}));
  const shop = testService({
    name: "shop",
    store: await open(),
    sends: [ship],
    identity: sender,
    urls: { depot: url },
  });
  const routeOf = async (...services: object[]) => (await visit(services)).of("routes").join();
  return {
    shop,
    alone: await routeOf(shop),
    together: await routeOf(shop, depot),
    log: JSON.stringify(logger.lines),
  };
}

test.each([
  ["keys of its own", () => identityOf("depot", "shop")],
  ["another folder's development key", developmentFolder],
])("a development key is never to be trusted by a receiver with %s", async (_, receiver) => {
  const { alone, together } = await system(developmentFolder(), receiver());
  for (const finding of [alone, together]) {
    expect(finding).toMatch(/^failure: .*signed with this folder's development key/);
    expect(finding).not.toMatch(/twinbox-public|TWINBOX_TRUSTED_KEYS/);
  }
});

test("a receiver on a development key is not simply told to trust a sender's key", async () => {
  const { alone, together } = await system(identityOf("shop"), developmentFolder());
  expect(together).toMatch(/^failure: .*"depot" has no keys set/);
  expect(together).not.toContain(keysOf("shop").trustedKey);
  expect(alone).toMatch(/Add twinbox-public:shop:.* turns its development key off/);
});

test("a receiver's log advises trusting no development key", async () => {
  const configured = await system(developmentFolder(), identityOf("depot", "shop"));
  expect(configured.log).toMatch(/twinbox keygen.*Never list a development key/);
  const developing = await system(developmentFolder(), developmentFolder());
  expect(developing.log).toMatch(/started in the same folder/);
  expect(developing.log).not.toContain("TWINBOX_TRUSTED_KEYS");
});

test("services of one folder pass, and the check of the keys says which key it tried", async () => {
  const folder = developmentFolder();
  const { shop, alone } = await system(folder, folder);
  expect(alone).toMatch(/^ok: /);
  expect((await visit(shop)).of("keys").join()).toMatch(/^ok: .*development key/);
});
