import { type KeyObject, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TwinboxError } from "../contracts/errors.js";
import { generateSeed, privateKeyFrom } from "./keys.js";

const LOOPBACK_HOST = /^(?:localhost|.+\.localhost|127(?:\.\d+){3}|\[::1\])$/;

export function isLoopback(url: URL): boolean {
  return LOOPBACK_HOST.test(url.hostname);
}

/** Why the development key may not serve, if so. */
export function whyNotDevelopment(urls: ReadonlyMap<string, string>): string | undefined {
  if (process.env.NODE_ENV?.trim().toLowerCase() === "production") return "NODE_ENV is production";
  const remote = [...urls].find(([, url]) => !isLoopback(new URL(url)));
  return remote && `the URL of "${remote[0]}" is not loopback`;
}

/** The key that all services started in this directory share, made on first use. */
export function loadDevelopmentKey(directory: string, isReadOnly = false): KeyObject {
  const folder = join(directory, ".twinbox");
  const file = join(folder, "development.key");
  if (!isReadOnly && !existsSync(file)) create(folder, file);
  const text = readFileSync(file, "utf8").trim();
  if (!/^[\w-]{43}$/.test(text)) {
    throw new TwinboxError("INVALID_KEY", `${file} is damaged. Delete it, and a new one is made.`);
  }
  return privateKeyFrom(Buffer.from(text, "base64url"));
}

function create(folder: string, file: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(join(folder, ".gitignore"), "*\n");
  // Linking a finished file lets one process win, and shows no other half a key.
  const aside = `${file}.${randomUUID()}`;
  writeFileSync(aside, `${generateSeed().toString("base64url")}\n`, { mode: 0o600, flush: true });
  try {
    linkSync(aside, file);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    rmSync(aside);
  }
}
