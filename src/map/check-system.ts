import { groupBy } from "../contracts/group-by.js";
import { cloudName, cloudResource } from "./cloud-resources.js";
import { disagreements } from "./disagreements.js";
import { error, type Finding, warning } from "./finding.js";
import { findingId } from "./finding-id.js";
import type { SystemMap } from "./system-map.js";
import {
  type CommandTraffic,
  copiesOfCommand,
  copiesOfEvent,
  type EventTraffic,
  namesOf,
  type Traffic,
  trafficOf,
} from "./traffic.js";
import { joined, quoted } from "./wording.js";

/** What does not fit between the services. `external` names services, commands and events whose other end has no config. */
export function checkSystem(map: SystemMap, external: ReadonlySet<string>): Finding[] {
  const traffic = trafficOf(map);
  const known = new Set(map.services.map(({ name }) => name));
  return [
    ...traffic.commands.flatMap((command) => [
      ...commandEnds(command, traffic, known, external),
      ...commandBrokers(command),
      ...disagreements("command", `${command.to}/${command.name}`, copiesOfCommand(command)),
    ]),
    ...traffic.events.flatMap((event) => [
      ...eventEnds(event, external),
      ...eventBrokers(event),
      ...disagreements("event", event.name, copiesOfEvent(event)),
    ]),
    ...nameClashes(traffic),
    ...pathClashes(map),
  ];
}

function commandEnds(
  { name, to, senders, receiver }: CommandTraffic,
  { commands }: Traffic,
  known: ReadonlySet<string>,
  external: ReadonlySet<string>,
): Finding[] {
  if (senders.length === 0 && !external.has(name)) {
    return [
      warning(
        `unsent:${to}/${name}`,
        `"${to}" receives the command "${name}", which nobody sends to it.`,
        `Pass the sender's config too, or take it out of "receives". For a sender that has no config, add: --external ${name}`,
      ),
    ];
  }
  if (receiver) return [];
  const namesakes = commands.filter((other) => other.name === name && other.receiver);
  const isAwaitedElsewhere = namesakes.some((other) => other.senders.length === 0);
  if (!known.has(to) && external.has(to) && !isAwaitedElsewhere) return [];
  const id = `unreceived:${to}/${name}`;
  const sent = `The command "${name}" goes from ${quoted(namesOf(senders))} to "${to}"`;
  const elsewhere = namesakes.map((other) => other.to);
  if (elsewhere.length > 0) {
    return [
      error(
        id,
        `${sent}, but it is received by ${quoted(elsewhere)}.`,
        `Correct "to" in the sender, or add the command to "receives" of "${to}".`,
      ),
    ];
  }
  return [
    known.has(to)
      ? error(
          id,
          `${sent}, which does not receive it.`,
          `Add it to "receives" of "${to}", and mount its handler.`,
        )
      : error(
          id,
          `${sent}, which is not among the configs.`,
          `Pass that service's config too, or correct "to". For a receiver that has no config, add: --external ${to}`,
        ),
  ];
}

// A broker that pushes keeps no dead letters, and only a receiver on such a broker has a lane for them.
function commandBrokers({ name, to, senders, receiver }: CommandTraffic): Finding[] {
  const pushing = senders.filter(({ service }) => service.pushes);
  if (!receiver || receiver.service.pushes || pushing.length === 0) return [];
  const { broker } = pushing[0]!.service;
  return [
    warning(
      `brokers:${to}/${name}`,
      `The command "${name}" from ${quoted(namesOf(pushing))} is pushed by ${broker}, but "${to}" is on ${receiver.service.broker}, so no relay would replay its dead letters.`,
      `Give "${to}" the ${broker} broker too.`,
    ),
  ];
}

function eventEnds(
  { name, publishers, subscribers }: EventTraffic,
  external: ReadonlySet<string>,
): Finding[] {
  const findings: Finding[] = [];
  if (namesOf(publishers).length > 1) {
    findings.push(
      error(
        findingId(`publishers:${name}`, namesOf(publishers).join()),
        `The event "${name}" is published by ${quoted(namesOf(publishers))}, but a topic has one owner.`,
        "Keep it in one service, and give the others' events names of their own.",
      ),
    );
  }
  if (external.has(name)) return findings;
  if (publishers.length === 0) {
    findings.push(
      error(
        `unpublished:${name}`,
        `Nobody publishes the event "${name}", which is awaited by ${joined(subscribers.map(({ service, declaration }) => `subscription "${declaration.name}" of "${service.name}"`))}.`,
        `Pass the publisher's config too, add the event to its "publishes", or correct the name. For a publisher that has no config, add: --external ${name}`,
      ),
    );
  }
  if (subscribers.length === 0) {
    findings.push(
      warning(
        `unsubscribed:${name}`,
        `Nobody subscribes to the event "${name}", so it piles up in the outbox of ${quoted(namesOf(publishers))} until somebody does.`,
        `Add a subscription, pass the subscriber's config too, or stop publishing it. For a subscriber that has no config, add: --external ${name}`,
      ),
    );
  }
  return findings;
}

function eventBrokers({ name, publishers, subscribers }: EventTraffic): Finding[] {
  const [publisher] = publishers;
  if (!publisher) return [];
  const { name: from, broker } = publisher.service;
  const topic = cloudName(publisher.service, "publishes", name);
  return subscribers.flatMap(({ service, declaration }) => {
    const awaited = cloudResource(service, "subscribes", declaration.name).topic;
    const id = `brokers:${service.name}/${declaration.name}`;
    const never = `The event "${name}" never reaches subscription "${declaration.name}" of "${service.name}"`;
    if (service.broker !== broker) {
      return [
        error(
          id,
          `${never}: it is on ${service.broker}, and "${from}" is on ${broker}.`,
          "Give both services one broker.",
        ),
      ];
    }
    if (typeof awaited !== "string" || awaited === topic) return [];
    return [
      error(
        id,
        `${never}: it waits on the topic "${awaited}", and "${from}" publishes to "${topic}".`,
        "Give both services one prefix, and the event one orderKey.",
      ),
    ];
  });
}

function nameClashes({ commands, events }: Traffic): Finding[] {
  const meanings = [
    // A command that goes to the wrong service is reported as that, and not as a second meaning.
    ...commands
      .filter(
        (one) =>
          one.senders.length > 0 &&
          (one.receiver || !commands.some((other) => other.name === one.name && other.receiver)),
      )
      .map(({ name, to, senders }) => ({
        name,
        text: `a command from ${quoted(namesOf(senders))} to "${to}"`,
        owner: to,
        isPrivate: senders.every(({ service }) => service.name === to),
      })),
    ...events.map((event) => ({
      name: event.name,
      text: `an event in ${quoted(namesOf(copiesOfEvent(event)))}`,
      owner: "event",
      isPrivate: false,
    })),
  ];
  return (
    [...groupBy(meanings, ({ name }) => name)]
      // Two services may each have a "clean-up" that they send to themselves.
      .filter(([, all]) => all.length > 1 && !all.every(({ isPrivate }) => isPrivate))
      .map(([name, all]) =>
        error(
          findingId(`name:${name}`, all.map(({ owner }) => owner).join()),
          `"${name}" names ${joined(all.map(({ text }) => text))}.`,
          `Give each its own name. If they are one command, correct "to".`,
        ),
      )
  );
}

function pathClashes({ services }: SystemMap): Finding[] {
  const routes = services.flatMap(({ name: owner, sends, receives, subscribes }) => [
    ...[...sends, ...receives].map(({ name, to, path }) => ({
      host: to,
      path,
      owner,
      name,
      what: `command "${name}"`,
    })),
    ...subscribes.map(({ name, path }) => ({
      host: owner,
      path,
      owner,
      name,
      what: `subscription "${name}"`,
    })),
  ]);
  return [...groupBy(routes, ({ host, path }) => host + path)].flatMap(([route, all]) => {
    const users = [...groupBy(all, ({ what }) => what)].map(
      ([what, copies]) => `${what} of ${quoted([...new Set(copies.map(({ owner }) => owner))])}`,
    );
    if (users.length === 1) return [];
    const { host, path } = all[0]!;
    return [
      error(
        findingId(`path:${route}`, [...new Set(all.map(({ name }) => name))].join()),
        `The path ${path} on "${host}" is taken by ${joined(users)}.`,
        "Give each its own path.",
      ),
    ];
  });
}
