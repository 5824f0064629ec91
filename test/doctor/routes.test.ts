import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingHttpHeaders, RequestListener } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import express from "express";
import { builtin, command, event, type Handler, type HandlerOptions, subscription } from "twinbox";
import { toNodeHandler } from "twinbox/node";
import { startLocalGoogle } from "twinbox/testing";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { judgeSilence } from "../../src/doctor/route-verdicts.js";
import { sqliteDatabase, tempFolder } from "../support/databases.js";
import { freePort } from "../support/free-port.js";
import { jobRequest } from "../support/requests.js";
import { identityOf, keysOf, listen, recordingLogger, testService } from "../support/services.js";
import { visit } from "./visit.js";

const ship = command("ship", { to: "depot", path: "/ship" });
const pack = command("pack", { to: "depot", path: "/pack" });
const matching = (pattern: RegExp) => [expect.stringMatching(pattern)];

afterEach(() => void vi.useRealTimers());

async function shopFor(urls: Record<string, string>) {
  const store = (await sqliteDatabase()).open();
  return testService({ name: "shop", store, sends: [ship], urls });
}

async function probe(url: string, timeout?: number) {
  return (await visit(await shopFor({ depot: url }), { timeout })).of("routes");
}

// Without the probe's header, a handler goes the way that releases from before the probe did.
describe.each(["this release", "an earlier release"])("a receiver of %s", (release) => {
  async function startDepot({ name = "depot", trusts = "shop" } = {}) {
    const [db, logger, work, app] = [await sqliteDatabase(), recordingLogger(), vi.fn(), express()];
    const receives = [ship, pack].map(({ name: own, path }) => command(own, { to: name, path }));
    const identity = identityOf(name, trusts);
    const depot = testService({ name, store: db.open(), receives, identity, logger });
    await depot.migrate();
    app.use((request, _, next) => {
      if (release !== "this release") delete request.headers["twinbox-probe"];
      next();
    });
    const { url } = await listen(app);
    const handler = (index = 0, options: HandlerOptions = {}) =>
      toNodeHandler(depot.handler(receives[index]!, work, options) as Handler);
    async function findings(urls = {}, ...peers: object[]) {
      const { of } = await visit([await shopFor({ depot: url, ...urls }), ...peers]);
      expect(work).toHaveBeenCalledTimes(0);
      expect(await db.sql("select * from twinbox_inbox")).toEqual([]);
      expect(await db.sql("select * from twinbox_deliveries")).toEqual([]);
      return of("routes");
    }
    return { app, url, depot, handler, findings, logger };
  }

  test("passes with no line in its log, also behind a JSON parser", async () => {
    const { app, handler, findings, logger } = await startDepot();
    app.post("/ship", handler());
    expect(await findings()).toEqual(matching(/^ok: .*\/ship takes "ship", .* token\.$/));
    expect(logger.lines).toEqual([]);

    const parsed = await startDepot();
    parsed.app.post("/ship", express.json(), parsed.handler());
    expect(await parsed.findings()).toEqual(
      matching(release === "this release" ? /^ok: .*its size limit applies/ : /^ok: /),
    );
  });

  test("with no handler on the path, or another's, is named so", async () => {
    const { app, handler, findings } = await startDepot();
    expect(await findings()).toEqual(matching(/^failure: .*404: no handler is mounted/));
    app.post("/ship", handler(1));
    expect(await findings()).toEqual(matching(/^failure: .*serves "pack", another declaration/));
  });

  test("whose callers leave us out is named so", async () => {
    const { app, handler, findings } = await startDepot();
    app.post("/ship", handler(0, { callers: ["billing"] }));
    expect(await findings()).toEqual(matching(/^failure: .*Add "shop" to the handler's "callers"/));
  });

  test("behind middleware that loses or refuses the body is named so", async () => {
    const lost = await startDepot();
    lost.app.post("/ship", (request, _, next) => text(request).then(() => next()), lost.handler());
    expect(await lost.findings()).toEqual(matching(/^failure: .*middleware reads the body/));

    const small = await startDepot();
    small.app.post("/ship", express.json({ limit: 4 }), small.handler());
    expect(await small.findings()).toEqual(matching(/^failure: .*413 .*a body parser or a proxy/));
  });

  test("that does not trust our key gets the key to add", async () => {
    const { app, handler, findings, depot } = await startDepot({ trusts: "billing" });
    app.post("/ship", handler());
    const [alone] = await findings();
    expect(alone).toMatch(/^failure: .*does not trust our key, or is not "depot"\./);
    expect(alone).toContain(`Add ${keysOf("shop").trustedKey} to`);
    expect(await findings({}, depot)).toEqual(matching(/its key is not among the trusted keys/));
  });

  test("that is another service is named", async () => {
    const { app, handler, findings, url } = await startDepot({ name: "billing" });
    app.post("/ship", handler());
    expect(await findings({ billing: url })).toEqual(
      matching(/^failure: .*it is the service "billing", and the token's audience is "depot"/),
    );
  });

  test("whose clock is ahead is named so", async () => {
    const { app, handler, findings } = await startDepot();
    app.post("/ship", (request, response) => {
      // Both ends are in this process, so the clock is wrong only while the receiver works.
      vi.setSystemTime(Date.now() + 3_600_000);
      response.setHeader("date", new Date().toUTCString());
      response.on("finish", () => vi.useRealTimers());
      return handler()(request, response);
    });
    expect(await findings()).toEqual(matching(/^failure: .*its clock is (1h|60m) ahead/));
  });
});

test("a subscription's callers are tried with its publisher, and swapped handlers are noticed", async () => {
  const paid = event("paid");
  const [mail, count] = ["mail", "count"].map((name) =>
    subscription(name, { event: paid, path: `/${name}` }),
  );
  const [app, work, store] = [express(), vi.fn(), (await sqliteDatabase()).open()];
  const { url } = await listen(app);
  const subscribes = [mail!, count!];
  const broker = builtin({ hub: store });
  const crm = testService({ name: "crm", store, broker, subscribes, urls: { crm: url } });
  const shop = testService({ name: "shop", store, publishes: [paid] });
  app.post(["/mail", "/count"], toNodeHandler(crm.handler(mail!, work, { callers: ["shop"] })));

  expect((await visit(crm)).of("routes")[0]).toMatch(/^unknown: .*has "callers"/);
  expect((await visit([crm, shop])).of("routes")).toEqual([
    expect.stringMatching(/^ok: .*takes "paid"/),
    expect.stringMatching(/^failure: .*\/count serves "mail"/),
  ]);
  expect(work).toHaveBeenCalledTimes(0);
});

test("an unverified probe gets the very answer that an unverified message gets", async () => {
  const job = command("job", { to: "shop", path: "/job" });
  const shop = testService({
    name: "shop",
    store: (await sqliteDatabase()).open(),
    receives: [job],
  });
  const handle = shop.handler(job, () => {});
  const answerTo = async (headers: Record<string, string>) => {
    const response = await handle(await jobRequest({ from: "stranger", headers }));
    return [response.status, [...response.headers], await response.text()];
  };
  const answer = await answerTo({ "twinbox-probe": "1", "ce-type": "twinbox.probe" });
  expect(answer).toEqual(await answerTo({}));
  expect(answer[0]).toBe(401);
});

test("on Google Cloud only a handler's own answer counts, and the broker's way in never passes", async () => {
  const google = await startLocalGoogle({ services: ["shop", "depot"] });
  onTestFinished(google.close);
  const [app, work, db] = [express(), vi.fn(), await sqliteDatabase()];
  let isShut = true;
  app.use((_, response, next) => (isShut ? void response.sendStatus(403) : next()));
  const { url } = await listen(app);
  const { broker, identity } = google;
  const common = { store: db.open(), broker, identity, urls: { depot: url, shop: `${url}/shop` } };
  const shop = testService({ ...common, name: "shop", sends: [ship, pack] });
  const depot = testService({ ...common, name: "depot", receives: [ship] });
  await depot.migrate();
  app.post(["/ship", "/pack"], toNodeHandler(depot.handler(ship, work)));
  const levels = async () => (await visit(shop)).of("routes").map((line) => line.split(":")[0]);

  expect(await levels()).toEqual(["unknown", "unknown"]);
  isShut = false;
  expect(await levels()).toEqual(["ok", "unknown", "failure"]);
  expect(work).toHaveBeenCalledTimes(0);
  expect(await db.sql("select * from twinbox_deliveries")).toEqual([]);
});

describe("what is not a twinbox handler", () => {
  test("gets no id, version or body, and fails if it accepts that", async () => {
    const requests: { headers: IncomingHttpHeaders; body: string }[] = [];
    const { url } = await listen(async (request, response) => {
      requests.push({ headers: request.headers, body: await text(request) });
      response.end("ok");
    });
    expect(await probe(url)).toEqual(matching(/^failure: .*200 to a request that is no message/));
    expect(requests.map(({ body }) => body)).toEqual([""]);
    const names = Object.keys(requests[0]!.headers);
    expect(names.filter((name) => /^ce-|^idem|content-type/.test(name)).sort()).toEqual([
      "ce-source",
      "ce-type",
    ]);
  });

  test.each<[string, RequestListener, RegExp]>([
    [
      "a redirect",
      (_, response) => response.writeHead(308, { location: "/login?state=secret" }).end(),
      /^failure: .*308, a redirect to "\/login"\./,
    ],
    [
      "a receiver that checks the token, and then the type",
      ({ headers }, response) => response.writeHead(headers.authorization ? 404 : 401).end(),
      /^unknown: .*does not refuse our token/,
    ],
    [
      "an error that echoes the token",
      ({ headers }, response) =>
        response.writeHead(502).end(JSON.stringify({ code: "X", detail: headers.authorization })),
      /^failure: .*502: Bearer … \|/,
    ],
    ["a hang-up", ({ socket }) => socket.destroy(), /^failure: .*gives no HTTP answer/],
  ])("is told apart: %s", async (_, listener, pattern) => {
    expect(await probe((await listen(listener)).url)).toEqual(matching(pattern));
  });

  test("is told apart: silence, a closed port, and plain HTTP behind https", async () => {
    const { url } = await listen(() => {});
    expect(await probe(url, 800)).toEqual(matching(/^failure: .*gives no answer in time/));
    expect(await probe(url.replace("http", "https"))).toEqual(matching(/^failure: TLS with/));
    expect(await probe(`http://127.0.0.1:${await freePort()}`)).toEqual(
      matching(/^failure: There is no connection .*ECONNREFUSED/),
    );
  });

  test("is told apart: a certificate that nobody vouches for", async () => {
    const file = join(tempFolder(), "server.pem");
    const flags = "req -x509 -newkey ed25519 -nodes -subj /CN=127.0.0.1".split(" ");
    const cert = execFileSync("openssl", [...flags, "-keyout", file], { stdio: "pipe" });
    const server = createServer({ cert, key: readFileSync(file) }).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
    expect(await probe(url)).toEqual(matching(/^failure: TLS with .*SELF_SIGNED/));
  });

  // A real look-up would leave this machine.
  test("is told apart: a name with no address", () => {
    const target = {
      route: ship,
      url: new URL("http://depot"),
      receiver: "depot",
      producer: "a",
      isPushed: false,
    };
    expect(judgeSilence(target, { code: "ENOTFOUND" }).seen).toMatch(
      /^DNS has no address for depot/,
    );
  });
});
