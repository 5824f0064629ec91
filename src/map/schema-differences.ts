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
  /** Whether the second schema may refuse a payload that was written for the first. */
  readonly isStricter: boolean;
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
// Shared definitions would multiply them without bound.
const MOST_LISTED = 10;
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
      const all = compareUnions(a, b, place) ?? [
        ...compareRules(plainRules(a), plainRules(b), place),
        ...compareFields(a, b, place),
      ];
      known.set(b, [
        ...new Set([
          ...all.slice(0, MOST_LISTED),
          ...all.filter((each) => each.isStricter).slice(0, 1),
        ]),
      ]);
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
    const table = ones.map((one) => others.map((other) => compare(one, other, place)));
    const isSame =
      table.every((row) => row.some((cell) => cell.length === 0)) &&
      others.every((_, column) => table.some((row) => row[column]!.length === 0));
    if (isSame) return [];
    const isStricter = table.some((row) =>
      row.every((cell) => cell.some((each) => each.isStricter)),
    );
    if (ones.length === others.length) {
      const inPlace = table.flatMap((row, index) => row[index]!);
      return inPlace.map((each) => ({ ...each, isStricter: isStricter && each.isStricter }));
    }
    const [first, second] = [ones, others].map(({ length }) =>
      length === 1 ? "one form" : `${length} forms`,
    );
    return [{ place, first: first!, second: second!, isStricter }];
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
      return [{ place, first: say(one), second: say(other), isStricter: !isLooser(keyword, a, b) }];
    });
  }

  function compareFields(a: JsonSchema, b: JsonSchema, place: string): SchemaDifference[] {
    return keysOf(fieldsOf(a), fieldsOf(b)).flatMap((field) => {
      const [first, second] = [presenceOf(a, field), presenceOf(b, field)];
      const [one, other] = [schemaOfField(a, field), schemaOfField(b, field)];
      const inner = one && other ? compare(one, other, `${place}.${field}`) : [];
      if (first === second) return inner;
      const isStricter =
        second === "required" || (second === "absent" && b.additionalProperties === false);
      return [{ place: `${place}.${field}`, first, second, isStricter }, ...inner];
    });
  }

  return compare(firstRoot, secondRoot, "data");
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
