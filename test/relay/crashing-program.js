// Hosts the handler of "job", its relay or both. The message "killer" ends the process.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "libsql";
import pg from "pg";
import { command, service } from "twinbox";
import { toNodeHandler } from "twinbox/node";
import { postgres } from "twinbox/postgres";
import { sqlite } from "twinbox/sqlite";

const { address, port, attempts, lease } = JSON.parse(process.argv[2]);
const jobs = ["job", "other"].map((name) =>
  command(name, { to: "shop", path: `/${name}`, retry: { attempts, maxDelay: "1s" } }),
);
const shop = service({
  name: "shop",
  store: address.startsWith("postgres:")
    ? postgres(new pg.Pool({ connectionString: address, max: 30 }))
    : sqlite(() => new Database(address)),
  sends: jobs,
  receives: jobs,
  urls: { shop: `http://127.0.0.1:${port}` },
});
async function work({ data }) {
  // Long enough for its neighbours to be in flight with it.
  await sleep(address.startsWith("postgres:") ? 40 : 2);
  if (data === "killer") process.kill(process.pid, "SIGKILL");
}
const routes = new Map(jobs.map((job) => [job.path, toNodeHandler(shop.handler(job, work))]));
createServer((request, response) => routes.get(request.url)(request, response)).listen(
  port,
  "127.0.0.1",
  () => lease && shop.relay({ lease }),
);
