import { existsSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import type { Entry } from "../../src/doctor/examine.js";
import { freePort } from "../support/free-port.js";
import { keysOf } from "../support/services.js";
import { type Files, userFolder } from "./project.js";

const OWN_ENV = `dotenv.config({ path: new URL(".env", import.meta.url), quiet: true });`;
const SQLITE = "sqlite(() => new Database(process.env.DATABASE))";

/** Two services in folders of their own, whose .env files use the same names. */
async function services(opening: string, store: string, more: Files = {}) {
  const port = await freePort();
  const files = ["shop", "crm"].flatMap((name) => [
    [
      `${name}/twinbox.config.ts`,
      `import dotenv from "dotenv";
       import Database from "libsql";
       import pg from "pg";
       import { command, service } from "twinbox";
       import { postgres } from "twinbox/postgres";
       import { sqlite } from "twinbox/sqlite";
       ${opening}
       export default service({
         name: "${name}",
         store: ${store},
         sends: [command("job", { to: "${name}", path: "/job" })],
         urls: { ${name}: "http://127.0.0.1:${port}" },
       });`,
    ],
    [
      `${name}/.env`,
      `DATABASE=${name}.db\nPGDATABASE=${name}\nTWINBOX_SIGNING_KEY=${keysOf(name).signingKey}`,
    ],
  ]);
  const env = { PGHOST: "127.0.0.1", PGPORT: String(port) };
  const user = userFolder(env, { ...Object.fromEntries(files), ...more });
  symlinkSync(resolve("node_modules/dotenv"), join(user.folder, "node_modules/dotenv"));
  return user;
}

const seen = (report: { findings: Entry[] }, wanted: string) =>
  report.findings.filter(({ check }) => check === wanted).map(({ seen }) => seen);
const like = (pattern: RegExp) => expect.stringMatching(pattern);

test("each config has its own variables, and a folder is its working directory", async () => {
  const { folder, json } = await services(OWN_ENV, SQLITE);
  const report = await json("doctor", "shop", "crm");
  expect(seen(report, "store")).toEqual([like(/shop[/\\]shop\.db/), like(/crm[/\\]crm\.db/)]);
  expect(seen(report, "keys")).toEqual([like(/^"shop" can sign/), like(/^"crm" can sign/)]);
  expect(existsSync(join(folder, "shop.db"))).toBe(false);
});

test("--config with a folder names the same database as that folder does elsewhere", async () => {
  const { folder, twinbox } = await services(OWN_ENV, SQLITE);
  expect((await twinbox("migrate", "--config", "shop")).code).toBe(0);
  expect(["shop/shop.db", "shop.db"].map((file) => existsSync(join(folder, file)))).toEqual([
    true,
    false,
  ]);
});

test("a variable that the configs disagree on is not given to a driver that reads it late", async () => {
  const { json } = await services(OWN_ENV, "postgres(new pg.Pool())");
  const refusal = like(/The configs set PGDATABASE differently/);
  expect(seen(await json("doctor", "shop", "crm"), "store")).toEqual([refusal, refusal]);
});

test("a module that runs for the first config alone cannot lead the second to its database", async () => {
  const loader = await services(`import "dotenv/config";`, SQLITE);
  const shared = await services(`${OWN_ENV} const { file } = await import("../db");`, SQLITE, {
    "db.ts": "export const file = process.env.DATABASE;",
  });
  const [unset, kept, map] = await Promise.all([
    loader.twinbox("doctor", "shop", "crm"),
    shared.twinbox("console", "shop", "crm"),
    loader.twinbox("map", "shop", "crm"),
  ]);
  expect([unset.code, kept.code, map.code]).toEqual([1, 1, 0]);
  expect(unset.stderr).toMatch(/crm.* reads TWINBOX_SIGNING_KEY, which only .*shop.* sets/);
  expect(kept.stderr).toContain("set DATABASE differently, and only the first reads it");
});
