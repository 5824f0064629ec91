import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { generateKeys } from "twinbox";
import { startCluster } from "../test/support/postgres-cluster.js";
import type { ContenderApi } from "./contender.js";
import type { Entry } from "./contenders/contender.js";
import { type Methods, remote } from "./remote.js";
import { describeMachine } from "./report.js";
import type { Sink } from "./sink.js";

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** A PostgreSQL server with durable commits, and the sink. */
export async function startRig(size: { messages: number; rounds: number }) {
  const { signingKey, trustedKey } = generateKeys("bench");
  Object.assign(process.env, { TWINBOX_SIGNING_KEY: signingKey, TWINBOX_TRUSTED_KEYS: trustedKey });
  // Autovacuum would fall into one contender's round by chance. Each round has a new database.
  const cluster = await startCluster({
    autovacuum_naptime: "1d",
    max_wal_size: "8GB",
    max_connections: "200",
  });
  const admin = new pg.Pool({ connectionString: cluster.url }).on("error", () => {});
  const sink = await remote<Sink>(new URL("sink.ts", import.meta.url));
  const sinkUrl = await sink.url();
  let databases = 0;

  /** Runs `work` with an empty database, and ends the processes that it started. */
  async function round<T>(work: (stage: Stage) => Promise<T>) {
    const database = `bench_${++databases}`;
    await admin.query(`create database ${database}`);
    const stage = new Stage(new URL(database, cluster.url).href, sinkUrl);
    try {
      await stage.pool.query("create table orders (id bigserial primary key, total int not null)");
      return await work(stage);
    } finally {
      await stage.clear();
      await admin.query(`drop database ${database} with (force)`);
    }
  }

  return {
    ...size,
    sink,
    round,
    machine: await describeMachine(admin),
    async close() {
      await Promise.all([sink.exit(), admin.end(), cluster.remove()]);
    },
  };
}

export class Stage {
  readonly pool: pg.Pool;
  readonly place: { databaseUrl: string; sinkUrl: string; folder: string };
  readonly #processes: { exit(): Promise<void> }[] = [];

  constructor(databaseUrl: string, sinkUrl: string) {
    this.place = { databaseUrl, sinkUrl, folder: mkdtempSync(join(tmpdir(), "twinbox-bench-")) };
    this.pool = new pg.Pool({ connectionString: databaseUrl }).on("error", () => {});
  }

  async start<Api extends Methods>(file: URL, settings: object) {
    const started = await remote<Api>(file, { ...this.place, ...settings });
    this.#processes.push(started);
    return started;
  }

  contender(entry: Entry) {
    return this.start<ContenderApi>(new URL("contender.ts", import.meta.url), entry);
  }

  async clear() {
    await Promise.all([this.pool.end(), ...this.#processes.map((each) => each.exit())]);
    rmSync(this.place.folder, { recursive: true });
  }
}
