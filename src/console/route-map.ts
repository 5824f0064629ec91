import type { SystemMap } from "../map/system-map.js";
import type { MappedRoute, RouteMap } from "./protocol.js";

/** The map as the rows that the page draws: the commands, then each event with its subscriptions. */
export function routeMap(map: SystemMap): RouteMap {
  const routes = [...commands(map), ...events(map)];
  const loaded = map.services.map(({ name }) => name);
  const names = new Set([...loaded, ...routes.flatMap(({ to }) => to ?? [])]);
  return {
    services: [...names].map((name) => ({ name, isLoaded: loaded.includes(name) })),
    routes,
  };
}

function commands({ services }: SystemMap): MappedRoute[] {
  const kind = "command";
  const sent = services.flatMap(({ name: owner, sends }) =>
    sends.map(({ name, to, path }): MappedRoute => ({
      kind,
      name,
      owner,
      from: [owner],
      to,
      path,
    })),
  );
  const fromElsewhere = services
    .flatMap(({ receives }) => receives)
    .filter(({ name, to }) => !sent.some((route) => route.name === name && route.to === to))
    .map(({ name, to, path }): MappedRoute => ({ kind, name, owner: null, from: [], to, path }));
  return [...sent, ...fromElsewhere];
}

function events({ services }: SystemMap): MappedRoute[] {
  const published = services.flatMap(({ name: owner, publishes }) =>
    publishes.map(({ name }) => ({ name, owner })),
  );
  const subscribed = services.flatMap(({ name: owner, subscribes }) =>
    subscribes.map((subscription) => ({ ...subscription, owner })),
  );
  const names = [...published, ...subscribed.map(({ event }) => event)].map(({ name }) => name);

  return [...new Set(names)].flatMap((topic) => {
    const from = published.filter(({ name }) => name === topic).map(({ owner }) => owner);
    const event = { kind: "event", name: topic, to: null, path: null } as const;
    return [
      ...from.map((owner) => ({ ...event, owner, from: [owner] })),
      ...(from.length === 0 ? [{ ...event, owner: null, from }] : []),
      ...subscribed
        .filter(({ event }) => event.name === topic)
        .map(({ name, owner, path }): MappedRoute => ({
          kind: "subscription",
          name,
          owner,
          from,
          to: owner,
          path,
        })),
    ];
  });
}
