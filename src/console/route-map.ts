import type { SystemMap } from "../map/system-map.js";
import {
  type CommandTraffic,
  copiesOfCommand,
  type EventTraffic,
  namesOf,
  trafficOf,
} from "../map/traffic.js";
import type { MappedRoute, RouteMap } from "./protocol.js";

/** The map as the rows that the page draws: the commands, then each event with its subscriptions. */
export function routeMap(map: SystemMap): RouteMap {
  const { commands, events } = trafficOf(map);
  const loaded = map.services.map(({ name }) => name);
  const names = new Set([...loaded, ...commands.map(({ to }) => to)]);
  return {
    services: [...names].map((name) => ({ name, isLoaded: loaded.includes(name) })),
    routes: [...commands.flatMap(commandRows), ...events.flatMap(eventRows)],
  };
}

function commandRows(command: CommandTraffic): MappedRoute[] {
  const { name, to, senders } = command;
  const { path } = copiesOfCommand(command)[0]!.declaration;
  return byOwner({ kind: "command", name, to, path }, namesOf(senders));
}

function eventRows({ name, publishers, subscribers }: EventTraffic): MappedRoute[] {
  const from = namesOf(publishers);
  return [
    ...byOwner({ kind: "event", name, to: null, path: null }, from),
    ...subscribers.map(({ service: { name: owner }, declaration: { name, path } }): MappedRoute => {
      return { kind: "subscription", name, owner, from, to: owner, path };
    }),
  ];
}

function byOwner(route: Omit<MappedRoute, "owner" | "from">, owners: string[]): MappedRoute[] {
  if (owners.length === 0) return [{ ...route, owner: null, from: [] }];
  return owners.map((owner) => ({ ...route, owner, from: [owner] }));
}
