import type { SystemMap } from "./system-map.js";
import { trafficOf } from "./traffic.js";

/** Services are boxes and events are ovals. A thick arrow is a command, and a dotted one a subscription. */
export function asMermaid(map: SystemMap): string {
  const { commands, events } = trafficOf(map);
  const known = new Set(map.services.map(({ name }) => name));
  const others = new Set(commands.map(({ to }) => to).filter((name) => !known.has(name)));
  const lines = [
    ...[...known].map((name) => `${id("service", name)}[${label(name)}]`),
    ...[...others].map((name) => `${id("service", name)}[${label(name, "no config")}]`),
    ...events.map(({ name }) => `${id("event", name)}([${label(name)}])`),
    ...map.services.flatMap(({ name: owner, sends, publishes, subscribes }) => {
      const self = id("service", owner);
      const route = (name: string, path: string): string =>
        `|${label(name, path, `owned by ${owner}`)}|`;
      return [
        ...sends.map(
          ({ name, to, path }) => `${self} ==>${route(name, path)} ${id("service", to)}`,
        ),
        ...publishes.map(({ name }) => `${self} --> ${id("event", name)}`),
        ...subscribes.map(
          ({ name, path, event }) => `${id("event", event.name)} -.->${route(name, path)} ${self}`,
        ),
      ];
    }),
    ...commands.flatMap(({ name, to, senders, receiver }) =>
      senders.length === 0 && receiver
        ? [
            `nobody[${label("no sender")}] ==>|${label(name, receiver.declaration.path)}| ${id("service", to)}`,
          ]
        : [],
    ),
  ];
  return ["flowchart LR", ...lines.map((line) => `  ${line};`)].join("\n");
}

// Spelt out, never dropped: "a.b" and "a-b" are two names. The prefix keeps "end" from being a keyword.
function id(kind: string, name: string): string {
  return `${kind}_${name.replace(/[^A-Za-z0-9]/g, (char) => `_${char.charCodeAt(0).toString(16)}`)}`;
}

// Even in quotes, Mermaid reads HTML, Markdown, icons and maths.
function label(...lines: string[]): string {
  const escape = (text: string): string =>
    text.replace(/[^A-Za-z0-9 ./-]/gu, (char) => `#${char.codePointAt(0)};`);
  return `"${lines.map(escape).join("<br>")}"`;
}
