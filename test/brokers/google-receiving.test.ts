import express from "express";
import { command, event, subscription, withContext } from "twinbox";
import { googleIdentity, type GoogleIdentityOptions } from "twinbox/gcp";
import { toNodeHandler } from "twinbox/node";
import { startGoogleIssuer } from "twinbox/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sqliteDatabase } from "../support/databases.js";
import { offlineGcp } from "../support/local-google.js";
import { accountOf } from "../support/local-google.js";
import { refusalOf, untyped } from "../support/refusal.js";
import { outcomeOf, tokenOf } from "../support/requests.js";
import { listen, testService } from "../support/services.js";

const AUDIENCE = "https://shop.example";
const job = command("job", { to: "shop", path: "/job", retry: { attempts: 2 } });
const onPaid = subscription("on-paid", {
  event: event("paid"),
  path: "/paid",
  retry: { attempts: 2 },
});
const serviceAccounts = { shop: accountOf("shop"), bank: ` serviceAccount:${accountOf("BANK")}\n` };
const attributes = {
  "ce-specversion": "1.0",
  "ce-id": "m1",
  "ce-source": "bank",
  "ce-type": "paid",
};

async function startIssuer() {
  const issuer = await startGoogleIssuer();
  onTestFinished(() => issuer.close());
  return issuer;
}

async function setUp(options: Partial<GoogleIdentityOptions> = {}, urls = {}) {
  const issuer = await startIssuer();
  const shop = testService({
    name: "shop",
    store: (await sqliteDatabase()).open(),
    broker: offlineGcp(),
    identity: googleIdentity({ serviceAccounts, certsUrl: issuer.certsUrl, ...options }),
    receives: [job],
    subscribes: [onPaid],
    urls: { shop: `${AUDIENCE}/`, ...urls },
  });
  await shop.migrate();
  const seen: unknown[] = [];
  const [onTask, onPush] = [job, onPaid].map((route) =>
    shop.handler(route, ({ data, caller, attempt, context }) =>
      seen.push({ data, caller, attempt, context }),
    ),
  );
  const bearer = (name: string, claims = {}) =>
    issuer.token({ email: accountOf(name), audience: AUDIENCE, ...claims });
  const request = (token: string, body: string, headers = {}, url = AUDIENCE) =>
    new Request(url, {
      method: "POST",
      body,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers },
    });
  const task = (token: string, headers = {}) =>
    outcomeOf(
      onTask!(
        request(token, "1", {
          ...attributes,
          "ce-type": "job",
          "x-cloudtasks-taskname": "t",
          "x-cloudtasks-taskretrycount": "57",
          ...headers,
        }),
      ),
    );
  const wrap = (data: string | Buffer, more = {}) =>
    JSON.stringify({
      subscription: "projects/p/subscriptions/s",
      message: {
        data: Buffer.from(data).toString("base64"),
        attributes: { ...attributes, ...more },
      },
    });
  const push = async (body: string, name = "shop") =>
    outcomeOf(onPush!(request(await bearer(name), body)));
  return { issuer, shop, seen, onPush: onPush!, bearer, request, task, wrap, push };
}

describe("Google's tokens", () => {
  test("name the caller by its account, and the attempt ignores the broker's count", async () => {
    const { seen, bearer, task } = await setUp();
    expect(await task(await bearer("bank"))).toBe("204");
    expect(seen).toEqual([{ data: 1, caller: "bank", attempt: 1, context: {} }]);
  });

  test("run no handler where the account, audience, expiry, issuer or key is wrong", async () => {
    const { shop, seen, bearer, task } = await setUp();
    const tokens = [
      await bearer("stranger"),
      await bearer("bank", { audience: "https://other.example" }),
      await bearer("bank", { email_verified: false }),
      await bearer("bank", { email_verified: undefined }),
      await bearer("bank", { exp: 1 }),
      await bearer("bank", { iss: "https://issuer.example" }),
      (await bearer("bank")).replace(/[^.]+$/, ""),
      await (await startIssuer()).token({ email: accountOf("bank"), audience: AUDIENCE }),
      await tokenOf("bank", AUDIENCE),
    ];
    for (const token of tokens) expect(await task(token)).toBe("401 UNAUTHENTICATED");
    expect(await task(await bearer("bank"), { "ce-source": "shop" })).toBe("403 FORBIDDEN");
    expect(seen).toEqual([]);
    expect(await shop.status()).toMatchObject({ pending: 0, dead: 0 });
  });

  test("get 503, not 401, while the signing keys are out of reach", async () => {
    const { url } = await listen((_, response) => response.writeHead(500).end());
    const { bearer, task } = await setUp({ certsUrl: url });
    expect(await task(await bearer("bank"))).toBe("503 UNAVAILABLE");
  });

  test("go with fetch, for the callee's URL, and are asked for once", async () => {
    const callee = await listen(async (request, response) =>
      response.end(JSON.stringify(await bank.authenticate(request))),
    );
    const idToken = vi.fn((audience: string) =>
      issuer.token({ email: accountOf("shop"), audience }),
    );
    idToken.mockRejectedValueOnce(new Error("no metadata server"));
    const { issuer, shop } = await setUp({ idToken }, { bank: callee.url });
    const identity = googleIdentity({
      serviceAccounts,
      certsUrl: issuer.certsUrl,
      audience: ["https://lb.example", callee.url],
    });
    const bank = testService({ name: "bank", store: (await sqliteDatabase()).open(), identity });

    await expect(shop.fetch("bank", "/")).rejects.toThrow(/no metadata server.*service account/);
    for (const n of [1, 2]) {
      const response = await withContext({ n }, () => shop.fetch("bank", "/"));
      expect(await response.json()).toEqual({ caller: "shop", context: { n } });
    }
    expect(idToken.mock.calls).toEqual([[callee.url], [callee.url]]);
  });

  test.each([
    ["no audience", { serviceAccounts }, {}, /MISSING_URL.*audience/],
    ["an empty audience", { serviceAccounts, audience: "" }, {}, /MISSING_URL.*audience/],
    ["no allow-list", {}, { shop: AUDIENCE }, /serviceAccounts/],
    [
      "no account of its own",
      { serviceAccounts: { bank: accountOf("bank") } },
      { shop: AUDIENCE },
      /own account/,
    ],
    [
      "an unset account",
      { serviceAccounts: { shop: undefined } },
      { shop: AUDIENCE },
      /email address/,
    ],
    [
      "one account for two services",
      { serviceAccounts: { shop: "a@b", bank: "A@b" } },
      { shop: AUDIENCE },
      /tell them apart/,
    ],
    [
      "keys over plain HTTP",
      { serviceAccounts, certsUrl: "http://keys.example" },
      { shop: AUDIENCE },
      /HTTPS/,
    ],
  ])("googleIdentity() refuses %s", (_, options, urls, reason) => {
    expect(
      refusalOf(() =>
        googleIdentity(untyped(options)).bind({
          name: "shop",
          urls: new Map(Object.entries(urls)),
        }),
      ),
    ).toMatch(reason);
  });
});

test("what a broker still redelivers after all its attempts could be over moves to the service's own lane", async () => {
  const { shop, seen, bearer, task, wrap, push } = await setUp();
  const old = { "twinbox-handed-over": String(Date.now() - 3_600_000) };
  const firstTry = { ...old, "ce-id": "queued", "x-cloudtasks-taskretrycount": "0" };
  for (const headers of [old, firstTry])
    expect(await task(await bearer("bank"), headers)).toBe("204");
  expect(await push(wrap("2", old))).toBe("204");
  expect(seen).toHaveLength(1);
  expect(await shop.status()).toMatchObject({ dead: 0, lanes: [{ pending: 1 }, { pending: 1 }] });
});

describe("a wrapped push", () => {
  test("is taken from the subscription's own account alone", async () => {
    const { seen, wrap, push } = await setUp();
    expect(await push(wrap("1"), "bank")).toBe("403 FORBIDDEN");
    expect(await push(wrap("1", { "ce-twinboxcontext": '{"who": "Zoë"}' }))).toBe("204");
    expect(seen).toEqual([{ data: 1, caller: "bank", attempt: 1, context: { who: "Zoë" } }]);
  });

  test("works behind a JSON body parser", async () => {
    const { seen, onPush, bearer, request, wrap } = await setUp();
    const { url } = await listen(express().use(express.json()).post("/", toNodeHandler(onPush)));
    expect(await outcomeOf(fetch(request(await bearer("shop"), wrap('"é"'), {}, url)))).toBe("204");
    expect(seen).toMatchObject([{ data: "é" }]);
  });

  test("that is malformed or too large runs no handler", async () => {
    const { seen, wrap, push } = await setUp();
    const malformed = [
      "",
      "[]",
      '{"subscription":"s","message":{}}',
      '{"subscription":"s","message":{"data":7}}',
      wrap("1", { "ce-id": "\0" }),
      wrap("1", { "ce-partitionkey": "%ff" }),
    ];
    for (const body of malformed) expect(await push(body)).toBe("400 MALFORMED_REQUEST");
    for (const size of [1024 * 1024, 2e6])
      expect(await push(wrap(`"${"x".repeat(size)}"`))).toBe("413 TOO_LARGE");
    expect(seen).toEqual([]);
  });

  test.each([
    ["data that is not JSON", "not\0json", {}, "400 MALFORMED_REQUEST"],
    ["another type", "1", { "ce-type": "refunded" }, "404 UNKNOWN_TYPE"],
  ])("with %s becomes one dead letter, however often it comes", async (_, data, more, outcome) => {
    const { shop, wrap, push } = await setUp();
    const body = wrap(data, more);
    expect([await push(body), await push(body), await push(body)]).toEqual([outcome, "204", "204"]);
    expect(await shop.dead.list()).toMatchObject([
      { id: "m1", lane: "on-paid", producer: "bank", attempts: 2 },
    ]);
  });
});
