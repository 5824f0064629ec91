import { isRecord } from "../message/json.js";
import { type JsonSchema, mapSchema } from "./json-schema.js";
import type { MappedEvent, MappedService, SystemMap } from "./system-map.js";
import { copiesOfCommand, copiesOfEvent, namesOf, trafficOf } from "./traffic.js";

type Section = Record<string, object>;

/** One document for the whole system: a channel for each command and event, and operations tagged by service. */
export function asAsyncApi(map: SystemMap): object {
  const { commands, events } = trafficOf(map);
  const [channels, operations, schemas]: [Section, Section, Section] = [{}, {}, {}];

  function addChannel(key: string, { name, schema, orderKey }: MappedEvent, more: object): void {
    const hasSchema = schema !== null && schema !== "opaque";
    if (hasSchema) Object.assign(schemas, asComponents(key, schema));
    const payload = hasSchema ? { $ref: `#/components/schemas/${key}` } : undefined;
    channels[key] = {
      title: name,
      ...more,
      messages: { [key]: { name, payload, "x-twinbox-order-key": orderKey ?? undefined } },
    };
  }

  function addOperation(
    service: MappedService,
    action: string,
    name: string,
    channel: string,
    more: object = {},
  ): void {
    operations[keyOf(service.name, action, name)] = {
      action,
      channel: { $ref: `#/channels/${channel}` },
      tags: [{ name: service.name }],
      ...more,
    };
  }

  for (const command of commands) {
    const { name, to, senders, receiver } = command;
    const { declaration } = copiesOfCommand(command)[0]!;
    const key = keyOf("command", to, name);
    addChannel(key, declaration, {
      address: declaration.path,
      description: `A command, posted to ${to}.`,
      "x-twinbox-owners": namesOf(senders),
    });
    for (const { service } of senders) addOperation(service, "send", name, key);
    if (receiver) addOperation(receiver.service, "receive", name, key);
  }
  for (const event of events) {
    const { name, publishers, subscribers } = event;
    const key = keyOf("event", name);
    addChannel(key, copiesOfEvent(event)[0]!.declaration, {
      address: name,
      description: "An event. Each subscription owns its route.",
      "x-twinbox-owners": namesOf(publishers),
    });
    for (const { service } of publishers) addOperation(service, "send", name, key);
    for (const { service, declaration } of subscribers) {
      addOperation(service, "receive", declaration.name, key, {
        "x-twinbox-path": declaration.path,
      });
    }
  }

  return {
    asyncapi: "3.0.0",
    info: { title: `Messages of ${map.services.map(({ name }) => name).join(", ")}`, version: "1" },
    defaultContentType: "application/json",
    channels,
    operations,
    components: { schemas },
  };
}

// A key may hold no character that a name may not, so a name's own dots are marked.
function keyOf(...names: string[]): string {
  return names.map((name) => name.replace(/[_.]/g, "_$&")).join(".");
}

// A reference starts from the root of the document, which is no longer the schema.
function asComponents(key: string, { definitions = {}, ...root }: JsonSchema): Section {
  const moved = (schema: JsonSchema): JsonSchema =>
    mapSchema(schema, (given) => {
      const node = withoutRefField(given);
      const { $ref } = node;
      if (typeof $ref !== "string" || !$ref.startsWith("#")) return node;
      return {
        ...node,
        $ref: `#/components/schemas/${key}${$ref.slice(1).replace("/definitions/", ".")}`,
      };
    });
  const parts = Object.entries(definitions as Record<string, JsonSchema>);
  return {
    [key]: moved(root),
    ...Object.fromEntries(parts.map(([name, part]) => [`${key}.${name}`, moved(part)])),
  };
}

// The official parser takes a field called "$ref", as in MongoDB's DBRef, for a reference.
function withoutRefField(schema: JsonSchema): JsonSchema {
  if (!isRecord(schema.properties) || !("$ref" in schema.properties)) return schema;
  const { $ref, ...properties } = schema.properties;
  const patternProperties = { ...(schema.patternProperties as object), "^\\$ref$": $ref };
  return { ...schema, properties, patternProperties };
}
