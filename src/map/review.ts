import { changesSince, type ServiceChanges } from "./changes.js";
import { checkSystem } from "./check-system.js";
import { type Finding, warning } from "./finding.js";
import { sortedBy } from "./sorted-by.js";
import { stranding } from "./stranding.js";
import type { SystemMap } from "./system-map.js";
import { trafficOf } from "./traffic.js";

export interface ReviewOptions {
  readonly since?: SystemMap;
  readonly external?: readonly string[];
  /** The ids of findings that are meant. */
  readonly accept?: readonly string[];
}

/** What `twinbox check --json` prints. */
export interface Review {
  readonly ok: boolean;
  readonly findings: readonly Finding[];
  /** Set with `since`. */
  readonly services?: readonly ServiceChanges[];
}

const LEVELS: readonly Finding["level"][] = ["accepted", "warning", "error"];

export function review(
  map: SystemMap,
  { since, external = [], accept = [] }: ReviewOptions = {},
): Review {
  const outside = new Set(external);
  const found = [...checkSystem(map, outside), ...(since ? stranding(since, map, outside) : [])];
  const names = [map, ...(since ? [since] : [])].flatMap(externalNames);
  const findings = [
    ...found.map((each): Finding =>
      accept.includes(each.id) ? { ...each, level: "accepted" } : each,
    ),
    // Left in a CI script, either would hide the next real finding of that name.
    ...accept
      .filter((id) => !found.some((each) => each.id === id))
      .map((id) => unusedAccept(id, found)),
    ...external
      .filter((name) => !names.includes(name))
      .map((name) =>
        warning(
          `unused:${name}`,
          `--external ${name} matches no receiving service without a config, and no command or event.`,
          "Remove it, or correct the name.",
        ),
      ),
  ];
  return {
    ok: findings.every(({ level }) => level !== "error"),
    // Errors last, where a log is read first.
    findings: sortedBy(findings, ({ level }) => String(LEVELS.indexOf(level))),
    services: since && changesSince(since, map),
  };
}

function unusedAccept(id: string, found: readonly Finding[]): Finding {
  const narrower = found.filter((each) => each.id.startsWith(`${id}/`));
  return narrower.length === 0
    ? warning(
        `unused:${id}`,
        `--accept ${id} matches no finding.`,
        "Remove it, or copy the id again.",
      )
    : warning(
        `unused:${id}`,
        `--accept ${id} accepts nothing: it is only the start of an id, and would let later changes pass too.`,
        `Replace it with those that you mean: ${narrower.map((each) => `--accept ${each.id}`).join(" ")}`,
      );
}

function externalNames(map: SystemMap): string[] {
  const { commands, events } = trafficOf(map);
  const hasConfig = (service: string): boolean => map.services.some(({ name }) => name === service);
  return [
    ...commands.flatMap(({ name, to }) => (hasConfig(to) ? name : to)),
    ...events.map(({ name }) => name),
  ];
}
