import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { tempFolder } from "../support/databases.js";
import { freePort } from "../support/free-port.js";
import { codeBlocks } from "./code-blocks.js";

const HANDLED = "Hello, world!\n{ delivered: 1, failed: 0, remaining: 0 }\n";
const ARCHIVE = `twinbox-${JSON.parse(readFileSync("package.json", "utf8")).version}.tgz`;

/** Runs lines in a shell that has none of this checkout's programs. It gives what they print. */
async function shell(cwd: string, lines: string, ...args: string[]) {
  const path = process.env.PATH!.split(delimiter).filter((each) => !each.includes("node_modules"));
  const env = {
    ...process.env,
    PATH: path.join(delimiter),
    PORT: String(await freePort()),
    npm_config_local_prefix: undefined,
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  return (await promisify(execFile)("bash", ["-ec", lines, "bash", ...args], { cwd, env })).stdout;
}

test("from a fresh clone, the README's first lines handle a message, and the result deploys", async () => {
  const folder = tempFolder();
  const at = (name: string) => join(folder, name);
  await shell(folder, 'git clone -q "$1" twinbox', resolve("."));
  expect(await shell(at("twinbox"), codeBlocks("README.md", "sh")[0]!)).toContain(HANDLED);

  // An update that keeps the version's number, as the docs describe it.
  writeFileSync(at("twinbox/docs/news.md"), "news");
  await shell(at("hello"), `npm pack ../twinbox && npm install ./${ARCHIVE}`);
  rmSync(at("twinbox"), { recursive: true });

  // The Dockerfile's first steps, with only the files that it has copied by then.
  const dockerfile = readFileSync("terraform/gcp/Dockerfile", "utf8");
  const [, files, install] = /^COPY (.+) \.\/\nRUN (.+)$/m.exec(dockerfile)!;
  mkdirSync(at("image"));
  await shell(at("hello"), `cp ${files} ../image && cp -R outbox twinbox.config.js ../image`);
  expect(readFileSync(at("image/package.json"), "utf8")).toContain(`"file:${ARCHIVE}"`);
  // Without it, npm would take the package from its cache.
  expect(readFileSync(at(`image/${ARCHIVE}`)).length).toBeGreaterThan(0);
  expect(await shell(at("image"), `${install}\nnode outbox/try.js`)).toContain(HANDLED);
  expect(readFileSync(at("image/node_modules/twinbox/docs/news.md"), "utf8")).toBe("news");

  // Run from another project's copy, init cannot pack, and the CLI finds no twinbox beside the config.
  const cli = at("hello/node_modules/.bin/twinbox");
  mkdirSync(at("next"));
  const steps = (await shell(at("next"), '"$1" init --language js', cli)).split("\n\n").at(-1)!;
  expect(steps).toContain(`First copy ${ARCHIVE} here`);
  await shell(at("next"), `echo 'import "twinbox"' >bare.mjs`);
  await expect(shell(at("next"), '"$1" status --config bare.mjs', cli)).rejects.toThrow(
    /"npm pack" in a clone/,
  );
  expect(await shell(at("next"), `cp ../hello/${ARCHIVE} .\n${steps}`)).toContain(HANDLED);
}, 600_000);

test("no command in the docs installs twinbox by its name, or from another version's file", () => {
  const pages = globSync(["*.md", "docs/*.md", "examples/**/*.md"]);
  const lines = pages
    .flatMap((page) => codeBlocks(page, "sh"))
    .flatMap((block) => block.split("\n"));
  const installs = lines.filter((line) => /\b(npm (i|install)|(pnpm|yarn|bun) add)\b/.test(line));
  const named = installs.flatMap((line) => line.match(/\S*twinbox\S*/g) ?? []);
  expect(new Set(named)).toEqual(new Set([`./${ARCHIVE}`]));
});
