import { describeError } from "../contracts/errors.js";
import { databaseReason, type Fault, isCodecError, withoutStatement } from "./database-errors.js";

/** One error of a chain. */
export interface Link {
  readonly error: unknown;
  /** Its message, without the statement or the values that a driver or an ORM put there. */
  readonly reason: string;
}

const MOST_VISITED = 100;
const MOST_LINKS = 6;
// What a stored error holds, less the status in front.
const LONGEST_TEXT = 980;
const SEPARATOR = "; caused by: ";

/** What was thrown, and then those of its causes that add something. */
export function chainOf(thrown: unknown): Link[] {
  const links: Link[] = [];
  // From the root up, since a wrapper often quotes its cause.
  for (const error of withCauses(thrown).reverse()) links.unshift(linkOf(error, links));
  const telling = links.filter(
    ({ reason }, at) =>
      reason && !links.slice(0, at).some((outer) => outer.reason.includes(reason)),
  );
  if (telling.length === 0) return [{ error: thrown, reason: describeError(thrown) }];
  // The last causes say the most.
  const half = MOST_LINKS / 2;
  return telling.filter((_, at) => at < half || at >= telling.length - half);
}

/** One line, in which a long reason leaves room for the others. */
export function joinReasons(reasons: readonly string[]): string {
  const lengthWith = (most: number): number =>
    reasons.reduce((sum, { length }) => sum + Math.min(length, most) + SEPARATOR.length, 0);
  let most = LONGEST_TEXT;
  while (lengthWith(most) > LONGEST_TEXT) most -= 10;
  const clipped = reasons.map((text) => (text.length > most ? `${text.slice(0, most)}…` : text));
  return describeError(clipped.join(SEPARATOR));
}

function withCauses(thrown: unknown): unknown[] {
  const seen = new Set<unknown>();
  function visit(error: unknown): void {
    if (seen.has(error) || seen.size === MOST_VISITED) return;
    seen.add(error);
    if (!isFault(error) || isCodecError(error)) return;
    const members: unknown[] = error instanceof AggregateError ? error.errors : [];
    // Any other cause is data, such as a request or a row.
    for (const cause of [...members, error.cause]) {
      if (isFault(cause) || typeof cause === "string") visit(cause);
    }
  }
  visit(thrown);
  return [...seen];
}

function linkOf(error: unknown, causes: readonly Link[]): Link {
  if (typeof error === "string") return { error, reason: withoutStatement(error) };
  if (!isFault(error)) return { error, reason: describeError(error) };
  const known = databaseReason(error);
  if (known !== undefined) return { error, reason: known };
  let text = error.message;
  for (const { error: cause, reason } of causes) {
    if (isFault(cause) && cause.message.trim()) text = text.replaceAll(cause.message, () => reason);
  }
  return { error, reason: withoutStatement(text) };
}

function isFault(value: unknown): value is Fault {
  return typeof (value as Partial<Fault> | null | undefined)?.message === "string";
}
