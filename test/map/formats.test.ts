import { createHash } from "node:crypto";
import { Parser } from "@asyncapi/parser";
import { command, event, subscription } from "twinbox";
import { expect, test } from "vitest";
import { z } from "zod";
import { asAsyncApi } from "../../src/map/as-asyncapi.js";
import { asMermaid } from "../../src/map/as-mermaid.js";
import { asText } from "../../src/map/as-text.js";
import { orderKeyFields } from "../../src/map/order-key.js";
import { mapOf, onAws, onGcp } from "./systems.js";

const charge = command("charge", { to: "billing", path: "/charge" });
const print = command("print", { to: "warehouse", path: "/print" });
const paid = event("paid", {
  schema: z.object({ id: z.string(), nonce: z.number().default(Math.random) }),
  orderKey: (data) => data.id,
});
const ship = subscription("ship", { event: paid, path: "/ship" });
const SYSTEM = {
  shop: { sends: [print, charge], subscribes: [ship] },
  billing: { receives: [charge], publishes: [paid] },
};

test("the text says who sends, publishes and subscribes, and who owns each route", () => {
  expect(asText(mapOf(SYSTEM))).toBe(`billing (builtin)
  receives charge from shop
    serves POST /charge, a route owned by shop
  publishes paid to shop, in order of data.id
    owns the topic

shop (builtin)
  sends charge to billing
    owns the queue and its route: POST /charge on billing
  sends print to warehouse (no receiver in this map)
    owns the queue and its route: POST /print on warehouse
  subscribes to paid from billing
    owns the subscription ship and its route: POST /ship`);
});

test.each([{}, { broker: onGcp }, { broker: onAws() }])(
  "the map depends on no order, URL, account or random default (%#)",
  (shared) => {
    const reversed = { billing: SYSTEM.billing, shop: { ...SYSTEM.shop, sends: [charge, print] } };
    const json = JSON.stringify(mapOf(SYSTEM, shared));
    expect(JSON.stringify(mapOf(reversed, shared))).toBe(json);
    expect(json).not.toMatch(/secret|http|123456789012/);
  },
);

test("an order key is known by the fields that it reads", () => {
  type Data = { id: string; user: { email: string; at: Date }; parent?: Data };
  const fields = (key: (data: Data) => unknown) => orderKeyFields(key as never);
  expect(fields(({ id }) => id)).toEqual(["id"]);
  expect(fields((d) => `${d.user.email.toLowerCase().slice(0, 9)}:${d.id}`)).toEqual([
    "user.email",
    "id",
  ]);
  expect(fields((d) => createHash("sha1").update(d.id).digest("hex"))).toEqual(["id"]);
  expect(fields((d) => d.user.at.getTime() + d.id.split(":")[0]!)).toEqual(["user.at", "id"]);
  expect(fields(() => "all")).toEqual([]);
  const root = (d: Data) => {
    while (d.parent) d = d.parent;
    return d.id;
  };
  expect(fields(root)[0]).toMatch(/^parent\.parent/);
});

const ALIKE = ["end", "a.b", "a-b", "a_b", "a_2eb"];
const ODD = Object.fromEntries(
  ALIKE.map((name) => [
    name,
    {
      publishes: [event(name)],
      sends: ALIKE.filter((other) => other !== name).map((other) =>
        command(other, { to: other, path: `/${other}` }),
      ),
    },
  ]),
);

test("in Mermaid, names that look alike stay apart, and a path stays text", () => {
  const nodes = asMermaid(mapOf(ODD)).match(/^ {2}\w+(?=\(?\[)/gm)!;
  expect(new Set(nodes).size).toBe(2 * ALIKE.length);
  const odd = command("x", { to: "end", path: "/*a*;$$[b]&lt;fa:fa-x" });
  expect(asMermaid(mapOf({ graph: { sends: [odd] } }))).toBe(`flowchart LR
  service_graph["graph"];
  service_end["end<br>no config"];
  service_graph ==>|"x<br>/#42;a#42;#59;#36;#36;#91;b#93;#38;lt#59;fa#58;fa-x<br>owned by graph"| service_end;`);
});

async function parse(document: object) {
  const json = JSON.stringify(document);
  // The parser would fetch any other reference.
  expect(json).not.toMatch(/"\$ref":"[^#]/);
  const parsed = await new Parser().parse(json);
  return { ...parsed, complaints: parsed.diagnostics.filter(({ severity }) => severity <= 1) };
}

test("the official parser takes the AsyncAPI document, with its payloads", async () => {
  const Tree = z.object({
    label: z.string(),
    get children() {
      return z.array(Tree);
    },
  });
  const Money = z.object({ cents: z.int() }).meta({ id: "money/v1 ~" });
  const schemas = {
    tree: Tree,
    forest: z.object({ oak: Tree, price: Money, tax: Money.describe("Tax"), $ref: z.string() }),
    money: Money,
    mixed: z.object({
      at: z.coerce.date(),
      count: z.string().transform(Number),
      pet: z.object({ kind: z.string() }).meta({ discriminator: { propertyName: "kind" } }),
      pair: z.tuple([z.int(), z.null()]),
    }),
    foreign: {
      "~standard": { version: 1, vendor: "other", validate: (value: unknown) => ({ value }) },
    } as const,
  };
  const publishes = Object.entries(schemas).map(([name, schema]) =>
    event(name, { schema: schema as z.ZodType }),
  );
  const { document, complaints } = await parse(
    asAsyncApi(mapOf({ ...SYSTEM, garden: { publishes } })),
  );
  expect(complaints).toEqual([]);

  const payload = (name: string) =>
    document!.channels().get(`event.${name}`)!.messages().all()[0]!.payload()?.json();
  const label = { label: { type: "string" } };
  expect(payload("tree")).toMatchObject({
    properties: { children: { items: { properties: label } } },
  });
  expect(payload("forest")).toMatchObject({
    properties: { oak: { properties: label }, price: { required: ["cents"] } },
  });
  expect(payload("money")).toMatchObject({ required: ["cents"] });
  expect(payload("mixed")).toMatchObject({ properties: { at: {}, count: { type: "string" } } });
  expect(payload("foreign")).toBeUndefined();
  const operations = document!
    .operations()
    .all()
    .map((each) => `${each.id()} ${each.channels().all()[0]!.address()}`);
  expect(operations.filter((each) => !each.startsWith("garden")).sort()).toEqual([
    "billing.receive.charge /charge",
    "billing.send.paid paid",
    "shop.receive.ship paid",
    "shop.send.charge /charge",
    "shop.send.print /print",
  ]);
});

test("in AsyncAPI, names that look alike stay apart", async () => {
  const { document, complaints } = await parse(asAsyncApi(mapOf(ODD)));
  expect(complaints).toEqual([]);
  expect(document!.channels()).toHaveLength(2 * ALIKE.length);
  expect(document!.operations()).toHaveLength(ALIKE.length ** 2);
  expect((await parse({ ...asAsyncApi(mapOf(SYSTEM)), channels: {} })).complaints).not.toEqual([]);
});
