import { readFileSync } from "node:fs";
import { builtin, command, event, subscription } from "twinbox";
import { expect, test } from "vitest";
import { z } from "zod";
import { changesSince } from "../../src/map/changes.js";
import type { JsonSchema } from "../../src/map/json-schema.js";
import { parseMap } from "../../src/map/parse-map.js";
import { payloadSchema } from "../../src/map/payload-schema.js";
import { schemaDifferences } from "../../src/map/schema-differences.js";
import { stranding } from "../../src/map/stranding.js";
import { findingsOf, mapOf, onAws, onGcp, type System } from "./systems.js";

const charge = command("charge", { to: "billing", path: "/charge" });
const paid = event("paid");
const ship = subscription("ship", { event: paid, path: "/ship" });
const systemOf = (command = charge, route = ship): System => ({
  shop: { sends: [command], subscribes: [route] },
  billing: { receives: [command], publishes: [route.event] },
});
const BEFORE = systemOf();
const keyed = (field: string) =>
  subscription("ship", {
    event: event("paid", { orderKey: (data: unknown) => (data as Record<string, string>)[field]! }),
    path: "/ship",
  }) as typeof ship;
const ids = (...maps: [ReturnType<typeof mapOf>, ReturnType<typeof mapOf>]) =>
  stranding(...maps, new Set()).map(({ level, id }) => `${level} ${id}`);

test("a new subscriber changes only its own infrastructure", () => {
  const after = { ...BEFORE, mail: { subscribes: [ship] } };
  const [was, is] = [mapOf(BEFORE, { broker: onGcp }), mapOf(after, { broker: onGcp })];
  expect(changesSince(was, is)).toEqual([
    { service: "billing", state: "unchanged", terraform: false, changes: [] },
    {
      service: "mail",
      state: "added",
      terraform: true,
      changes: [{ action: "added", kind: "subscription", name: "ship", fields: [] }],
    },
    { service: "shop", state: "unchanged", terraform: false, changes: [] },
  ]);
  expect(findingsOf(is, { since: was })).toEqual({});
});

test("a command's path is in the sender's Terraform on Google Cloud, and in nobody's on AWS", () => {
  const after = systemOf(command("charge", { to: "billing", path: "/v2" }));
  const changed = (broker: typeof onGcp) =>
    changesSince(mapOf(BEFORE, { broker }), mapOf(after, { broker })).map(
      ({ service, terraform, changes }) => [
        service,
        terraform,
        changes.flatMap(({ kind, fields }) =>
          fields.map(({ field, after }) => `${kind} ${field} ${after}`),
        ),
      ],
    );
  expect(changed(onGcp)).toEqual([
    ["billing", false, ["route path /v2"]],
    ["shop", true, ["queue path /v2", "queue terraform.path /v2"]],
  ]);
  expect(changed(onAws())).toEqual([
    ["billing", false, ["route path /v2"]],
    ["shop", false, ["queue path /v2"]],
  ]);
});

test.each<[string, System, string[]]>([
  ["nothing", BEFORE, []],
  [
    "a new rate",
    systemOf(command("charge", { to: "billing", path: "/charge", ratePerSecond: 1 })),
    [],
  ],
  [
    "a renamed command",
    systemOf(command("bill", { to: "billing", path: "/charge" }) as never),
    ["error route-removed:billing/charge", "error removed:shop/charge"],
  ],
  [
    "a renamed subscription",
    systemOf(charge, subscription("send", { event: paid, path: "/ship" }) as never),
    ["error removed:shop/ship"],
  ],
  [
    "a renamed event",
    systemOf(charge, subscription("ship", { event: event("settled"), path: "/ship" }) as never),
    ["error removed:billing/paid", "error replaced:shop/ship/paid-to-settled"],
  ],
  ["a renamed service", { billing: BEFORE.billing!, store: BEFORE.shop! }, ["error removed:shop"]],
  [
    "a moved route",
    systemOf(command("charge", { to: "billing", path: "/v2" })),
    [expect.stringMatching(/^warning moved:billing\/charge\/charge-to-v2-/)],
  ],
  [
    "another receiver",
    {
      ...BEFORE,
      shop: { sends: [command("charge", { to: "bank", path: "/charge" })], subscribes: [ship] },
    },
    ["warning retargeted:shop/charge/billing-to-bank"],
  ],
  [
    "a new order key",
    systemOf(charge, keyed("id")),
    ["warning reordered:billing/paid/none-to-data.id"],
  ],
  [
    "another broker",
    { ...BEFORE, shop: { ...BEFORE.shop, broker: onAws() } },
    ["error broker:shop/builtin-to-aws"],
  ],
  [
    "another hub",
    { ...BEFORE, billing: { ...BEFORE.billing, broker: builtin() } },
    ["error broker:billing/named-to-own-hub"],
  ],
])("--since judges %s", (_, after, expected) => {
  expect(ids(mapOf(BEFORE), mapOf(after))).toEqual(expected);
});

test("on AWS, a prefix or a first order key replaces the resources, and another key does not", () => {
  const on = (system: System, prefix?: string) => mapOf(system, { broker: onAws(prefix) });
  const replaced = [
    "error replaced:billing/paid/paid-to-v2-paid",
    "error replaced:shop/charge/shop--charge-to-v2-shop--charge",
    "error replaced:shop/ship/shop--ship-to-v2-shop--ship",
  ];
  expect(ids(on(BEFORE), on(BEFORE, "v2-"))).toEqual(replaced);
  const [byId, byUser] = [on(systemOf(charge, keyed("id"))), on(systemOf(charge, keyed("user")))];
  expect(ids(byId, on(BEFORE))).toEqual([
    "error replaced:billing/paid/paid.fifo-to-paid",
    "error replaced:shop/ship/shop--ship.fifo-to-shop--ship",
  ]);
  expect(ids(byId, byUser)).toEqual(["warning reordered:billing/paid/data.id-to-data.user"]);
});

test("commands follow their outbox to a cloud, but not back", () => {
  const [local, cloud] = [{}, { broker: onAws() }].map((shared) =>
    mapOf({ shop: { sends: [charge] } }, shared),
  );
  expect([ids(local!, cloud!), ids(cloud!, local!)]).toEqual([
    [],
    ["error broker:shop/aws-to-builtin"],
  ]);
});

test("a route may go once nobody sends to it", () => {
  expect(ids(mapOf({ billing: { receives: [charge] } }), mapOf({ billing: {} }))).toEqual([]);
});

const Tree = z.object({
  label: z.string(),
  get children() {
    return z.array(Tree);
  },
});
const text = z.string();
test.each<[string, z.ZodType, z.ZodType, boolean]>([
  ["a required field", z.object({}), z.object({ a: text }), true],
  ["an optional field", z.object({}), z.object({ a: text.optional() }), false],
  ["a field with a default", z.object({}), z.object({ a: text.default("") }), false],
  ["a dropped field", z.object({ a: text }), z.object({}), true],
  ["a field dropped from a strict object", z.strictObject({ a: text }), z.strictObject({}), true],
  ["another type", z.array(text), z.array(z.number()), true],
  ["more choices", z.enum(["a"]), z.enum(["a", "b"]), false],
  ["fewer choices", z.enum(["a", "b"]), z.enum(["a"]), true],
  ["null allowed", text, text.nullable(), false],
  ["null refused", text.nullable(), text, true],
  [
    "a change within a union",
    z.object({ a: text }).nullable(),
    z.object({ a: z.int() }).nullable(),
    true,
  ],
  ["a higher limit", text.max(5), text.max(9), false],
  ["a lower limit", text.max(9), text.max(5), true],
  ["zero allowed", z.int().positive(), z.int().nonnegative(), false],
  ["zero refused", z.int().nonnegative(), z.int().positive(), true],
  ["a lower bound left out", z.number().lt(5), z.number().max(4), true],
  [
    "more literals",
    z.enum(["a", "b"]),
    z.union(["a", "b", "c"].map((one) => z.literal(one))),
    false,
  ],
  ["other literals", z.enum(["a", "b"]), z.union([z.literal("a"), z.literal("c")]), true],
  ["a wider nullable", z.int().nullable(), z.number().nullable(), false],
  ["a record's new key", z.record(z.enum(["a"]), text), z.record(z.enum(["a", "b"]), text), true],
  [
    "a record's key of another type",
    z.record(text, text),
    z.object({ a: z.int().optional() }),
    true,
  ],
  [
    "a loose object's optional field",
    z.looseObject({}),
    z.looseObject({ a: text.optional() }),
    false,
  ],
  ["a recursive schema's new field", Tree, Tree.extend({ more: text.optional() }), false],
])("a schema that gains %s strands messages or not", (_, before, after, strands) => {
  const [was, is] = [before, after].map((schema) =>
    mapOf({ billing: { receives: [command("charge", { to: "billing", path: "/", schema })] } }),
  );
  const subjects = new Set(ids(was!, is!).map((id) => id.split("/data")[0]));
  expect([...subjects]).toEqual(strands ? ["error schema:billing/charge"] : []);
  expect(changesSince(was!, is!)[0]!.state).toBe("changed");
});

const [one, two] = [z.object({ k: z.literal(1) }), z.object({ k: z.literal(2) })];
test.each<[string, z.ZodType, z.ZodType]>([
  ["notes", text, text.meta({ owner: "billing", example: "a" })],
  ["a nested union", z.union([one, two]).nullable(), z.union([one, two, z.null()])],
  ["literals", z.enum(["a", "b"]), z.union([z.literal("b"), z.literal("a")])],
  ["a list of types", text.nullable(), z.union([text.describe("Text"), z.null()])],
])("a schema that is spelt anew with %s has not changed", (_, before, after) => {
  expect(
    schemaDifferences(...([before, after].map(payloadSchema) as [JsonSchema, JsonSchema])),
  ).toEqual([]);
});

// Never regenerate this file: it stands for the maps that users have committed.
const FORMAT_1 = readFileSync(new URL("format-1.json", import.meta.url), "utf8");

test("a map in format 1 still opens, and shows no change", () => {
  const typed = command("charge", {
    to: "billing",
    path: "/charge",
    schema: Tree,
  }) as typeof charge;
  const now = mapOf(systemOf(typed, keyed("id")), { broker: onGcp });
  expect(changesSince(parseMap(FORMAT_1, "map.json"), now).map(({ state }) => state)).toEqual([
    "unchanged",
    "unchanged",
  ]);
});

test.each([
  ["", "map.json is empty"],
  ["> npm run map\n{}", "map.json is not JSON"],
  ['{"asyncapi":"3.0.0"}', "map.json is not a twinbox map"],
  ['{"twinboxMap":2}', "a later twinbox, in format 2"],
  [FORMAT_1.replace('"path"', '"route"'), "damaged at services[0].receives[0].path"],
])("a file that is no map is refused (%#)", (json, message) => {
  expect(() => parseMap(json, "map.json")).toThrow(message);
});
