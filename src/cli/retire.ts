import { open } from "node:fs/promises";
import type { RetiredMessage, Retirement } from "../service/retire.js";
import type { Config } from "./load-config.js";
import { canAsk, confirm, withProgress } from "./long-work.js";
import { counted, fromNow, printable, printJson, printLines } from "./output.js";

export interface RetireFlags {
  readonly dryRun?: boolean;
  readonly save?: string;
  readonly yes?: boolean;
  readonly json?: boolean;
}

export async function retire({ service }: Config, name: string, flags: RetireFlags): Promise<void> {
  const found = await service.retire(name, { dryRun: true });
  if (flags.dryRun && flags.json) return printJson(found);
  const total = found.pending + found.dead;
  // Beside the question, wherever the output goes.
  const tell = flags.json || (canAsk() && !flags.dryRun) ? console.error : console.log;
  for (const line of describe(name, found)) tell(printable(line));
  if (flags.dryRun) return;

  if (total > 0 && !flags.yes) {
    const ways = "To deliver them instead, declare it again until they are gone.";
    console.error(flags.save === undefined ? `${ways} To keep a copy, add: --save FILE` : ways);
    if (!canAsk()) throw new Error("Nothing has changed. To delete them, add: --yes");
    await confirm(
      `${flags.save === undefined ? "Delete" : "Save and delete"} them, and any that arrive meanwhile?`,
    );
  }
  // Appended to, so that a second run keeps what an interrupted one saved.
  const file = flags.save === undefined ? undefined : await open(flags.save, "a", 0o600);
  async function save(messages: RetiredMessage[]): Promise<void> {
    await file!.appendFile(messages.map((message) => `${JSON.stringify(message)}\n`).join(""));
    await file!.sync();
  }
  const discard = flags.yes === true || total > 0;
  const result = await withProgress("Deleted", total, (progress) =>
    service.retire(name, { ...progress, discard, save: file && save }),
  ).finally(() => file?.close());
  if (flags.json) return printJson(result);
  const copy = file && result.removed > 0 ? `, with a copy in ${flags.save}` : "";
  printLines(
    result.notice && !result.wasRegistered && result.removed === 0
      ? `The database holds nothing of "${name}".`
      : `Retired "${name}", and deleted ${counted(result.removed, "message")}${copy}.`,
  );
}

function describe(
  name: string,
  { pending, dead, oldestAt, wasRegistered, notice }: Retirement,
): string[] {
  const oldest = oldestAt ? ` The oldest pending one was sent ${fromNow(oldestAt)}.` : "";
  const registered = wasRegistered ? " is registered in the hub, and" : "";
  return [
    `"${name}"${registered} holds ${pending} pending and ${dead} dead messages.${oldest}`,
    ...(notice ? [notice] : []),
  ];
}
