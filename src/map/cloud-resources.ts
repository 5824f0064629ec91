import { isRecord } from "../message/json.js";
import type { MappedService } from "./system-map.js";

/** The Terraform variable that holds the resources behind each list of declarations. */
export const VARIABLE_OF = {
  sends: "queues",
  publishes: "topics",
  subscribes: "subscriptions",
} as const;

export type OwningList = keyof typeof VARIABLE_OF;

/** What the Terraform variables say of one declaration. With the built-in broker, that is nothing. */
export function cloudResource(
  { terraform }: MappedService,
  list: OwningList,
  name: string,
): Readonly<Record<string, unknown>> {
  const resources = terraform?.[VARIABLE_OF[list]];
  const resource = isRecord(resources) ? resources[name] : undefined;
  return isRecord(resource) ? resource : {};
}

/** What the cloud calls it. */
export function cloudName(
  service: MappedService,
  list: OwningList,
  declared: string,
): string | undefined {
  const { id, name = id } = cloudResource(service, list, declared);
  return typeof name === "string" ? name : undefined;
}
