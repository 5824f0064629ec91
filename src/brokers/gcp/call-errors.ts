import { codeOf, describeError } from "../../contracts/errors.js";
import type { Refusal } from "../../ports/broker.js";

const INVALID_ARGUMENT = 3;
const NOT_FOUND = 5;
export const ALREADY_EXISTS = 6;
const PERMISSION_DENIED = 7;
const RESOURCE_EXHAUSTED = 8;

// These statuses also stand for a fault of the set-up or a quota, and only the text tells which.
const TOO_LARGE: Readonly<Record<number, RegExp>> = {
  [INVALID_ARGUMENT]: /too large|size exceeds/i,
  [RESOURCE_EXHAUSTED]: /message larger than max/i,
};

const CAUSES: Readonly<Record<number, string>> = {
  4: "did not answer in time",
  5: "does not exist: apply this service's Terraform",
  7: "denies this service's account: check its roles, and that the resource exists",
  8: "is over a quota",
  9: "is in no state to take messages",
  14: "cannot be reached",
  16: "refuses this process's credentials",
};

/** The gRPC status of a failed call. */
export function statusOf(error: unknown): number {
  return Number(codeOf(error));
}

export function isMissingOrDenied(error: unknown): boolean {
  return [NOT_FOUND, PERMISSION_DENIED].includes(statusOf(error));
}

/** `resource` names the queue or topic. */
export function refusalOf(error: unknown, resource: string): Refusal {
  const status = statusOf(error);
  const detail = describeError(error);
  if (TOO_LARGE[status]?.test(detail)) {
    return {
      kind: "rejected",
      error: describeError(`${resource} refuses the message's size (${detail})`),
    };
  }
  return {
    kind: status === INVALID_ARGUMENT ? "unclear" : "outage",
    error: describeError(`${resource} ${CAUSES[status] ?? "did not take the message"} (${detail})`),
  };
}
