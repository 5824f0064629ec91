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

const NOT_RULES = new Set([
  ...["title", "description", "examples", "deprecated", "readOnly", "writeOnly", "$comment", "id"],
  ...["definitions", "properties", "required"],
]);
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
        ...compareRules(a, b, place),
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
    const [ones, others] = [alternativesOf(a), alternativesOf(b)];
    if (ones.length === 1 && others.length === 1) return undefined;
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
      if (NOT_RULES.has(keyword)) return [];
      if (keyword !== "const" && keyword !== "not" && isRecord(one) && isRecord(other)) {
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
    const [ones, others] = [a, b].map(({ properties }) =>
      isRecord(properties) ? properties : {},
    ) as [JsonSchema, JsonSchema];
    return keysOf(ones, others).flatMap((field) => {
      const [first, second] = [presenceOf(a, ones, field), presenceOf(b, others, field)];
      const inner =
        first === "absent" || second === "absent"
          ? []
          : compare(ones[field], others[field], `${place}.${field}`);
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

function alternativesOf(schema: JsonSchema): unknown[] {
  const union = UNIONS.find(
    (keyword) => Array.isArray(schema[keyword]) && hasOnly(schema, keyword),
  );
  return union ? (schema[union] as unknown[]) : [schema];
}

function hasOnly(schema: JsonSchema, rule: string): boolean {
  return (
    !schema.properties && Object.keys(schema).every((key) => key === rule || NOT_RULES.has(key))
  );
}

function presenceOf({ required }: JsonSchema, properties: JsonSchema, field: string): string {
  if (!Object.hasOwn(properties, field)) return "absent";
  return Array.isArray(required) && required.includes(field) ? "required" : "optional";
}

function isLooser(keyword: string, a: JsonSchema, b: JsonSchema): boolean {
  const [one, other] = [a[keyword], b[keyword]];
  if (other === undefined || isDeepStrictEqual(other, {})) return keyword !== "not" || !other;
  if (keyword === "enum") return covers(other, one ?? [a.const]);
  if (keyword === "type")
    return covers(other, one) || (one === "integer" && covers(other, "number"));
  // Fields that the first schema names are compared one by one, and senders write no others.
  if (keyword === "additionalProperties") return one === undefined && other === false;
  if (typeof one !== "number" || typeof other !== "number") return false;
  return /^max|Maximum$/.test(keyword) ? other > one : /^min|Minimum$/.test(keyword) && other < one;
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
