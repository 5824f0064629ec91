import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";

export type JsonSchema = Readonly<Record<string, unknown>>;

// Without these, one date or custom check would cost the whole payload its schema.
const LENIENT: Readonly<Record<string, Record<string, unknown>>> = {
  zod: { unrepresentable: "any" },
  valibot: { errorMode: "ignore" },
  arktype: { fallback: ({ base }: { base: unknown }) => base },
};

/** What a sender may write, as JSON Schema draft 7, which is AsyncAPI's dialect. */
export function payloadSchema(schema: StandardSchemaV1): JsonSchema | "opaque" {
  const standard = schema["~standard"] as Partial<StandardJSONSchemaV1.Props>;
  try {
    const libraryOptions = LENIENT[standard.vendor!];
    const given = standard.jsonSchema?.input({ target: "draft-07", libraryOptions });
    return given ? (JSON.parse(JSON.stringify(given)) as JsonSchema) : "opaque";
  } catch {
    // The standard's way to say that a schema has no such form.
    return "opaque";
  }
}
