import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describeError, show, TwinboxError } from "../contracts/errors.js";
import { isRecord, parseJson } from "../message/json.js";
import type { Config } from "./load-config.js";
import { printable } from "./output.js";
import { readTextIfExists } from "./read-text.js";

// Not *.tfvars.json, which the usual .gitignore for Terraform leaves out.
const FILE_NAME = "twinbox.json";

export interface TerraformOptions {
  readonly out: string;
  readonly check?: boolean;
}

/** Writes the inputs of the broker's Terraform modules, or checks the file that holds them. */
export function terraform({ service, wiring }: Config, { out, check }: TerraformOptions): void {
  const inputs = wiring.binding.managed?.terraformVariables;
  if (!inputs) {
    throw new TwinboxError(
      "UNSUPPORTED",
      `The broker of "${service.name}" has no Terraform modules, so there is nothing to write. ` +
        `Set "broker" to a cloud's, or pass the config that does with --config.`,
    );
  }
  const file = join(out, FILE_NAME);
  const variables = { service: service.name, ...inputs };
  const wanted = `${JSON.stringify(variables, null, 2)}\n`;
  const text = read(file);
  const found = text === undefined ? undefined : parseJson(text);
  if (text !== undefined) checkOwner(file, found, service.name);

  if (!check) {
    if (text !== wanted) write(file, wanted);
    console.log(`${file} ${text === wanted ? "is up to date" : "is written"}.`);
    return;
  }
  const fix = "Run the same command without --check.";
  if (text === undefined) throw new Error(`${file} does not exist. ${fix}`);
  // By value, since git, editors and formatters change the bytes.
  const drift = differences(found, JSON.parse(wanted), []);
  for (const line of drift) console.error(printable(line));
  if (drift.length > 0) throw new Error(`${file} differs from the declarations. ${fix}`);
  console.log(`${file} is up to date.`);
}

function checkOwner(file: string, found: unknown, service: string): void {
  const owner = isRecord(found) ? found.service : undefined;
  if (owner === service) return;
  throw new Error(
    typeof owner === "string"
      ? `${file} belongs to the service ${show(owner)}, not "${service}". Give each service its own --out, or delete the file.`
      : `${file} is not JSON that names a service, so it may be another's. Delete it, or choose another --out.`,
  );
}

function differences(found: unknown, wanted: unknown, path: readonly string[]): string[] {
  if (isRecord(found) && isRecord(wanted)) {
    // Maps, because a declaration may be called "constructor".
    const [inFile, declared] = [new Map(Object.entries(found)), new Map(Object.entries(wanted))];
    return [...new Set([...inFile.keys(), ...declared.keys()])].flatMap((key) =>
      differences(inFile.get(key), declared.get(key), [...path, key]),
    );
  }
  const [was, is] = [JSON.stringify(found), JSON.stringify(wanted)];
  if (was === is) return [];
  const where = path.join(".");
  if (found === undefined) return [`${where}: declared, but not in the file`];
  if (wanted === undefined) return [`${where}: in the file, but not declared`];
  return [`${where}: ${was} in the file, but ${is} declared`];
}

function read(file: string): string | undefined {
  try {
    return readTextIfExists(file);
  } catch (cause) {
    throw unusable(file, cause);
  }
}

// Aside first: half a file would name no service, and the next run would refuse to replace it.
function write(file: string, text: string): void {
  const aside = `${file}.${process.pid}.tmp`;
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(aside, text);
    renameSync(aside, file);
  } catch (cause) {
    throw unusable(file, cause);
  }
}

function unusable(file: string, cause: unknown): Error {
  return new Error(
    `Cannot use ${file} (${describeError(cause)}). Pass a writable folder as --out.`,
    {
      cause,
    },
  );
}
