import { command, type CommandOptions, event, subscription } from "twinbox";
import { expect, test } from "vitest";
import { z } from "zod";
import { review } from "../../src/map/review.js";
import { findingsOf, mapOf, onAws, onGcp, type System } from "./systems.js";

const chargeWith = (options: Partial<CommandOptions<unknown, unknown>> = {}) =>
  command("charge", { to: "billing", path: "/charge", ...options });
const charge = chargeWith();
const paid = event("paid");
const ship = subscription("ship", { event: paid, path: "/ship" });
const own = (to: string) => {
  const cleanUp = command("clean-up", { to, path: "/clean-up" });
  return { sends: [cleanUp], receives: [cleanUp] };
};
const toMail = chargeWith({ to: "mail" });

test.each<[string, System, string[]]>([
  [
    "a sound system",
    {
      shop: { sends: [charge], subscribes: [ship] },
      billing: { receives: [charge], publishes: [paid] },
    },
    [],
  ],
  ["one name for two services' own commands", { shop: own("shop"), billing: own("billing") }, []],
  [
    "a command that its receiver does not list",
    { shop: { sends: [charge] }, billing: {} },
    ["error unreceived:billing/charge"],
  ],
  [
    "a command to an unknown service",
    { shop: { sends: [charge] } },
    ["error unreceived:billing/charge"],
  ],
  [
    "a command that another service receives",
    { shop: { sends: [charge] }, mail: { receives: [toMail] } },
    ["warning unsent:mail/charge", "error unreceived:billing/charge"],
  ],
  ["an event that nobody publishes", { shop: { subscribes: [ship] } }, ["error unpublished:paid"]],
  ["an event that nobody takes", { shop: { publishes: [paid] } }, ["warning unsubscribed:paid"]],
  [
    "two publishers",
    { a: { publishes: [paid] }, b: { publishes: [paid], subscribes: [ship] } },
    ["error publishers:paid/a,b"],
  ],
  [
    "a command on a subscription's path",
    {
      shop: { sends: [chargeWith({ path: "/ship" })], publishes: [paid] },
      billing: { subscribes: [ship] },
    },
    ["error unreceived:billing/charge", "error path:billing/ship/ship,charge"],
  ],
  [
    "one name for two commands",
    {
      a: { sends: [charge] },
      b: { sends: [toMail] },
      billing: { receives: [charge] },
      mail: { receives: [toMail] },
    },
    ["error name:charge/billing,mail"],
  ],
  [
    "one name for a command and an event",
    { shop: own("shop"), b: { publishes: [event("clean-up")] } },
    ["warning unsubscribed:clean-up", "error name:clean-up/shop,event"],
  ],
  [
    "an event across brokers",
    { a: { publishes: [paid], broker: onGcp }, b: { subscribes: [ship] } },
    ["error brokers:b/ship"],
  ],
  [
    "an event across prefixes",
    { a: { publishes: [paid], broker: onAws("x-") }, b: { subscribes: [ship], broker: onAws() } },
    ["error brokers:b/ship"],
  ],
  [
    "an event within a prefix",
    {
      a: { publishes: [paid], broker: onAws("x-") },
      b: { subscribes: [ship], broker: onAws("x-") },
    },
    [],
  ],
  [
    "Cloud Tasks to a receiver elsewhere",
    { shop: { sends: [charge], broker: onGcp }, billing: { receives: [charge] } },
    ["warning brokers:billing/charge"],
  ],
])("check judges %s", (_, system, expected) => {
  const map = mapOf(system);
  expect(Object.keys(findingsOf(map))).toEqual(expected);
  expect(review(map).ok).toBe(!expected.some((id) => id.startsWith("error")));
});

const between = (sent: Parameters<typeof chargeWith>[0], received: typeof sent) =>
  findingsOf(
    mapOf({ shop: { sends: [chargeWith(sent)] }, billing: { receives: [chargeWith(received)] } }),
  );

test("a disagreement names the field, and who says what", () => {
  const sent = {
    path: "/v2",
    timeout: "90s",
    orderKey: (data: unknown) => (data as { id: string }).id,
    schema: z.object({ id: z.string() }),
  };
  expect(between(sent, { schema: z.object({ id: z.number() }) })).toEqual({
    "error disagreement:billing/charge/path/billing=charge/shop=v2-13f1113f": `The path of command "charge" is /charge in "billing", but /v2 in "shop".`,
    "error disagreement:billing/charge/orderKey/billing=none/shop=data.id": `The orderKey of command "charge" is none in "billing", but data.id in "shop".`,
    "error disagreement:billing/charge/timeout/billing=1m/shop=90s": `The timeout of command "charge" is 1m in "billing", but 90s in "shop".`,
    "error disagreement:billing/charge/schema/data.id/billing=type-number/shop=type-string": `The schema of command "charge" differs: data.id is type "number" in "billing", but type "string" in "shop".`,
  });
  expect(Object.keys(between({ schema: z.string() }, {}))).toEqual([
    "error disagreement:billing/charge/schema/billing=none",
  ]);
  const typed = event("paid", { schema: z.object({ id: z.string() }) });
  const copy = subscription("ship", { event: event("paid", { schema: z.object({}) }), path: "/" });
  expect(findingsOf(mapOf({ a: { publishes: [typed] }, b: { subscribes: [copy] } }))).toEqual({
    "error disagreement:paid/schema/data.id/a=required/b=absent": `The schema of event "paid" differs: data.id is required in "a", but absent in "b".`,
  });
});

test("copies that differ only in how they are written agree", () => {
  const one = z.object({ a: z.enum(["x", "y"]), b: z.union([z.string(), z.int()]).describe("B") });
  const other = z.object({
    b: z.union([z.int(), z.string()]),
    a: z.enum(["y", "x"]).meta({ id: "A" }),
  });
  expect(between({ schema: one, timeout: "1m" }, { schema: other })).toEqual({});
});

test("a schema that cannot be compared is not passed in silence", () => {
  const schema = {
    "~standard": { version: 1, vendor: "other", validate: (value: unknown) => ({ value }) },
  } as const;
  expect(Object.keys(between({ schema }, { schema }))).toEqual([
    "warning uncompared:billing/charge",
  ]);
});

test("--external excuses only the end that it names", () => {
  const print = command("print", { to: "warehouse", path: "/print" });
  const shop = { sends: [charge, print], subscribes: [ship] };
  const ids = (system: System, ...external: string[]) =>
    Object.keys(findingsOf(mapOf(system), { external }));
  expect(ids({ shop }, "warehouse", "paid")).toEqual(["error unreceived:billing/charge"]);
  expect(ids({ shop, billing: {} }, "warehouse", "paid", "billing")).toEqual([
    "warning unused:billing",
    "error unreceived:billing/charge",
  ]);
  expect(ids({ shop: { sends: [charge] }, mail: { receives: [toMail] } }, "billing")).toContain(
    "error unreceived:billing/charge",
  );
  expect(ids({ billing: { receives: [charge] } }, "charge")).toEqual([]);
});

test("--accept lets one finding pass, and reports an id that matches none", () => {
  const map = mapOf({ shop: { sends: [charge], subscribes: [ship] } });
  expect(Object.keys(findingsOf(map, { accept: ["unpublished:paid", "typo"] }))).toEqual([
    "accepted unpublished:paid",
    "warning unused:typo",
    "error unreceived:billing/charge",
  ]);
});
