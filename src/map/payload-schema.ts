import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { type JsonSchema, mapSchema, resolveRef } from "./json-schema.js";

// Without these, one date or custom check would cost the whole payload its schema.
const LENIENT = new Map<string, Record<string, unknown>>([
  ["zod", { unrepresentable: "any" }],
  ["valibot", { errorMode: "ignore" }],
  ["arktype", { fallback: ({ base }: { base: unknown }) => base }],
]);

// A default may be the time, a random id or a variable's value, and no sender needs to know it.
// OpenAPI's "discriminator" is an object, which AsyncAPI refuses.
const LEFT_OUT = new Set(["default", "discriminator", "$schema", "$id", "$defs", "definitions"]);

/** What a sender may write, as JSON Schema draft 7, which is AsyncAPI's dialect. */
export function payloadSchema(schema: StandardSchemaV1): JsonSchema | "opaque" {
  const { vendor, jsonSchema } = schema["~standard"] as StandardSchemaV1.Props &
    Partial<StandardJSONSchemaV1.Props>;
  try {
    const given = jsonSchema?.input({ target: "draft-07", libraryOptions: LENIENT.get(vendor) });
    return given ? normalise(JSON.parse(JSON.stringify(given)) as JsonSchema) : "opaque";
  } catch {
    // The standard's way to say that a schema has no such form.
    return "opaque";
  }
}

/** Afterwards, each local reference is `#` or `#/definitions/NAME`, with a plain name. */
function normalise(root: JsonSchema): JsonSchema {
  const names = new Map<string, string>();
  const clean = (schema: JsonSchema): JsonSchema =>
    mapSchema(schema, (node) => {
      const kept = Object.fromEntries(Object.entries(node).filter(([key]) => !LEFT_OUT.has(key)));
      const { $ref } = node;
      if (typeof $ref !== "string" || !$ref.startsWith("#/")) return kept;
      if (!names.has($ref)) {
        // Validators number their definitions in the order in which modules happened to load.
        const own = /^#\/(?:\$defs|definitions)\/([A-Za-z_-]+)$/.exec($ref)?.[1];
        names.set($ref, own ?? `part${names.size + 1}`);
      }
      return { ...kept, $ref: `#/definitions/${names.get($ref)}` };
    });

  const cleaned = clean(root);
  const definitions: [string, JsonSchema][] = [];
  for (const [ref, name] of names) definitions.push([name, clean(resolveRef(root, ref))]);
  return names.size > 0 ? { ...cleaned, definitions: Object.fromEntries(definitions) } : cleaned;
}
