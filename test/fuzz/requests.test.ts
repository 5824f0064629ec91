import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { command } from "twinbox";
import { toLambdaHandler } from "twinbox/lambda";
import { expect, test } from "vitest";
import { z } from "zod";
import { onEachStore, sqliteDatabase, type TestDatabase } from "../support/databases.js";
import { offlineGcp } from "../support/local-google.js";
import { jobRequest, outcomeOf, tokenOf } from "../support/requests.js";
import { routeServer, testService } from "../support/services.js";
import { anyText, cases, damaged, json, name, storedText } from "./arbitraries.js";

const MIB = 1024 * 1024;
const schema = z.union([z.object({ n: z.number() }), z.array(z.string())]);
const job = command("job", { to: "shop", path: "/job", schema, retry: { attempts: 1 } });
const valid = { "ce-specversion": "1.0", "ce-id": "m1", "ce-source": "shop", "ce-type": "job" };
/** Every answer but those that blame the receiver. */
const CALLERS_FAULT_OR_NONE =
  /^(204|400 (MALFORMED_REQUEST|INVALID_PAYLOAD)|401 UNAUTHENTICATED|403 FORBIDDEN|404 UNKNOWN_(TYPE|PATH)|405 METHOD_NOT_ALLOWED|413 TOO_LARGE)$/;

// On this broker a route takes every form of request, and keeps what it cannot handle.
async function openShop(db: TestDatabase) {
  const server = await routeServer();
  const shop = testService({
    name: "shop",
    store: db.open(),
    broker: offlineGcp(),
    receives: [job],
    urls: { shop: server.url },
  });
  await shop.migrate();
  const seen: unknown[] = [];
  const handle = shop.handler(job, ({ data }) => seen.push(data));
  server.mount(handle);
  return { shop, seen, handle, url: new URL(server.url) };
}

const READ_HEADERS =
  `ce-specversion ce-id ce-source ce-type ce-time ce-partitionkey ce-twinboxcontext
  traceparent tracestate twinbox-attempt twinbox-handed-over twinbox-headers content-type x-own
  x-cloudtasks-taskretrycount`.split(/\s+/);
const attributeValue = fc.oneof(
  name.map(encodeURIComponent),
  storedText,
  fc.constantFrom("", "0", "-1", "1e999", "%00", "%ed%a0%80", '"\\"', "+275760-09-13T00:00:00Z"),
  fc.constantFrom("x-own,authorization,ce-id", "%7B%22a%22:%22%5Cu0000%22%7D", "9".repeat(400)),
);
const changes = fc.dictionary(fc.constantFrom(...READ_HEADERS), attributeValue, { maxKeys: 3 });
const payload = fc
  .oneof(
    fc.constant('{"n":1}'),
    damaged('{"n":1}'),
    json.map((value) => JSON.stringify(value)),
  )
  .map((body) => Buffer.from(body));
const body = fc.oneof(
  { weight: 5, arbitrary: payload },
  fc.uint8Array().map((bytes) => Buffer.from(bytes)),
);
/** Its UTF-8 bytes, as a server would give them, without those that no header holds. */
const asHeader = (value: string) =>
  Buffer.from(value)
    .toString("latin1")
    .replace(/[\0\r\n]/g, "");
const wrap = (attributes: unknown, data: unknown) =>
  JSON.stringify({ subscription: "s", message: { attributes, data } });
const NO_ATTRIBUTES = Object.fromEntries(Object.keys(valid).map((header) => [header, null]));
const STRUCTURED = { ...NO_ATTRIBUTES, "content-type": "application/cloudevents+json" };
const structured = (attributes: object, data: string) => {
  const members = Object.entries(attributes).map(([header, value]) => [
    header.replace("ce-", ""),
    value,
  ]);
  return `{"data":${data},${JSON.stringify(Object.fromEntries(members)).slice(1)}`;
};

const request = fc
  .record({ form: fc.nat(5), id: fc.uuid(), changes, body, odd: json })
  .chain(({ form, id, changes, body, odd }) => {
    const attributes = { ...valid, "ce-id": id, ...changes };
    const headers = Object.fromEntries(
      Object.entries(attributes).map(([header, value]) => [header, asHeader(value)]),
    );
    const push = wrap(attributes, body.toString("base64"));
    const wrapped = (text: fc.Arbitrary<string>) =>
      text.map((body) => ({ headers: NO_ATTRIBUTES, body }));
    const forms: fc.Arbitrary<{ headers: Record<string, string | null>; body: string | Buffer }>[] =
      [
        fc.constant({ headers, body }),
        fc.constant({ headers: { ...headers, "x-cloudtasks-taskname": "t" }, body }),
        fc.constant({ headers: STRUCTURED, body: structured(attributes, body.toString()) }),
        wrapped(fc.constant(push)),
        wrapped(damaged(push)),
        wrapped(
          fc.constantFrom(
            wrap(odd, "e30="),
            wrap(attributes, odd),
            wrap({ ...attributes, "ce-time": odd }, ""),
          ),
        ),
      ];
    return forms[form]!;
  });

onEachStore((createDatabase) => {
  test("whatever a verified caller or broker sends is handled, kept or refused as its own fault", async () => {
    const { shop, seen, handle } = await openShop(await createDatabase());
    const outcomes = new Set<string>();
    await fc.assert(
      fc.asyncProperty(request, async (parts) => {
        const before = seen.length;
        const outcome = await outcomeOf(handle(await jobRequest(parts)));
        outcomes.add(outcome);
        expect(outcome).toMatch(CALLERS_FAULT_OR_NONE);
        expect(seen.length - before).toBeLessThanOrEqual(outcome === "204" ? 1 : 0);
      }),
      cases(100),
    );
    expect([...outcomes]).toEqual(
      expect.arrayContaining(["204", "400 INVALID_PAYLOAD", "400 MALFORMED_REQUEST"]),
    );
    expect(seen.length).toBeGreaterThan(0);

    // What was kept can be listed and replayed.
    const { dead } = await shop.status();
    expect(dead).toBeGreaterThan(0);
    expect(await shop.dead.list({ limit: 100_000 })).toHaveLength(dead);
    expect(await shop.dead.replay({ all: true })).toBe(dead);
  });
});

test("a broker's token is never kept with a dead letter", async () => {
  const db = await sqliteDatabase();
  const { handle } = await openShop(db);
  const headers = {
    "x-cloudtasks-taskname": "t",
    "twinbox-headers": "x-own,authorization",
    "x-own": "1",
  };
  await handle(await jobRequest({ headers, body: "0" }));
  expect(await db.sql("select headers from twinbox_deliveries")).toEqual([
    { headers: '{"x-own":"1"}' },
  ]);
});

const deep = "[".repeat(MIB / 2 - 1) + "]".repeat(MIB / 2 - 1);
const withAttribute = (header: string, value: string) => ({
  headers: NO_ATTRIBUTES,
  body: wrap({ ...valid, [header]: value }, "e30="),
});

// Work that grew faster than the input would pass the test's time-out at these sizes.
test.for(
  Object.entries({
    "a payload nested half a million deep": { body: deep },
    "a structured event nested as deep": { headers: STRUCTURED, body: structured(valid, deep) },
    "a structured event of quotes and escapes": {
      headers: STRUCTURED,
      body: structured(valid, JSON.stringify('\\"'.repeat(MIB / 5))),
    },
    "an attribute of escapes": withAttribute("ce-id", "%41".repeat(MIB / 2)),
    "an attribute of open quotes": withAttribute("ce-partitionkey", `"${"\\".repeat(MIB / 2)}`),
    "a context nested half a million deep": withAttribute("ce-twinboxcontext", `{"a":${deep}}`),
    "a push with 60,000 attributes": {
      headers: NO_ATTRIBUTES,
      body: wrap(
        Object.fromEntries(Array.from({ length: 60_000 }, (_, n) => [`ce-a${n}`, "1"])),
        "",
      ),
    },
    "a token of a megabyte": { headers: { authorization: `Bearer${" ".repeat(MIB)}a b` } },
  }),
)("%s gets a short answer, and runs no handler", async ([, parts]) => {
  const { seen, handle } = await openShop(await sqliteDatabase());
  const response = await handle(await jobRequest(parts));
  expect((await response.clone().text()).length).toBeLessThan(2000);
  expect(await outcomeOf(response)).toMatch(CALLERS_FAULT_OR_NONE);
  expect(seen).toEqual([]);
});

test("whatever bytes reach the server, it lives, and runs no handler without the token", async () => {
  const { seen, url } = await openShop(await sqliteDatabase());
  const authorization = `Bearer ${await tokenOf("shop", "shop")}`;
  const lines = Object.entries({ host: "shop", ...valid, authorization }).map((line) =>
    line.join(": "),
  );
  const head = `POST /job HTTP/1.1\r\n${lines.join("\r\n")}\r\nconnection: close\r\n`;
  const whole = [
    `${head}content-length: 7\r\n\r\n{"n":1}`,
    `${head}transfer-encoding: chunked\r\n\r\n7\r\n{"n":1}\r\n0\r\n\r\n`,
  ];
  let count = 0;
  async function exchange(bytes: string, isWhole = false) {
    const socket = connect(+url.port, url.hostname);
    await once(socket, "connect");
    // A request that was cut short would be waited for.
    socket[isWhole ? "write" : "end"](bytes.replace("ce-id: m1", `ce-id: m${++count}`));
    return text(socket).catch(() => "");
  }
  await fc.assert(
    fc.asyncProperty(fc.oneof(...whole.map((bytes) => damaged(bytes))), async (bytes) => {
      const hasToken = bytes.includes(authorization.slice("Bearer ".length, -90));
      const marked = hasToken ? bytes : bytes.replace('{"n":1}', '{"n":0}');
      expect(await exchange(marked)).not.toMatch(/^HTTP\/1.1 5/);
    }),
    cases(80),
  );
  for (const bytes of whole) expect(await exchange(bytes, true)).toMatch(/^HTTP\/1.1 204/);
  expect(seen).not.toContainEqual({ n: 0 });
});

test("whatever a function URL passes on without a token is refused", async () => {
  const { seen, handle } = await openShop(await sqliteDatabase());
  const event = fc.record({
    rawPath: fc.oneof(
      damaged("/job"),
      anyText.map((prefix) => `${prefix}/job`),
    ),
    headers: fc.dictionary(fc.oneof(anyText, fc.constant("authorization")), anyText, {
      maxKeys: 2,
    }),
    requestContext: fc.record({
      http: fc.record({ method: fc.oneof(fc.constantFrom("POST", "GET", "CONNECT"), anyText) }),
    }),
    body: anyText,
    isBase64Encoded: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(
      event,
      async (each) =>
        void expect((await toLambdaHandler(handle)(each)).statusCode).toBeOneOf([400, 401, 404]),
    ),
    cases(80),
  );
  expect(seen).toEqual([]);
});
