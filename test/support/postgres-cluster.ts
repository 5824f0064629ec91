import { execFile } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { freePort } from "./free-port.js";

const exec = promisify(execFile);
const DEBIAN_ROOT = "/usr/lib/postgresql";

// PostgreSQL refuses to run as root.
export const unprivileged = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

/** The folder with PostgreSQL's server programs: the first on PATH, or else Debian's newest. */
export function findPostgres() {
  const versions = existsSync(DEBIAN_ROOT) ? readdirSync(DEBIAN_ROOT) : [];
  const debian = versions.sort((a, b) => +b - +a).map((v) => join(DEBIAN_ROOT, v, "bin"));
  return [...(process.env.PATH ?? "").split(delimiter), ...debian]
    .map((folder) => join(folder, "pg_ctl"))
    .filter((file) => existsSync(file))
    .map((file) => dirname(realpathSync(file)))
    .find((folder) => existsSync(join(folder, "initdb")));
}

/**
 * Starts a private cluster on loopback. `settings` are lines of postgresql.conf. With the URL of a
 * `primary`, it is a standby that streams from there.
 */
export async function startCluster(
  settings: Record<string, string | number> = {},
  primary?: string,
) {
  const bin = findPostgres();
  if (!bin) throw new Error("PostgreSQL's server programs (initdb, pg_ctl) were not found.");
  const folder = mkdtempSync(join(tmpdir(), "twinbox-postgres-"));
  if (unprivileged) chownSync(folder, unprivileged.uid, unprivileged.gid);
  const data = join(folder, "data");
  const port = await freePort();
  const run = (program: string, ...args: string[]) =>
    exec(join(bin, program), ["-D", data, ...args], { ...unprivileged, cwd: folder });
  const flags = Object.entries({
    listen_addresses: "127.0.0.1",
    port,
    unix_socket_directories: "''",
    max_connections: 400,
    ...settings,
  }).map(([name, value]) => `-c ${name}=${value}`);

  const cluster = {
    port,
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    start: () => run("pg_ctl", "start", "-w", "-l", join(folder, "log"), "-o", flags.join(" ")),
    /** Stops as a crash would. */
    crash: () => run("pg_ctl", "stop", "-w", "-m", "immediate"),
    promote: () => run("pg_ctl", "promote", "-w"),
    async remove() {
      if (existsSync(join(data, "postmaster.pid"))) await cluster.crash();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  if (primary) await run("pg_basebackup", "-d", primary, "-R", "-c", "fast", "--no-sync");
  else
    await run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync");
  await cluster.start();
  return cluster;
}
