// Sends each further argument to the URL, one at a time, and prints what became of it.
import Database from "libsql";
import { command, service } from "twinbox";
import { sqlite } from "twinbox/sqlite";

const [file, url, ...texts] = process.argv.slice(2);
if (process.env.BUILT_IN_AGENT) {
  // This loads the undici that is built into Node, whose release is not twinbox's.
  new Response("");
  const key = Symbol.for("undici.globalDispatcher.1");
  const { constructor: Agent } =
    globalThis[Symbol.for("undici.globalDispatcher.2")] ?? globalThis[key];
  // Its requests can be told by their "connection: close".
  globalThis[key] = new Agent({ pipelining: 0 });
}
const flow = { concurrency: 1, timeout: "2s", retry: { attempts: 1 } };
const job = command("job", { to: "worker", path: "/job", ...flow });
const shop = service({
  name: "shop",
  store: sqlite(() => new Database(file)),
  sends: [job],
  urls: { worker: { url, headers: { "x-api-key": "sesame" } } },
});
await shop.migrate();
const fates = {};
for (const text of texts) {
  const id = await shop.transaction((tx) => shop.send(tx, job, text));
  const { remaining } = await shop.drain();
  const [letter] = (await shop.dead.list()).filter((dead) => dead.id === id);
  fates[text] = remaining
    ? (await shop.status()).lanes[0].lastError
    : (letter?.error ?? "delivered");
}
console.log(JSON.stringify(fates));
await shop.close();
