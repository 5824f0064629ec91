import { execFileSync } from "node:child_process";
import { command, event, subscription } from "twinbox";
import { expect, test } from "vitest";
import { z } from "zod";
import { review } from "../../src/map/review.js";
import { mapOf, onAws, onGcp, type System } from "./systems.js";

const text = z.string();
const maybe = text.optional();
const payWith = (options: object = {}) => command("pay", { to: "shop", path: "/pay", ...options });
const shopWith = (schema: z.ZodType) =>
  mapOf({ shop: { sends: [payWith({ schema })], receives: [payWith({ schema })] } });
const since = (before: z.ZodType, after: z.ZodType, accept: string[] = []) =>
  review(shopWith(after), { since: shopWith(before), accept });
const idsOf = ({ findings }: ReturnType<typeof review>) => findings.map(({ id }) => id);
const changes = (before: z.ZodType, after: z.ZodType) =>
  idsOf(since(before, after)).map((id) =>
    id.replace("schema:shop/pay/", "").replace(/-[0-9a-f]{8}$/, ""),
  );

const card = z.object({ kind: z.literal("card"), coupon: maybe });
const cash = z.object({ kind: z.literal("cash"), coupon: maybe });
const gift = z.object({ kind: z.literal("gift") });
const byKind = (...forms: [z.ZodObject, ...z.ZodObject[]]) => z.discriminatedUnion("kind", forms);
const [withCoupon, bare] = [z.object({ coupon: maybe }), z.object({})];

test("renaming an optional field fails, and says that its value would be lost", () => {
  expect(since(withCoupon, z.object({ couponCode: maybe }))).toMatchObject({
    ok: false,
    findings: [
      {
        level: "error",
        id: "schema:shop/pay/data.coupon/optional-to-absent",
        problem: expect.stringContaining("may drop a value from pending messages"),
      },
    ],
  });
});

test.each<[string, z.ZodType, z.ZodType, string[]]>([
  ["a removed optional field", withCoupon, bare, ["data.coupon/optional-to-absent"]],
  ["a field that a loose object still passes on", withCoupon, z.looseObject({}), []],
  ["a schema that now takes anything", withCoupon, z.unknown(), []],
  [
    "a field renamed in a loose object",
    z.looseObject({ coupon: maybe }),
    z.looseObject({ couponCode: maybe }),
    ["data.coupon/optional-to-absent"],
  ],
  [
    "a loose object that now strips",
    z.looseObject({}),
    bare,
    ["data/additionalProperties-to-no-additionalProperties"],
  ],
  ["a strict object that now strips", z.strictObject({}), bare, []],
  [
    "a field within a list",
    z.object({ items: z.array(withCoupon) }),
    z.object({ items: z.array(bare) }),
    ["data.items.coupon/optional-to-absent"],
  ],
  ["a nullable object", withCoupon.nullable(), bare.nullable(), ["data.coupon/optional-to-absent"]],
  [
    "a field in two forms of a union that also grows",
    byKind(card, cash),
    byKind(gift, cash.omit({ coupon: true }), card.omit({ coupon: true })),
    ["data-kind=card.coupon/optional-to-absent", "data-kind=cash.coupon/optional-to-absent"],
  ],
  [
    "two forms that go",
    byKind(card, cash, gift),
    cash,
    ["data-kind=card/allowed-to-refused", "data-kind=gift/allowed-to-refused"],
  ],
  ["a form that comes", byKind(card, cash), byKind(gift, cash, card), []],
  ["another type", text, z.int(), ["data/type-string-to-type-integer"]],
  [
    "several changes",
    z.object({ a: text.max(9), b: maybe }),
    z.object({ a: text.max(5).min(1), b: text, c: maybe }),
    [
      "data.a/maxLength-9-to-maxLength-5",
      "data.a/no-minLength-to-minLength-1",
      "data.b/optional-to-required",
    ],
  ],
])("each breaking difference is one finding: %s", (_, before, after, expected) => {
  expect(changes(before, after)).toEqual(expected);
});

test("no difference is left out, however many there are", () => {
  const fields = Array.from({ length: 30 }, (_, index) => [`field${index}`, maybe]);
  const wide = z.object({ inner: z.object(Object.fromEntries(fields)) });
  expect(new Set(changes(wide, z.object({ inner: bare }))).size).toBe(30);
});

test("definitions that share each other do not multiply a difference", () => {
  const nested = (leaf: z.ZodType, name: string) => {
    let schema = leaf;
    for (let depth = 0; depth < 30; depth++) {
      const shared = schema.meta({ id: `${name}${depth}` });
      schema = z.object({ left: shared, right: shared }).nullable();
    }
    return schema;
  };
  expect(changes(nested(withCoupon, "old"), nested(bare, "new"))).toHaveLength(1);
});

test("an accepted change lets no other pass, to that field or another", () => {
  const before = z.object({ note: text.max(9), coupon: maybe });
  const accept = idsOf(since(before, before.extend({ note: text.max(5) })));
  expect(since(before, before.extend({ note: text.max(5) }), accept).ok).toBe(true);
  expect(since(before, before.extend({ note: text.max(3) }), accept).ok).toBe(false);
  expect(since(before, z.object({ note: text.max(5) }), accept).ok).toBe(false);
});

test("an id for a whole route accepts nothing, and is told what to name", () => {
  const { ok, findings } = since(withCoupon, bare, ["schema:shop/pay"]);
  expect(ok).toBe(false);
  expect(findings.map(({ level }) => level)).toEqual(["warning", "error"]);
  expect(findings[0]!.problem).toContain("--accept schema:shop/pay accepts nothing");
  expect(findings[0]!.fix.join()).toContain(findings[1]!.id);
});

test("ids differ for fields that read alike, and pass through a shell as they are", () => {
  const names = ["a.b", "a b", "a-b", "a/b", "$(a)", "a*", "'", "é", "x".repeat(500)];
  const odd = Object.fromEntries(names.map((name) => [name, maybe]));
  const before = z.object({ ...odd, a: z.object({ b: maybe }), list: z.array(text) });
  const ids = idsOf(since(before, z.object({ a: bare, list: z.array(text.regex(/^(a|b)+$/)) })));
  expect(new Set(ids).size).toBe(names.length + 2);
  const script = `shopt -s failglob; printf '%s\\n' ${ids.join(" ")}`;
  expect(execFileSync("bash", ["-c", script], { encoding: "utf8" }).trim().split("\n")).toEqual(
    ids,
  );
});

const paid = event("paid");
const shipOn = (name: string) => subscription("ship", { event: event(name), path: "/ship" });
const sentAs = (options: object): System => ({
  shop: { receives: [payWith({ schema: withCoupon })] },
  web: { sends: [payWith({ schema: withCoupon, ...options })] },
});
const publishers = (...names: string[]): System =>
  Object.fromEntries(names.map((name) => [name, { publishes: [paid] }]));
const onOnePath = (...names: string[]): System =>
  Object.fromEntries(
    names.map((name) => [name, { sends: [command(name, { to: "shop", path: "/pay" })] }]),
  );
const sends = (options: object): System => ({ web: { sends: [payWith(options)] } });
const keyedBy = (field: string) => sends({ orderKey: (data: never) => data[field] });

test.each<[string, System, System, System?]>([
  ["disagreement", sentAs({ timeout: "2m" }), sentAs({ timeout: "1s" })],
  ["disagreement", sentAs({ schema: bare }), sentAs({ schema: z.object({ more: text }) })],
  ["publishers", publishers("a", "b"), publishers("a", "b", "c")],
  ["path", onOnePath("pay", "refund"), onOnePath("pay", "cancel")],
  [
    "name",
    { ...sends({}), a: { publishes: [event("pay")] } },
    { ...sends({}), a: { publishes: [event("pay")] }, b: { sends: [payWith({ to: "bank" })] } },
  ],
  [
    "broker",
    { a: { publishes: [paid], broker: onGcp } },
    { a: { publishes: [paid], broker: onAws() } },
    publishers("a"),
  ],
  [
    "replaced",
    { a: { subscribes: [shipOn("settled")] } },
    { a: { subscribes: [shipOn("refunded")] } },
    { a: { subscribes: [shipOn("paid")] } },
  ],
  [
    "moved",
    { shop: { receives: [payWith({ path: "/v2" })] } },
    { shop: { receives: [payWith({ path: "/v3" })] } },
    { shop: { receives: [payWith()] } },
  ],
  ["retargeted", sends({ to: "bank" }), sends({ to: "till" }), sends({})],
  ["reordered", keyedBy("user"), keyedBy("order"), sends({})],
])("an accepted %s finding does not hide the next one (%#)", (kind, meant, later, deployed) => {
  const levels = (system: System, accept: string[]) =>
    review(mapOf(system), { since: deployed && mapOf(deployed), accept }).findings.filter(
      ({ id }) => id.startsWith(`${kind}:`),
    );
  const accept = levels(meant, []).map(({ id }) => id);
  expect(levels(meant, accept).map(({ level }) => level)).toEqual(["accepted"]);
  expect(levels(later, accept).some(({ level }) => level !== "accepted")).toBe(true);
});

test("a difference that two subscriptions of one service share is one finding", () => {
  const copy = event("paid", { schema: bare });
  const subscribes = ["ship", "mail"].map((name) =>
    subscription(name, { event: copy, path: `/${name}` }),
  );
  const map = mapOf({
    a: { publishes: [event("paid", { schema: withCoupon })] },
    b: { subscribes },
  });
  expect(idsOf(review(map))).toEqual(["disagreement:paid/schema/data.coupon/a=optional/b=absent"]);
});
