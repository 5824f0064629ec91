import { paired } from "./changes.js";
import { cloudName, type OwningList } from "./cloud-resources.js";
import { error, type Finding, warning } from "./finding.js";
import { findingId } from "./finding-id.js";
import { schemaDifferences } from "./schema-differences.js";
import type {
  MappedCommand,
  MappedEvent,
  MappedService,
  MappedSubscription,
  SystemMap,
} from "./system-map.js";
import { namesOf, type Traffic, trafficOf } from "./traffic.js";
import { describeOrder, quoted } from "./wording.js";

const byName = ({ name }: { name: string }): string => name;
const KIND_OF = { sends: "command", publishes: "event", subscribes: "subscription" } as const;

/** Errors for changes that leave pending messages behind, and warnings for those that only need an order of deploys. */
export function stranding(
  before: SystemMap,
  after: SystemMap,
  external: ReadonlySet<string>,
): Finding[] {
  const traffic = trafficOf(before);
  return paired(before.services, after.services, byName).flatMap(([was, is]) => {
    if (!was) return [];
    if (!is) return removedService(was);
    return [
      ...movedBroker(was, is),
      ...(["sends", "publishes", "subscribes"] as const).flatMap((list) =>
        lostLanes(was, is, list),
      ),
      ...paired(was.receives, is.receives, byName).flatMap(([old, now]) => {
        if (!old) return [];
        return now
          ? changedRoute(is.name, old, now)
          : removedRoute(was, is, old, traffic, external);
      }),
      ...kept(was.subscribes, is.subscribes).flatMap(([old, now]) =>
        changedRoute(is.name, old, now),
      ),
      ...kept(was.sends, is.sends).flatMap(([old, now]) => changedTarget(is.name, old, now)),
      ...kept([...was.sends, ...was.publishes], [...is.sends, ...is.publishes]).flatMap(
        ([old, now]) => changedOrder(is.name, old, now),
      ),
    ];
  });
}

function kept<D extends { name: string }>(before: readonly D[], after: readonly D[]): [D, D][] {
  return paired(before, after, byName).filter((pair): pair is [D, D] => pair.every(Boolean));
}

function drained(service: string, lane?: string): string {
  return `Wait until "twinbox status" in "${service}" shows nothing pending or dead${lane ? ` for "${lane}"` : ""}.`;
}

function cloudStep({ terraform }: MappedService): string[] {
  return terraform
    ? [
        `Terraform refuses to destroy the old resources. Once they are empty, run "terraform state rm" for each, apply, and delete them.`,
      ]
    : [];
}

function removedService(was: MappedService): Finding[] {
  const { name, sends, receives, publishes, subscribes } = was;
  const lanes = [...new Set([...sends, ...receives, ...publishes, ...subscribes].map(byName))];
  if (lanes.length === 0) return [];
  return [
    error(
      `removed:${name}`,
      `The service "${name}" is gone or renamed, so nothing would deliver or handle what waits for ${quoted(lanes)}.`,
      "If it still exists, pass its config too. If it is renamed, run the new service beside the old one first.",
      "Stop sending to it and from it.",
      drained(name),
      `Empty the lists in its config and run "twinbox retire" for each name, or its subscriptions go on filling. Then remove the service.`,
      ...cloudStep(was),
    ),
  ];
}

function movedBroker(was: MappedService, is: MappedService): Finding[] {
  const { name, broker, pushes, hub, sends, receives, publishes, subscribes } = was;
  const isMoved = broker !== is.broker;
  if (!isMoved && hub === is.hub) return [];
  // Commands in an outbox follow the service to any broker. Those that a broker holds do not.
  const holdsCommands =
    isMoved && broker !== "builtin" && sends.length + (pushes ? receives.length : 0) > 0;
  if (publishes.length + subscribes.length === 0 && !holdsCommands) return [];
  const move = isMoved
    ? `from ${broker} to ${is.broker}`
    : is.hub === "own"
      ? "from a named hub to its own store"
      : "from its own store to a named hub";
  return [
    error(
      findingId(
        `broker:${name}`,
        isMoved ? `${broker} to ${is.broker}` : `${hub} to ${is.hub} hub`,
      ),
      `"${name}" moves ${move}. What waits in the old ${broker === "builtin" ? "hub" : "broker"} stays there, and so do the services that have not moved.`,
      "Set the new broker up, with every subscription.",
      "Stop sending and publishing.",
      `Wait until the old broker is empty, and "twinbox status" shows nothing pending or dead in "${name}" and its subscribers.`,
      "Deploy the services that share an event together, and send again.",
      ...cloudStep(was),
    ),
  ];
}

function lostLanes(was: MappedService, is: MappedService, list: OwningList): Finding[] {
  const service = was.name;
  return paired<MappedEvent | MappedSubscription>(was[list], is[list], byName).flatMap(
    ([old, now]) => {
      if (!old) return [];
      const { name } = old;
      const what = `${KIND_OF[list]} "${name}" of "${service}"`;
      const retire = [
        list === "subscribes"
          ? "Keep the old subscription until its backlog is handled."
          : `Keep the old ${KIND_OF[list]} declared, and deploy code that no longer sends it.`,
        drained(service, name),
        `Remove the declaration, deploy, and run "twinbox retire ${name}".`,
        ...cloudStep(was),
      ];
      if (!now) {
        const more = list === "subscribes" ? ", and new events would go on piling up" : "";
        return [
          error(
            `removed:${service}/${name}`,
            `The ${what} is gone or renamed. No relay would deliver its pending messages${more}.`,
            ...retire,
          ),
        ];
      }
      const replace = [
        "Declare the new form under a new name beside the old one, and deploy its receivers first.",
        ...retire,
      ];
      if ("event" in old && "event" in now && old.event.name !== now.event.name) {
        return [
          error(
            findingId(`replaced:${service}/${name}`, `${old.event.name} to ${now.event.name}`),
            `The ${what} turns from "${old.event.name}" to "${now.event.name}". Its route would refuse the events that wait for it.`,
            ...replace,
          ),
        ];
      }
      const [from, to] = [cloudName(was, list, name), cloudName(is, list, name)];
      if (was.broker !== is.broker || from === to) return [];
      return [
        error(
          findingId(`replaced:${service}/${name}`, `${from} to ${to}`),
          `The ${what} moves from "${from}" to "${to}" in the cloud, through a new prefix or orderKey. Its messages and subscribers would stay behind.`,
          ...replace,
        ),
      ];
    },
  );
}

function removedRoute(
  was: MappedService,
  is: MappedService,
  { name, to }: MappedCommand,
  { commands }: Traffic,
  external: ReadonlySet<string>,
): Finding[] {
  const senders = namesOf(commands.find((each) => each.name === name && each.to === to)!.senders);
  // A command that the service sent only to itself is reported with its queue.
  if (senders.length === 1 && senders[0] === to && !is.sends.some((each) => each.name === name))
    return [];
  // Behind a broker that pushes, the receiver is where dead letters wait.
  const keepsDead = was.pushes;
  if (senders.length === 0 && !keepsDead && !external.has(name)) return [];
  return [
    error(
      `route-removed:${to}/${name}`,
      `"${to}" no longer receives the command "${name}", of which ${senders.length > 0 ? quoted(senders) : "a sender or its own store"} may still hold messages.`,
      "Keep the route, and deploy senders that no longer send to it.",
      ...[...new Set([...senders, ...(keepsDead ? [to] : [])])].map((service) =>
        drained(service, name),
      ),
      "Remove the route in a later deploy.",
    ),
  ];
}

function changedRoute(
  service: string,
  old: MappedCommand | MappedSubscription,
  now: MappedCommand | MappedSubscription,
): Finding[] {
  const { name } = now;
  const [was, is] = [old, now].map((route) => ("event" in route ? route.event : route)) as [
    MappedEvent,
    MappedEvent,
  ];
  if (was.name !== is.name) return [];
  const findings = changedSchema(`${service}/${name}`, `"${name}" in "${service}"`, was, is);
  if (old.path === now.path) return findings;
  // No stored message holds a path, so what waits follows the declaration.
  const moved = warning(
    findingId(`moved:${service}/${name}`, `${old.path} to ${now.path}`),
    `The route of "${name}" on "${service}" moves from ${old.path} to ${now.path}. Pending messages follow, but fail for as long as the two ends differ.`,
    `Deploy "${service}" with the handler mounted on both paths.`,
    "Deploy the relays that post to it, and apply Terraform if it changes.",
    `Unmount ${old.path}.`,
  );
  return [...findings, moved];
}

function changedSchema(
  subject: string,
  what: string,
  { schema: old }: MappedEvent,
  { schema: now }: MappedEvent,
): Finding[] {
  if (now === null || old === now) return [];
  const id = `schema:${subject}`;
  const steps = [
    "Deploy a schema that takes both the old payload and the new.",
    "Make every producer write the new one.",
    "Tighten the schema once no older message is pending or dead.",
  ];
  if (old === null || old === "opaque" || now === "opaque") {
    return [
      warning(
        findingId(id, "uncompared"),
        `The schema of ${what} cannot be compared with what it was, and may refuse pending messages.`,
        ...steps,
      ),
    ];
  }
  return schemaDifferences(old, now).flatMap(({ place, first, second, harm }) => {
    if (!harm) return [];
    const own = findingId(id, place, `${first} to ${second}`);
    const change = `${place} was ${first}, and is now ${second}`;
    return harm === "refuses"
      ? error(
          own,
          `The schema of ${what} may refuse pending messages until they are dead letters: ${change}.`,
          ...steps,
        )
      : error(
          own,
          `The schema of ${what} may drop a value from pending messages, so that the handler runs without it: ${change}.`,
          "Keep the old field in the schema beside any new one, and let the handler read both.",
          "Make every producer stop writing the old one.",
          "Remove it once no older message is pending or dead.",
        );
  });
}

function changedTarget(
  service: string,
  old: MappedCommand,
  { name, to }: MappedCommand,
): Finding[] {
  if (old.to === to) return [];
  return [
    warning(
      findingId(`retargeted:${service}/${name}`, `${old.to} to ${to}`),
      `The command "${name}" of "${service}" turns from "${old.to}" to "${to}". Pending messages follow, and one that "${old.to}" handled but did not acknowledge would run again.`,
      `Deploy the route on "${to}".`,
      drained(service, name),
      `Deploy "${service}".`,
    ),
  ];
}

function changedOrder(service: string, old: MappedEvent, now: MappedEvent): Finding[] {
  const [was, is] = [describeOrder(old), describeOrder(now)];
  if (was === is || !now.orderKey) return [];
  return [
    warning(
      findingId(`reordered:${service}/${now.name}`, `${was} to ${is}`),
      `The orderKey of "${now.name}" in "${service}" turns from ${was} to ${is}. Pending messages keep the key that they were written with, so new ones may overtake them.`,
      "If that matters, stop sending it until nothing is pending or dead, in the subscribers too, and then deploy.",
    ),
  ];
}
