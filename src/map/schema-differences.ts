import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../message/json.js";
import { type JsonSchema, resolveRef } from "./json-schema.js";
import { sortedBy } from "./sorted-by.js";

export interface SchemaDifference {
  /** Such as `data.items[].sku`. */
  readonly place: string;
  /** What each schema says there. */
  readonly first: string;
  readonly second: string;
  /** What the second schema may do to a payload that was written for the first: refuse it, or drop a value. */
  readonly harm: "refuses" | "drops" | undefined;
}

// Any other keyword is a note, as from Zod's meta(), or is compared field by field.
const RULES = new Set([
  ...["type", "enum", "const", "format", "pattern", "minLength", "maxLength", "multipleOf"],
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "contentEncoding"],
  ...["items", "prefixItems", "additionalItems", "contains", "minItems", "maxItems", "uniqueItems"],
  ...["additionalProperties", "patternProperties", "propertyNames", "dependencies"],
  ...["minProperties", "maxProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"],
  "$ref",
]);
const BOUNDS = [
  ["minimum", "exclusiveMinimum"],
  ["maximum", "exclusiveMaximum"],
];
const UNIONS = ["anyOf", "oneOf"];

/** Where two payload schemas ask for different things. Descriptions and order do not count. */
export function schemaDifferences(
  firstRoot: JsonSchema,
  secondRoot: JsonSchema,
): SchemaDifference[] {
  const compared = new Map<JsonSchema, Map<JsonSchema, SchemaDifference[]>>();

  function compare(one: unknown, other: unknown, place: string): SchemaDifference[] {
    const [a, b] = [follow(firstRoot, one), follow(secondRoot, other)];
    const known = compared.get(a) ?? new Map<JsonSchema, SchemaDifference[]>();
    if (!known.has(b)) {
      // A recursive schema meets the pair again, and finds nothing new there.
      compared.set(a, known.set(b, []));
      known.set(b, distinct(compareUnions(a, b, place) ?? compareForms(a, b, place)));
    }
    return known.get(b)!;
  }

  function compareUnions(
    a: JsonSchema,
    b: JsonSchema,
    place: string,
  ): SchemaDifference[] | undefined {
    if (!unionIn(a) && !unionIn(b)) return undefined;
    const [ones, others] = [alternativesOf(firstRoot, a), alternativesOf(secondRoot, b)];
    const tags = [
      ...ones.map((one) => tagsOf(firstRoot, one)),
      ...others.map((other) => tagsOf(secondRoot, other)),
    ];
    const tag = sharedTag(tags);
    const nameOf = (root: JsonSchema, form: JsonSchema): string => {
      const value = tag === undefined ? undefined : tagsOf(root, form).get(tag);
      return value === undefined ? formName(form) : `${tag}=${value}`;
    };
    const matched = new Set<JsonSchema>();
    const changed = ones.flatMap((one, index): SchemaDifference[] => {
      const name = nameOf(firstRoot, one);
      const namesakes = ones.filter((each) => nameOf(firstRoot, each) === name).length;
      const own = `${place}(${name}${namesakes > 1 ? ` ${index + 1}` : ""})`;
      // A payload's only object, as in a nullable one, needs no name.
      const isAlone = ones.filter((each) => each.type === one.type).length === 1;
      const pairs = others
        .map((other) => ({ other, found: compare(one, other, isAlone ? place : own) }))
        .filter(({ other, found }) => harmsIn(found) === 0 || nameOf(secondRoot, other) === name)
        .sort((x, y) => harmsIn(x.found) - harmsIn(y.found) || x.found.length - y.found.length);
      if (!pairs[0]) return [{ place: own, first: "allowed", second: "refused", harm: "refuses" }];
      for (const pair of pairs) {
        if (pair === pairs[0] || pair.found.length === 0) matched.add(pair.other);
      }
      return pairs[0].found;
    });
    const added = others
      .filter((other) => !matched.has(other))
      .map((other) => `${place}(${nameOf(secondRoot, other)})`)
      .map((own) => ({ place: own, first: "refused", second: "allowed", harm: undefined }));
    return [...changed, ...added];
  }

  function compareForms(a: JsonSchema, b: JsonSchema, place: string): SchemaDifference[] {
    const [one, other] = [plainRules(a), plainRules(b)];
    // Where no value has both types, the other differences only follow from that.
    if (areDisjoint(one.type, other.type))
      return compareRules({ type: one.type }, { type: other.type }, place);
    return [...compareRules(one, other, place), ...compareFields(a, b, place)];
  }

  function compareRules(a: JsonSchema, b: JsonSchema, place: string): SchemaDifference[] {
    return keysOf(a, b).flatMap((keyword) => {
      const [one, other] = [a[keyword], b[keyword]];
      if (!RULES.has(keyword)) return [];
      if (keyword !== "not" && isRecord(one) && isRecord(other)) {
        return compare(one, other, `${place}[]`);
      }
      if (
        (keyword === "items" || keyword === "allOf") &&
        Array.isArray(one) &&
        Array.isArray(other) &&
        one.length === other.length
      ) {
        return one.flatMap((each, at) =>
          compare(each, other[at], keyword === "items" ? `${place}[${at}]` : place),
        );
      }
      const isSet =
        (keyword === "enum" || keyword === "type") && one !== undefined && other !== undefined;
      if (isSet ? covers(one, other) && covers(other, one) : isDeepStrictEqual(one, other))
        return [];
      const say = (value: unknown): string =>
        value === undefined ? `no ${keyword}` : `${keyword} ${JSON.stringify(value)}`;
      const dropsOthers = keyword === "additionalProperties" && one !== false && stripsUnknown(b);
      const harm = dropsOthers ? "drops" : isLooser(keyword, a, b) ? undefined : "refuses";
      return [{ place, first: say(one), second: say(other), harm }];
    });
  }

  function compareFields(a: JsonSchema, b: JsonSchema, place: string): SchemaDifference[] {
    return keysOf(fieldsOf(a), fieldsOf(b)).flatMap((field) => {
      const [first, second] = [presenceOf(a, field), presenceOf(b, field)];
      const [one, other] = [schemaOfField(a, field), schemaOfField(b, field)];
      const own = /^\w+$/.test(field) ? `${place}.${field}` : `${place}[${JSON.stringify(field)}]`;
      const inner = one && other ? compare(one, other, own) : [];
      if (first === second) return inner;
      const harm =
        second === "absent" ? harmOfRemoval(a, b) : second === "required" ? "refuses" : undefined;
      return [{ place: own, first, second, harm }, ...inner];
    });
  }

  return compare(firstRoot, secondRoot, "data");
}

// Shared definitions would multiply them without bound.
function distinct(differences: readonly SchemaDifference[]): SchemaDifference[] {
  return [...new Map(differences.map((each) => [JSON.stringify(each), each])).values()];
}

function harmsIn(differences: readonly SchemaDifference[]): number {
  return differences.filter(({ harm }) => harm).length;
}

function harmOfRemoval(a: JsonSchema, b: JsonSchema): SchemaDifference["harm"] {
  if (b.additionalProperties === false) return "refuses";
  // A value that is passed on under its old name is lost to a handler that reads the new one.
  const mayBeRenamed = Object.keys(fieldsOf(b)).some((field) => presenceOf(a, field) === "absent");
  return stripsUnknown(b) || mayBeRenamed ? "drops" : undefined;
}

/** Zod's and Valibot's plain objects do, and their JSON Schema then says nothing of other fields. */
function stripsUnknown({ properties, additionalProperties }: JsonSchema): boolean {
  return isRecord(properties) && additionalProperties === undefined;
}

/** An object's fields that have one fixed value. */
function tagsOf(root: JsonSchema, { properties }: JsonSchema): Map<string, string> {
  const fields = Object.entries(isRecord(properties) ? properties : {});
  return new Map(
    fields.flatMap(([field, schema]) => {
      const values = plainRules(follow(root, schema)).enum;
      return Array.isArray(values) && values.length === 1
        ? [[field, JSON.stringify(values[0])] as const]
        : [];
    }),
  );
}

/** The field that tells most of a union's forms apart. */
function sharedTag(forms: readonly Map<string, string>[]): string | undefined {
  const variety = (field: string): number => new Set(forms.map((tags) => tags.get(field))).size;
  const fields = sortedBy(new Set(forms.flatMap((tags) => [...tags.keys()])), String);
  return fields.sort((x, y) => variety(y) - variety(x))[0];
}

function formName(form: JsonSchema): string {
  if (form.const !== undefined) return JSON.stringify(form.const);
  return typeof form.type === "string" ? form.type.replace("integer", "number") : "other";
}

function areDisjoint(one: unknown, other: unknown): boolean {
  if (one === undefined || other === undefined) return false;
  const [ones, others] = [one, other].map((types) =>
    [types].flat().map((type) => formName({ type })),
  );
  return !ones!.some((type) => others!.includes(type));
}

function follow(root: JsonSchema, start: unknown): JsonSchema {
  let node: JsonSchema = isRecord(start) ? start : start === false ? { not: {} } : {};
  for (const seen = new Set(); !seen.has(node);) {
    seen.add(node);
    const { $ref, allOf } = node;
    if (typeof $ref === "string" && $ref.startsWith("#")) node = resolveRef(root, $ref);
    // Draft 7's way to describe a reference.
    else if (
      Array.isArray(allOf) &&
      allOf.length === 1 &&
      isRecord(allOf[0]) &&
      hasOnly(node, "allOf")
    )
      node = allOf[0];
  }
  return node;
}

function unionIn(schema: JsonSchema): unknown[] | undefined {
  const union = UNIONS.find((keyword) => hasOnly(schema, keyword) && schema[keyword]);
  return union && Array.isArray(schema[union]) ? schema[union] : undefined;
}

/** Validators, and their versions, spell one choice as a union, as a list of types or as an enum. */
function alternativesOf(root: JsonSchema, schema: JsonSchema, seen = new Set()): JsonSchema[] {
  if (seen.has(schema)) return [];
  seen.add(schema);
  const union = unionIn(schema);
  if (union) return union.flatMap((each) => alternativesOf(root, follow(root, each), seen));
  if (Array.isArray(schema.enum)) return schema.enum.map((value: unknown) => ({ const: value }));
  if (!Array.isArray(schema.type) || !hasOnly(schema, "type")) return [schema];
  return schema.type.map((type: unknown) => ({ type }));
}

/** A constant is an enum of one, and an enum's values say its type. */
function plainRules({ const: only, ...rules }: JsonSchema): JsonSchema {
  const values = only === undefined ? rules.enum : [only];
  if (!Array.isArray(values)) return rules;
  const types = [...new Set(values.map(typeOf))];
  return { ...rules, enum: values, type: types.length === 1 ? types[0] : types };
}

function typeOf(value: unknown): string {
  if (Number.isInteger(value)) return "integer";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

function hasOnly(schema: JsonSchema, rule: string): boolean {
  return !schema.properties && Object.keys(schema).every((key) => key === rule || !RULES.has(key));
}

// A record with fixed keys requires fields that it does not describe.
function fieldsOf({ properties, required }: JsonSchema): JsonSchema {
  const names = Array.isArray(required) ? required : [];
  return {
    ...Object.fromEntries(names.map((name) => [String(name), undefined])),
    ...(isRecord(properties) && properties),
  };
}

function presenceOf(schema: JsonSchema, field: string): string {
  const { required, properties } = schema;
  if (Array.isArray(required) && required.includes(field)) return "required";
  return isRecord(properties) && Object.hasOwn(properties, field) ? "optional" : "absent";
}

/** Its own, or that of a record's values. An object that merely lets other fields pass has none. */
function schemaOfField({ properties, additionalProperties: rest }: JsonSchema, field: string) {
  if (isRecord(properties) && Object.hasOwn(properties, field)) return properties[field];
  return isRecord(rest) && Object.keys(rest).length > 0 ? rest : undefined;
}

function isLooser(keyword: string, a: JsonSchema, b: JsonSchema): boolean {
  const [one, other] = [a[keyword], b[keyword]];
  if (other === undefined || isDeepStrictEqual(other, {})) return keyword !== "not" || !other;
  if (keyword === "enum") return one !== undefined && covers(other, one);
  if (keyword === "type")
    return covers([other, covers(other, "number") ? "integer" : []].flat(), one);
  // Fields that the first schema names are compared one by one, and senders write no others.
  if (keyword === "additionalProperties") return one === undefined && other === false;
  const [inclusive = keyword, exclusive = keyword] =
    BOUNDS.find((pair) => pair.includes(keyword)) ?? [];
  const sign = inclusive.startsWith("max") ? 1 : inclusive.startsWith("min") ? -1 : NaN;
  const room = (name: string): number => sign * (Number(other) - Number(a[name]));
  return room(exclusive) >= 0 || room(inclusive) > 0;
}

function covers(wide: unknown, narrow: unknown): boolean {
  const allowed = new Set([wide].flat().map((value) => JSON.stringify(value)));
  return [narrow].flat().every((value) => allowed.has(JSON.stringify(value)));
}

// "type" comes first, since it explains the other differences.
function keysOf(a: JsonSchema, b: JsonSchema): string[] {
  return sortedBy(new Set([...Object.keys(a), ...Object.keys(b)]), (key) =>
    key === "type" ? "" : key,
  );
}
