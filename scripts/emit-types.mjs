import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { SUBPATH_FILES } from "./subpath-files.mjs";

const TSC = fileURLToPath(import.meta.resolve("typescript/bin/tsc"));
const RELATIVE_IMPORT = /(?<=(?:from |import |import\()")\.[^"]+(?=\.js")/g;

/** Writes to dist/ the declarations that a subpath leads to. `npm run typecheck` checks the types. */
export async function emitTypes() {
  const all = mkdtempSync(join(tmpdir(), "twinbox-types-"));
  try {
    const flags = ["--emitDeclarationOnly", "--noCheck", "--outDir", all];
    const args = [TSC, "-p", "tsconfig.build.json", ...flags];
    const [code] = await once(spawn(process.execPath, args, { stdio: "inherit" }), "exit");
    if (code !== 0) process.exitCode = 1;

    const reached = new Set(SUBPATH_FILES.map((file) => join(file)));
    for (const file of reached) {
      const text = readFileSync(join(all, `${file}.d.ts`), "utf8");
      for (const path of text.match(RELATIVE_IMPORT) ?? []) reached.add(join(dirname(file), path));
      mkdirSync(join("dist", dirname(file)), { recursive: true });
      writeFileSync(join("dist", `${file}.d.ts`), text);
    }
  } finally {
    rmSync(all, { recursive: true });
  }
}
