import type { RequestListener } from "node:http";
import { gzipSync } from "node:zlib";
import { command, event, subscription } from "twinbox";
import { googleIdentity } from "twinbox/gcp";
import { startLocalGoogle } from "twinbox/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { sqliteDatabase } from "../support/databases.js";
import { listen, testService } from "../support/services.js";
import { visit } from "./visit.js";

const PAGE = "\ufeff<!-- app -->\n<!DOCTYPE html><html></html>";

let google: Awaited<ReturnType<typeof startLocalGoogle>>;
beforeAll(async () => void (google = await startLocalGoogle({ services: ["shop", "depot"] })));
afterAll(() => google.close());

const operator = googleIdentity({
  serviceAccounts: { shop: "shop@example.com" },
  idToken: () => Promise.reject(new Error("These credentials give no ID token.")),
});

describe.each(["the service", "an operator"])("on Google Cloud, run as %s", (who) => {
  /** The findings for a sent command, a received one and a subscription. */
  async function findings(listener: RequestListener) {
    const { url } = await listen(listener);
    const shop = testService({
      name: "shop",
      store: (await sqliteDatabase()).open(),
      broker: google.broker,
      identity: who === "the service" ? google.identity : operator,
      urls: { shop: url, depot: url },
      sends: [command("ship", { to: "depot", path: "/ship" })],
      receives: [command("refund", { to: "shop", path: "/refund" })],
      subscribes: [subscription("mail", { event: event("paid"), path: "/mail" })],
    });
    return (await visit(shop, { timeout: 3000 })).of("routes");
  }

  test.each<[string, RequestListener, RegExp]>([
    ["a catch-all page", (_, response) => response.end(PAGE), /200 with a web page.*be lost/],
    [
      "a compressed page",
      (_, response) => response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(PAGE)),
      /200 with a web page.*be lost/,
    ],
    ["a page that stalls", (_, response) => response.write(PAGE), /200 with a web page/],
    [
      "a 2xx that breaks off",
      (_, response) => response.write("<", () => response.destroy()),
      /answers 200/,
    ],
    ["any other 2xx", (_, response) => response.writeHead(204).end(), /204 to a request/],
    [
      "a redirect",
      (_, response) => response.writeHead(302, { location: "/login" }).end(),
      /302, a redirect to "\/login"\. The broker may follow it/,
    ],
  ])("the doctor fails %s", async (_, listener, pattern) => {
    const failure = expect.stringMatching(new RegExp(`^failure: .*${pattern.source}`));
    expect(await findings(listener)).toEqual([failure, failure, failure]);
  });

  test("a refusal, which loses nothing and may not meet the broker, is unknown", async () => {
    const unknown = expect.stringMatching(/^unknown: /);
    expect(await findings((_, response) => response.writeHead(403).end(PAGE))).toEqual(
      Array(3).fill(unknown),
    );
  });
});
