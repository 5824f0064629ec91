import * as otel from "@opentelemetry/api";
import { UndiciInstrumentation } from "@opentelemetry/instrumentation-undici";
import { GiveUp, withTrace } from "twinbox";
import { expect, onTestFinished, test } from "vitest";
import { builtinPlatform } from "../brokers/platforms.js";
import { project } from "../cli/project.js";
import { sqliteDatabase } from "../support/databases.js";
import { jobSender, untilCounts } from "../support/job-sender.js";
import { jobRequest } from "../support/requests.js";
import { eventually, listen } from "../support/services.js";
import { inSpan, startSdk } from "./sdk.js";
import { createStore, job, openShop } from "./shop.js";

const traceId = "a".repeat(32);
const traceparent = (flags: string) => `00-${traceId}-${"b".repeat(16)}-${flags}`;
const HANDLED = "send job > deliver job > process job";
const toSubscription = (name: string) =>
  `${HANDLED} > publish done > forward done > deliver ${name} > process done`;

test("one trace runs from the request to each subscription, though the SDK came after the relay", async () => {
  const { shop, send } = await openShop(() => inSpan("work", async () => {}));
  await shop.relay();
  await send();
  await untilCounts(shop);
  await shop.drain();

  const sdk = startSdk();
  const id = await inSpan("request", () => send());
  await eventually(() =>
    expect(sdk.paths()).toEqual(
      expect.arrayContaining(
        [`${HANDLED} > work`, toSubscription("mail"), toSubscription("points")].map(
          (path) => `request > ${path}`,
        ),
      ),
    ),
  );
  expect(sdk.spans()).toHaveLength(11);

  const [[sent], [delivered], [handled]] = ["send", "deliver", "process"].map((operation) =>
    sdk.named(`${operation} job`),
  );
  const { PRODUCER, CLIENT, CONSUMER } = otel.SpanKind;
  expect([sent.kind, delivered.kind, handled.kind]).toEqual([PRODUCER, CLIENT, CONSUMER]);
  expect(handled.links).toMatchObject([{ context: { spanId: delivered.spanContext().spanId } }]);
  expect(handled.attributes).toEqual({
    "messaging.system": "twinbox",
    "messaging.operation.name": "process",
    "messaging.operation.type": "process",
    "messaging.destination.name": "job",
    "messaging.message.id": id,
    "twinbox.service": "shop",
    "twinbox.lane": "job",
    "twinbox.attempt": 1,
  });
  const subscriptions = sdk
    .named("process done")
    .map(({ attributes }) => attributes["messaging.destination.subscription.name"]);
  expect(subscriptions.sort()).toEqual(["mail", "points"]);
  expect((await sdk.metric("messaging.client.consumed.messages"))?.dataPoints).toHaveLength(3);
});

test("the trace holds together with no context manager", async () => {
  const sdk = startSdk({ hasContextManager: false });
  const { shop, send } = await openShop();
  await send();
  await shop.drain();
  expect(sdk.paths()).toContain(toSubscription("mail"));
});

test("retries, dead letters and duplicates show in spans and metrics", async () => {
  const sdk = startSdk();
  const { shop, send } = await openShop(({ data }) => {
    if (data === "bad") throw new RangeError("no");
    if (data === "hopeless") throw new GiveUp("never");
  });
  for (const data of ["bad", "hopeless"]) await inSpan(data, () => send(data));
  await send("good", { id: "twice" });
  await shop.drain();
  await inSpan("copy", () => send("good", { id: "twice" }));
  await shop.relay();
  await untilCounts(shop, 0, 2);

  const under = (root: string) =>
    sdk.paths().filter((path) => path.startsWith(`${root} > send job >`));
  await eventually(() =>
    expect(under("bad")).toEqual([
      "bad > send job > bury job (dead_letter)",
      ...Array(2).fill("bad > send job > deliver job (500)"),
      ...Array(2).fill("bad > send job > deliver job (500) > process job (HANDLER_FAILED)"),
    ]),
  );
  expect(under("hopeless")).toContain(
    "hopeless > send job > deliver job (422) > process job (GAVE_UP)",
  );
  expect(under("copy")).toContain(`copy > ${HANDLED} > deduplicate job`);
  const failed = sdk
    .spans()
    .filter(({ attributes }) => attributes["error.type"] === "HANDLER_FAILED");
  expect(failed).toMatchObject(
    [1, 2].map((attempt) => ({
      attributes: { "twinbox.attempt": attempt },
      status: { code: otel.SpanStatusCode.ERROR },
      events: [{ name: "exception", attributes: { "exception.type": "RangeError" } }],
    })),
  );

  expect((await sdk.metric("twinbox.dead_letters"))?.dataPoints).toMatchObject([{ value: 2 }]);
  expect((await sdk.metric("twinbox.duplicates"))?.dataPoints).toMatchObject([{ value: 1 }]);
  const sent = (await sdk.metric("messaging.client.sent.messages"))!.dataPoints
    .filter(({ attributes }) => attributes["twinbox.lane"] === "job")
    .map(({ attributes: a, value }) =>
      [a["messaging.operation.name"], a["error.type"], value].join(),
    );
  expect(sent.sort()).toEqual(["deliver,,2", "deliver,422,1", "deliver,500,2", "send,,4"]);
  const consumed = (await sdk.metric("messaging.client.consumed.messages"))!.dataPoints;
  expect(consumed.find(({ attributes }) => attributes["error.type"] === "GAVE_UP")?.value).toBe(1);
  for (const name of ["messaging.process.duration", "messaging.client.operation.duration"]) {
    const { descriptor, dataPoints } = (await sdk.metric(name))!;
    const boundaries = [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10];
    expect(descriptor.unit).toBe("s");
    expect(dataPoints[0]).toMatchObject({ value: { buckets: { boundaries } } });
    expect(JSON.stringify(dataPoints)).not.toMatch(/message\.id|attempt/);
  }
  const latencies = (await sdk.metric("twinbox.delivery.latency"))!.dataPoints;
  expect(latencies.find(({ attributes }) => attributes["twinbox.lane"] === "job")).toMatchObject({
    value: { count: 2 },
  });
});

test("a failure on a large payload leaves only its type in the span", async () => {
  const sdk = startSdk();
  const { shop } = await openShop();
  const handle = shop.handler(job, () => Promise.reject(new RangeError("no")));
  await handle(await jobRequest({ body: JSON.stringify("x".repeat(100_000)) }));
  expect(sdk.named("process job")[0].events[0].attributes).toEqual({
    "exception.type": "RangeError",
  });
});

test("a batch is one span, and a refused write a failed one", async () => {
  const sdk = startSdk();
  const { shop } = await openShop();
  const ended = await shop.transaction(async (tx) => (await shop.sendMany(tx, job, [1, 2]), tx));
  expect(() => shop.send(ended, job, 3)).toThrow();
  expect(sdk.paths()).toEqual(["send job", "send job (NOT_IN_TRANSACTION)"]);
  expect(sdk.spans()[0].attributes["messaging.batch.message_count"]).toBe(2);
});

test("an unsampled parent stays unsampled, and is still counted", async () => {
  const sdk = startSdk();
  const seen: unknown[] = [];
  const { shop, send } = await openShop(({ headers }) =>
    seen.push(headers.get("traceparent"), headers.get("tracestate")),
  );
  await withTrace({ traceparent: traceparent("00"), tracestate: "vendor=1" }, send);
  await shop.drain();
  expect(seen).toEqual([expect.stringMatching(`^00-${traceId}-.{16}-00$`), "vendor=1"]);
  expect(sdk.spans()).toEqual([]);
  expect((await sdk.metric("messaging.process.duration"))?.dataPoints).toHaveLength(3);
});

test("a handler's span is under a server span of its trace, and only linked to another", async () => {
  const sdk = startSdk();
  const { shop } = await openShop();
  const handle = shop.handler(job, () => {});
  const post = async (id: string) =>
    handle(await jobRequest({ headers: { "ce-id": id, traceparent: traceparent("01") } }));
  await withTrace({ traceparent: traceparent("01") }, () => inSpan("near", () => post("1")));
  await inSpan("far", () => post("2"));
  expect(sdk.paths()).toEqual(["far", "near", "near > process job", "process job"]);
  const apart = sdk.named("process job")[1];
  expect(apart.spanContext().traceId).toBe(traceId);
  expect(apart.links[1].context).toEqual(sdk.named("far")[0].spanContext());
});

test("a broker's message that waits behind its key's dead letter is parked in its own trace", async () => {
  const sdk = startSdk();
  const { shop } = await openShop();
  const handle = shop.handler(job, () => Promise.reject(new GiveUp("never")));
  const pushed = { "x-cloudtasks-taskname": "task", "ce-partitionkey": "key" };
  await handle(await jobRequest({ headers: { ...pushed, "ce-id": "1" } }));
  const headers = { ...pushed, "ce-id": "2", traceparent: traceparent("01") };
  expect((await handle(await jobRequest({ headers }))).status).toBe(204);
  expect(sdk.paths()).toEqual(["bury job (dead_letter)", "park job", "process job (GAVE_UP)"]);
  expect(sdk.named("park job")).toMatchObject([
    { attributes: { "messaging.message.id": "2" }, parentSpanContext: { traceId } },
  ]);
});

test("the CLI lets the SDK export its last batch before it exits", async () => {
  const preload = `
    const load = require("node:module").createRequire(${JSON.stringify(import.meta.url)});
    const { trace } = load("@opentelemetry/api");
    const { BasicTracerProvider, BatchSpanProcessor } = load("@opentelemetry/sdk-trace-base");
    const exporter = { export: ([{ name }], done) => (console.log(name), done({ code: 0 })) };
    const batches = new BatchSpanProcessor(exporter, { scheduledDelayMillis: 3_600_000 });
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [batches] }));
    trace.getTracer("test").startSpan("the last span").end();`;
  const { twinbox } = project({ NODE_OPTIONS: "--require ./sdk.cjs" }, { "sdk.cjs": preload });
  const exported = { code: 0, stdout: expect.stringContaining("the last span") };
  expect(await twinbox("migrate")).toMatchObject(exported);
});

test("the relay's own work joins neither the request that started it nor one that woke it", async () => {
  startSdk();
  const store = await createStore();
  const connect = store.connect.bind(store);
  const active: unknown[] = [];
  store.connect = async () => {
    const connection = await connect();
    for (const name of ["read", "ready", "settle", "acquire"] as const) {
      const method = connection[name].bind(connection) as (...given: unknown[]) => never;
      connection[name] = (...given: unknown[]) => (
        active.push(otel.trace.getActiveSpan()),
        method(...given)
      );
    }
    return connection;
  };
  const { shop, send } = await openShop(undefined, await builtinPlatform(async () => store));
  await inSpan("start", () => shop.relay());
  await inSpan("wake", () => send());
  await untilCounts(shop);
  expect(new Set(active)).toEqual(new Set([undefined]));
});

test("beside the undici instrumentation, deliveries and calls carry one traceparent", async () => {
  const sdk = startSdk();
  const instrumentation = new UndiciInstrumentation();
  onTestFinished(() => instrumentation.disable());
  const seen: unknown[] = [];
  const { url } = await listen(({ headersDistinct }, response) => {
    seen.push(headersDistinct.traceparent);
    response.writeHead(204).end();
  });
  const { shop, send } = await jobSender(await sqliteDatabase(), url);
  await send("a");
  await shop.drain();
  await inSpan("request", () => shop.fetch("worker", "/stock?key=secret"));
  await fetch(url, { method: "PUT" });

  expect(sdk.paths()).toEqual([
    "PUT",
    "request",
    "request > GET",
    "send job",
    "send job > deliver job",
  ]);
  expect(seen).toEqual(
    ["deliver job", "GET", "PUT"]
      .map((name) => sdk.named(name)[0].spanContext())
      .map((span) => [`00-${span.traceId}-${span.spanId}-01`]),
  );
  expect(sdk.named("GET")[0].attributes["url.full"]).toBe(`${url}/stock`);
});
