import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { userFolder } from "./project.js";

const config = (name: string, options: string, before = "") => `
import pg from "pg";
import { command, service } from "twinbox";
import { gcp, googleIdentity } from "twinbox/gcp";
import { postgres } from "twinbox/postgres";
import { path } from "@/path";
const pool = new pg.Pool({ connectionString: "postgres://me:secret@localhost/db?host=" + process.cwd() + "/none" });
const charge = command("charge", { to: "billing", path });
${before}
export default service({ name: "${name}", store: postgres(pool), ${options} });
`;
const TSCONFIG = JSON.stringify({ compilerOptions: { paths: { "@/*": ["./lib/*"] } } });
const FILES = {
  "services/README.md": "Not a config.",
  "services/shared/index.ts": "",
  "services/shop/twinbox.config.ts": config(
    "shop",
    `sends: [charge], urls: { billing: process.env.UNSET, shop: process.env.UNSET + "/api" },
     broker: gcp({ project: "acme", location: "europe-west1" }),
     identity: googleIdentity({ serviceAccounts: { shop: "shop@acme.iam.gserviceaccount.com" } })`,
    `pool.query("select 1"); setInterval(() => console.log("tick"), 1);`,
  ),
  "services/shop/tsconfig.json": TSCONFIG,
  "services/shop/lib/path.ts": `export const path = "/charge";`,
  "services/billing/src/twinbox.config.ts": config("billing", "receives: [charge]"),
  "services/billing/tsconfig.json": TSCONFIG,
  "services/billing/lib/path.ts": `export const path = process.env.BILLING_PATH ?? "/charge";`,
};

test("map and check work in CI: no URLs, no database, and packages with their own twinbox", async () => {
  const { folder, twinbox } = userFolder({}, { ...FILES, "moved.env": "BILLING_PATH=/v2" });
  const copy = join(folder, "services/shop/node_modules/twinbox");
  mkdirSync(copy, { recursive: true });
  for (const name of ["dist", "package.json"]) cpSync(name, join(copy, name), { recursive: true });
  symlinkSync(resolve("node_modules"), join(copy, "node_modules"));

  const map = await twinbox("map", "services\\*", "services/shop/twinbox.config.ts", "--json");
  expect(map.code).toBe(0);
  expect(JSON.parse(map.stdout).services).toMatchObject([
    { name: "billing", broker: "builtin", receives: [{ path: "/charge" }] },
    { name: "shop", broker: "gcp", terraform: { queues: { charge: { id: "shop--charge" } } } },
  ]);

  // As PowerShell's ">" saves it.
  writeFileSync(
    join(folder, "map.json"),
    `\ufeff${map.stdout.replaceAll("\n", "\r\n")}`,
    "utf16le",
  );
  const check = ["check", "**/twinbox.config.ts", "--since", "map.json"];
  const [same, moved] = await Promise.all([
    twinbox(...check, "--json"),
    twinbox(...check, "--env-file", "moved.env"),
  ]);
  expect([same.code, moved.code]).toEqual([0, 1]);
  expect(JSON.parse(same.stdout)).toMatchObject({
    ok: true,
    services: [{ state: "unchanged" }, { state: "unchanged" }],
  });
  expect(moved.stdout).toContain(
    "billing: changed\n  ~ route charge\n      path: /charge -> /v2\nshop: unchanged",
  );
  expect(moved.stdout).toContain("error disagreement:billing/charge/path");
});

test("configs that cannot make one map are refused by name", async () => {
  const { twinbox } = userFolder(
    {},
    { ...FILES, "services/billing/old.ts": config("billing", "") },
  );
  const [twice, missing, empty] = await Promise.all([
    twinbox("check", "services/billing", "services/billing/old.ts"),
    twinbox("map", "apps/*"),
    twinbox("map", "services"),
  ]);
  expect([twice.code, missing.code, empty.code]).toEqual([1, 1, 1]);
  expect(twice.stdout).toContain(
    `"billing" is taken by services/billing/old.ts and services/billing/src/twinbox.config.ts`,
  );
  expect(missing.stderr).toContain("matches apps/*");
  expect(empty.stderr).toContain("services or its src folder");
});
