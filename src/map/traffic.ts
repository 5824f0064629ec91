import { groupBy } from "../contracts/group-by.js";
import { sortedBy } from "./sorted-by.js";
import type {
  MappedCommand,
  MappedEvent,
  MappedService,
  MappedSubscription,
  SystemMap,
} from "./system-map.js";

/** One service's copy of a declaration. */
export interface Declared<D> {
  readonly service: MappedService;
  readonly declaration: D;
}

export interface CommandTraffic {
  readonly name: string;
  readonly to: string;
  readonly senders: readonly Declared<MappedCommand>[];
  readonly receiver: Declared<MappedCommand> | undefined;
}

export interface EventTraffic {
  readonly name: string;
  readonly publishers: readonly Declared<MappedEvent>[];
  readonly subscribers: readonly Declared<MappedSubscription>[];
}

export interface Traffic {
  readonly commands: readonly CommandTraffic[];
  readonly events: readonly EventTraffic[];
}

/** The map by message. A command is known by its name and its receiver, and an event by its name. */
export function trafficOf({ services }: SystemMap): Traffic {
  const gather = <D>(
    listOf: (service: MappedService) => readonly D[],
    keyOf: (declaration: D) => string,
  ): Map<string, Declared<D>[]> =>
    groupBy(
      services.flatMap((service) =>
        listOf(service).map((declaration) => ({ service, declaration })),
      ),
      ({ declaration }) => keyOf(declaration),
    );
  const commandKey = ({ name, to }: MappedCommand): string => `${name} ${to}`;
  const sent = gather(({ sends }) => sends, commandKey);
  const received = gather(({ receives }) => receives, commandKey);
  const published = gather(
    ({ publishes }) => publishes,
    ({ name }) => name,
  );
  const subscribed = gather(
    ({ subscribes }) => subscribes,
    ({ event }) => event.name,
  );

  return {
    commands: keysOf(sent, received).map((key) => {
      const [senders = [], receiver] = [sent.get(key), received.get(key)?.[0]];
      const { name, to } = (receiver ?? senders[0]!).declaration;
      return { name, to, senders, receiver };
    }),
    events: keysOf(published, subscribed).map((name) => ({
      name,
      publishers: published.get(name) ?? [],
      subscribers: subscribed.get(name) ?? [],
    })),
  };
}

/** Every copy of a command, with the receiver's first, since that one decides what is let in. */
export function copiesOfCommand({ senders, receiver }: CommandTraffic): Declared<MappedCommand>[] {
  return receiver ? [receiver, ...senders] : [...senders];
}

/** Every copy of an event, with the publishers' first. */
export function copiesOfEvent({ publishers, subscribers }: EventTraffic): Declared<MappedEvent>[] {
  return [
    ...publishers,
    ...subscribers.map(({ service, declaration }) => ({ service, declaration: declaration.event })),
  ];
}

export function namesOf(copies: readonly Declared<unknown>[]): string[] {
  return [...new Set(copies.map(({ service }) => service.name))];
}

export function keysOf(...maps: ReadonlyMap<string, unknown>[]): string[] {
  return sortedBy(new Set(maps.flatMap((map) => [...map.keys()])), String);
}
