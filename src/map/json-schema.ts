import { isRecord } from "../message/json.js";

export type JsonSchema = Readonly<Record<string, unknown>>;

const HOLDS_SCHEMAS = new Set([
  ...["items", "prefixItems", "additionalItems", "contains", "additionalProperties"],
  ...["propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"],
]);
const HOLDS_NAMED_SCHEMAS = new Set(["properties", "patternProperties", "dependencies"]);

/** Changes a schema and those within it, but no field or value that only looks like a keyword. */
export function mapSchema(
  schema: JsonSchema,
  change: (schema: JsonSchema) => JsonSchema,
): JsonSchema {
  const inner = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(inner) : isRecord(value) ? mapSchema(value, change) : value;
  return mapValues(change(schema), (value, keyword) => {
    if (HOLDS_NAMED_SCHEMAS.has(keyword) && isRecord(value)) return mapValues(value, inner);
    return HOLDS_SCHEMAS.has(keyword) ? inner(value) : value;
  });
}

/** What a reference within `root` points at. One that leads nowhere allows anything. */
export function resolveRef(root: JsonSchema, ref: string): JsonSchema {
  const steps = ref.split("/").slice(1);
  const found = steps.reduce<unknown>(
    (node, step) =>
      (node as JsonSchema | undefined)?.[step.replaceAll("~1", "/").replaceAll("~0", "~")],
    root,
  );
  return isRecord(found) ? found : {};
}

function mapValues(
  record: JsonSchema,
  change: (value: unknown, key: string) => unknown,
): JsonSchema {
  return Object.fromEntries(
    Object.entries(record).map(([key, value]) => [key, change(value, key)]),
  );
}
