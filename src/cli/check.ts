import { describeError } from "../contracts/errors.js";
import type { Change, ServiceChanges } from "../map/changes.js";
import type { Finding } from "../map/finding.js";
import { parseMap } from "../map/parse-map.js";
import { type Review, review } from "../map/review.js";
import type { SystemMap } from "../map/system-map.js";
import { loadMap } from "./load-map.js";
import { counted, printable, printJson } from "./output.js";
import { readText } from "./read-text.js";

export interface CheckOptions {
  readonly since?: string;
  readonly external?: readonly string[];
  readonly accept?: readonly string[];
  readonly json?: boolean;
}

const SIGNS = { added: "+", removed: "-", changed: "~" } as const;

export async function check(paths: readonly string[], options: CheckOptions): Promise<void> {
  const since = options.since === undefined ? undefined : readMap(options.since);
  const { map, namesakes } = await loadMap(paths);
  const result: Review =
    namesakes.length > 0 ? { ok: false, findings: namesakes } : review(map, { ...options, since });
  const count = (level: Finding["level"]): number =>
    result.findings.filter((each) => each.level === level).length;

  if (options.json) printJson(result);
  else {
    const tally = `${counted(map.services.length, "service")}: ${counted(count("error"), "error")}, ${counted(count("warning"), "warning")}.`;
    const hint =
      result.ok || namesakes.length > 0 ? "" : " To let one pass on purpose, add: --accept ID";
    const lines = [
      ...(result.services ? [...result.services.flatMap(describeService), ""] : []),
      ...result.findings.flatMap(describeFinding),
      tally + hint,
    ];
    console.log(lines.map(printable).join("\n"));
  }
  if (!result.ok) process.exitCode = 1;
}

function readMap(file: string): SystemMap {
  let text: string;
  try {
    text = readText(file);
  } catch (cause) {
    throw new Error(
      `Cannot read ${file} (${describeError(cause)}). Give --since a file that "twinbox map --json" wrote.`,
      { cause },
    );
  }
  return parseMap(text, file);
}

function describeService({ service, state, terraform, changes }: ServiceChanges): string[] {
  return [
    `${service}: ${state}${terraform ? ", with its Terraform" : ""}`,
    ...changes.flatMap(describeChange),
  ];
}

function describeChange({ action, kind, name, fields }: Change): string[] {
  return [
    `  ${SIGNS[action]} ${kind} ${name}`,
    ...fields.map(({ field, before, after }) => `      ${field}: ${before} -> ${after}`),
  ];
}

function describeFinding({ level, id, problem, fix }: Finding): string[] {
  const steps = fix.map((step, at) => `  ${fix.length > 1 ? `${at + 1}.` : "Fix:"} ${step}`);
  return [`${level} ${id}`, `  ${problem}`, ...(level === "accepted" ? [] : steps), ""];
}
