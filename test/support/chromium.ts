import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const program =
  process.env.TWINBOX_CHROMIUM ||
  (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);

/** In CI the tests run regardless, so that a missing browser fails them. */
export const hasChromium = Boolean(program || process.env.CI);

export function launchChromium() {
  if (!program) throw new Error("chromium was not found. Put it on PATH, or set TWINBOX_CHROMIUM.");
  return chromium.launch({
    executablePath: program,
    // So that it makes no requests of its own.
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ],
  });
}
