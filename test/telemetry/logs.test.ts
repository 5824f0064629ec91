import { execFile } from "node:child_process";
import { format, inspect, promisify } from "node:util";
import { command, GiveUp, withContext, withTrace } from "twinbox";
import { toNodeHandler } from "twinbox/node";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { Trouble } from "../../src/relay/trouble.js";
import { consoleLogger } from "../../src/telemetry/console-logger.js";
import { Fates } from "../../src/telemetry/fates.js";
import { safeError } from "../../src/telemetry/redact.js";
import { restrainedLogger } from "../../src/telemetry/restrained-logger.js";
import { onEachStore, sqliteDatabase } from "../support/databases.js";
import { jobSender, numbered } from "../support/job-sender.js";
import { scriptedReceiver } from "../support/scripted-receiver.js";
import { listen, recordingLogger, routeServer, testService } from "../support/services.js";
import { startSdk } from "./sdk.js";

const traceId = "a".repeat(32);
const whole = (value: unknown) =>
  inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null, showHidden: true });

function printed() {
  const lines: string[] = [];
  const spy = vi.spyOn(console, "error").mockImplementation((...all) => lines.push(format(...all)));
  onTestFinished(() => spy.mockRestore());
  return lines;
}

onEachStore((createDatabase) => {
  test("no log line or span holds a payload, a context, a header or a token", async () => {
    const sdk = startSdk();
    const [db, server, logger] = [await createDatabase(), await routeServer(), recordingLogger()];
    const shape = z.object({ how: z.string(), secret: z.string() });
    const options = { to: "shop", path: "/job", retry: { attempts: 1 } };
    const job = command("job", options);
    const strict = command("job", {
      ...options,
      schema: shape.refine(({ how }) => how !== "schema", { error: ({ input }) => whole(input) }),
    });
    const store = db.open();
    const urls = { shop: server.url };
    const shop = testService({ name: "shop", store, sends: [job], urls, logger });
    const receiver = testService({ name: "shop", store, receives: [strict], logger });
    const ways = ["schema", "parse", "driver", "client", "template", "object", "cause", "give-up"];
    server.mount(
      receiver.handler(strict, async ({ data: { how, secret }, context, headers }) => {
        const said = `${secret} ${context.user} ${headers.get("x-key")} ${headers.get("authorization")}`;
        if (how === "parse") JSON.parse(secret);
        if (how === "driver") await db.sql(`select cast('${secret}' as integer), "${secret}"(1)`);
        if (how === "template") throw new Error(`No stock for ${said}`);
        if (how === "give-up") throw new GiveUp(`No address for ${said}`);
        if (how === "object") throw { said };
        if (how === "cause") throw new Error("Wrapped", { cause: new Error(said) });
        throw Object.assign(new Error("Status 401"), { code: "E_BAD", config: { said } });
      }),
    );
    await shop.migrate();
    const trace = { traceparent: `00-${traceId}-${"b".repeat(16)}-01` };
    for (const how of ways) {
      const data = { how, secret: "canaryPayload0123456789 and more" };
      const headers = { "x-key": "canaryHeader" };
      const send = () => shop.transaction((tx) => shop.send(tx, job, data, { id: how, headers }));
      await withTrace(trace, () => withContext({ user: "canaryContext" }, send));
    }
    await shop.drain();

    const spans = sdk.spans().map(({ attributes, events, status }) => [attributes, events, status]);
    expect(whole([logger.lines, spans])).not.toMatch(/canary|eyJ/i);
    const fieldsOf = (text: string) =>
      Object.fromEntries(
        logger.lines
          .filter(({ message }) => message === text)
          .map(({ fields }) => [fields.id, fields]),
      );
    const dead = fieldsOf("A message became a dead letter");
    expect(Object.keys(dead).sort()).toEqual(ways.toSorted());
    expect(dead.schema).toMatchObject({ error: "HTTP 400", trace_id: traceId });
    expect(fieldsOf("A message was refused")).toMatchObject({
      schema: { code: "INVALID_PAYLOAD", error: expect.stringMatching(/^The payload fails its/) },
      "give-up": { code: "GAVE_UP", error: expect.stringMatching(/^No address for/) },
    });
    expect(fieldsOf("A handler failed").client).toMatchObject({
      trace_id: traceId,
      error: "Status 401",
      err: { code: "E_BAD", stack: expect.stringContaining("logs.test.ts") },
    });
    // The operator still finds the whole text with the dead letter.
    expect((await shop.dead.list({ id: "template" }))[0].error).toContain("canaryPayload");
  });
});

test.for([400, 503])("the body of a receiver's %i stays out of the log", async (status) => {
  const receiver = await scriptedReceiver(({ data }, response) => {
    response.writeHead(status).end(`canary ${btoa(data)}`);
  });
  const { shop, send, log } = await jobSender(await sqliteDatabase(), receiver.url);
  await send(...numbered("m", 20));
  await shop.drain();
  const errors = log.filter(({ level }) => level === "warn").map(({ fields }) => fields.error);
  expect(new Set(errors)).toEqual(new Set([`HTTP ${status}`]));
});

test.for([
  [`Failed query: insert into "users" values ($1)\nparams: canary`, "A query failed"],
  [`E11000 dup key: { email: "canary@example.com" }`, "E11000 dup key: [redacted]"],
  [
    "GET https://me:canary@host/a?key=canary failed",
    "GET https://[redacted]@host/a?[redacted] failed",
  ],
  ["Refused Bearer canary-canary", "Refused Bearer [redacted]"],
  ["Order 4711 of ZOË is late", "Order [redacted] of [redacted] is late"],
  ["connect ECONNREFUSED 127.0.0.1:5432"],
  ["Banned 10.2.3.4:80", "Banned [redacted]:80"],
  [`relation "orders" does not exist`],
  ["Cannot read properties of undefined (reading 'order')"],
  ["It can't and won't"],
  [`Cut short: "${"\\".repeat(80)}\u2028canary`, `Cut short: "[redacted]"`],
])("an error that says %j is logged with what is safe of it", ([text, safe = text]) => {
  const payload = JSON.stringify({ order: 4711, names: ["Zoë"], count: 0, ip: "10.2.3.4" });
  expect(safeError(new Error(text), { payload }).message).toBe(safe);
});

test("200 dead letters make ten lines, and a count of the rest when the process ends", async () => {
  const program = `
    import { createServer } from "node:http";
    import Database from "libsql";
    import { builtinIdentity, command, generateKeys, service } from "twinbox";
    import { toNodeHandler } from "twinbox/node";
    import { sqlite } from "twinbox/sqlite";
    const server = createServer().listen(0, "127.0.0.1");
    await new Promise((resolve) => server.on("listening", resolve));
    const job = command("job", { to: "shop", path: "/job", retry: { attempts: 1 } });
    const shop = service({
      name: "shop", sends: [job], receives: [job],
      store: sqlite(() => new Database(process.argv[1])),
      identity: builtinIdentity({ signingKey: generateKeys("shop").signingKey }),
      urls: { shop: "http://127.0.0.1:" + server.address().port },
    });
    server.on("request", toNodeHandler(shop.handler(job, () => { throw new Error("no"); })));
    await shop.migrate();
    await shop.transaction((tx) => shop.sendMany(tx, job, Array(200).fill(1)));
    await shop.drain();
    await shop.close();
    server.close();`;
  const args = ["--input-type=module", "-e", program, (await sqliteDatabase()).address];
  const { stderr } = await promisify(execFile)(process.execPath, args);
  const lines = stderr
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  for (const text of ["A handler failed", "A message became a dead letter"]) {
    const counts = lines.filter(({ message }) => message === text).map(({ heldBack }) => heldBack);
    expect(counts).toEqual([...Array(10).fill(undefined), 190]);
  }
  expect(lines).toHaveLength(22);
  expect(lines[0]).toMatchObject({ level: "error", service: "shop", id: expect.any(String) });
});

test("a flood is summed up each minute, and hides no other lane or line", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const recorder = recordingLogger();
  const logger = restrainedLogger(recorder);
  for (let id = 1; id <= 100_000; id++) logger.warn({ lane: "a", id }, "failed");
  logger.warn({ lane: "b" }, "failed");
  logger.warn({ lane: "a" }, "paused");
  vi.advanceTimersByTime(60_000);
  logger.warn({ lane: "a", id: 0 }, "failed");
  vi.advanceTimersByTime(60_000);
  expect(recorder.lines.slice(10).map(({ fields }) => fields)).toEqual([
    { lane: "b" },
    { lane: "a" },
    { lane: "a", id: 100_000, heldBack: 99_990 },
    { lane: "a", id: 0 },
  ]);
});

test("a line that is held back never reads its payload", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const recorder = recordingLogger();
  const logger = restrainedLogger(recorder);
  const fates = new Fates(logger, { service: "shop", name: "job" });
  const outage = new Trouble(logger, {}, "Delivery");
  const read = vi.fn(() => `"canary"`);
  const fields = { id: "1", source: "shop", type: "job", time: 0, payload: "" };
  const message = Object.defineProperty(fields, "payload", { get: read });
  for (let attempt = 1; attempt <= 100; attempt++) {
    fates.handlerFailed(message, attempt, new Error("No canary", { cause: new Error("why") }));
    fates.refused(message, attempt, Object.assign(new Error("No canary"), { code: "GAVE_UP" }));
    fates.deliveryFailed(message, attempt, "No canary");
    fates.died(message, attempt, "No canary");
    outage.report("No canary", message);
  }
  vi.advanceTimersByTime(60_000);
  expect(recorder.lines.map(({ fields }) => fields.error)).toEqual(
    Array(45).fill(expect.stringMatching(/^No \[redacted\](; caused by: why)?$/)),
  );
  expect(read).toHaveBeenCalledTimes(45);
});

test("the default logger prints JSON, or text on a terminal, and no control character in either", () => {
  const lines = printed();
  const id = "a\n\u001b[2J\u009b\u202e%s";
  const { isTTY } = process.stderr;
  onTestFinished(() => void (process.stderr.isTTY = isTTY));
  for (process.stderr.isTTY of [false, true]) consoleLogger.warn({ lane: "job", id }, "It failed");
  expect(JSON.parse(lines[0])).toMatchObject({ level: "warn", message: "It failed", id });
  expect(lines[1].slice(9)).toBe(
    String.raw`twinbox warn: It failed lane=job id="a\n\u001b[2J\u009b\u202e%s"`,
  );
  expect(lines.join("")).toMatch(/^[ -~]+$/);
});

test("an error that escapes a wrapped handler is logged without its properties", async () => {
  const lines = printed();
  const error = Object.assign(new Error("Broken"), { config: { authorization: "canary" } });
  const { url } = await listen(toNodeHandler(() => Promise.reject(error)));
  expect((await fetch(url)).status).toBe(500);
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { stack: expect.stringMatching(/^Error: Broken/) },
  ]);
  expect(lines[0]).not.toContain("canary");
});
