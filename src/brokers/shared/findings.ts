import ms from "ms";
import { describeError } from "../../contracts/errors.js";
import type { Finding } from "../../ports/diagnosis.js";

export const APPLY = `Run "twinbox terraform", and apply this service's Terraform.`;

/** Whether it is so, how grave that is, and a sentence that goes on from the resource's title. */
export type Fault = readonly [
  isSo: unknown,
  level: "failure" | "warning",
  seen: string,
  fix?: string,
];

export function judge(title: string, faults: readonly Fault[]): Finding[] {
  const found = faults
    .filter(([isSo]) => isSo)
    .map(([, level, seen, fix = APPLY]): Finding => ({ level, seen: `${title} ${seen}`, fix }));
  return found.length > 0 ? found : [{ level: "ok", seen: `${title} matches its declaration.` }];
}

export function missing(title: string, fix: string = APPLY): Finding {
  return { level: "failure", seen: `${title} does not exist.`, fix };
}

/** A look that failed. `permission` is what it needs. */
export function unseen(
  title: string,
  permission: string,
  error: unknown,
  isDenied: boolean,
): Finding & { readonly level: "unknown" } {
  return {
    level: "unknown",
    seen: `${title} could not be read (${describeError(error)}).`,
    fix: isDenied
      ? `Use an account with the permission ${permission}.`
      : `Mend that, and use an account with the permission ${permission}.`,
  };
}

/** `holder` may deliver a message for `retention` milliseconds. */
export function retentionFinding(holder: string, retention: number, inboxKeep: number): Finding {
  const span = `${holder} may redeliver a message for ${ms(retention)}`;
  if (inboxKeep >= retention) return { level: "ok", seen: `${span}, and the inbox outlasts that.` };
  return {
    level: "failure",
    seen: `${span}, but the inbox forgets it after ${ms(inboxKeep)}, so it could be handled twice.`,
    fix: `Set inbox: { keep: "${Math.ceil(retention / ms("1d"))}d" } or more.`,
  };
}
