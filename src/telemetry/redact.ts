import { types } from "node:util";
import { describeError } from "../contracts/errors.js";
import { parseJson } from "../message/json.js";
import type { Message } from "../message/message.js";
import { chainOf, joinReasons, type Link } from "./causes.js";
import { HIDDEN } from "./database-errors.js";

/** The parts of a message that no log or span may quote. */
export type Private = Partial<Pick<Message, "payload" | "context" | "headers" | "orderKey">>;

const MOST_FRAMES = 20;
// An IP address is one word, or any 0 or 1 in a payload would cut it up.
const WORD = /\d{1,3}(?:\.\d{1,3}){3}\b|[\p{L}\p{N}]+/gu;
const NAME = /^[a-z_$][\w$./-]{0,200}$/i;
// An apostrophe inside a word opens no quotation. One that is never closed was cut short.
const QUOTED = /(?<![\p{L}\p{N}])(["'`])((?:\\.|(?!\1).)*)(?:\1|$)/gsu;

const RULES: readonly (readonly [RegExp, string])[] = [
  // A receiver may echo anything, in any encoding.
  [/^(HTTP [45]\d\d):.*/s, "$1"],
  // ORMs append a statement's values.
  [/\b(params|parameters|bindings):.*/is, `$1: ${HIDDEN}`],
  [/\b(Bearer|Basic) +[\w.~+/=-]{8,}/g, `$1 ${HIDDEN}`],
  [/\beyJ[\w.-]{8,}/g, HIDDEN],
  [/(?<=:\/\/)[^\s/@]+@/g, `${HIDDEN}@`],
  [/(:\/\/[^\s?]+\?)\S+/g, `$1${HIDDEN}`],
];

/** An error's text without tokens, passwords in URLs, a receiver's answer or a statement's values. */
export function withoutSecrets(text: string): string {
  return RULES.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), text);
}

/** Also without any word of the message's values, and any quotation that is more than a name. */
export function redact(text: string, message: Private): string {
  const rest = withoutSecrets(text);
  return /^HTTP \d+$/.test(rest) ? rest : valueHider(message)(rest);
}

/** A failure with its causes, as it is answered and stored. Text that the handler wrote stays whole. */
export function describeFailure(thrown: unknown): string {
  return joinReasons(
    chainOf(thrown).map(({ error, reason }) =>
      error === thrown ? reason : withoutSecrets(describeError(reason)),
    ),
  );
}

/** A copy with a redacted message, code, stack and causes. Other properties may hold a whole request. */
export function safeError(thrown: unknown, message: Private = {}): Error {
  const withoutValues = valueHider(message);
  const clean = (text: string): string => withoutValues(withoutSecrets(describeError(text)));

  function copy(cause: Error | undefined, { error, reason }: Link): Error {
    if (!(error instanceof Error || types.isNativeError(error))) {
      const text = typeof error === "string" ? clean(reason) : `A thrown ${typeof error}`;
      return Object.assign(new Error(text, cause && { cause }), { stack: `Error: ${text}` });
    }
    const { name, code } = error as Error & { code?: unknown };
    // Later lines are where libraries print the values at fault.
    const text = clean(reason.trim().split("\n", 1)[0]!);
    return Object.assign(new Error(text, cause && { cause }), {
      name,
      stack: [`${name}: ${text}`, ...framesOf(error)].join("\n"),
      ...((typeof code === "string" || typeof code === "number") && { code: clean(`${code}`) }),
    });
  }
  return chainOf(thrown).reduceRight(copy, undefined)!;
}

/** The messages of a `safeError` and its causes, in one line. */
export function describeSafeError(safe: Error): string {
  const reasons: string[] = [];
  for (let link: unknown = safe; link instanceof Error; link = link.cause)
    reasons.push(link.message);
  return joinReasons(reasons);
}

function framesOf({ stack, message }: Error): string[] {
  // A value in the message may look like a frame.
  const isFrame = (line: string): boolean =>
    line.startsWith("    at ") && !String(message).includes(line);
  return String(stack).split("\n").filter(isFrame).slice(0, MOST_FRAMES);
}

function valueHider(message: Private): (text: string) => string {
  const values = valuesOf(message);
  // Splitting a large payload is slow, and few texts have a word that calls for it.
  let words: Set<string> | undefined;
  const isValue = (word: string): boolean =>
    (word.length > 2 || /\d/.test(word)) &&
    values.includes(word) &&
    // A long word that is part of a value is one that a library cut short.
    (word.length > 7 || (words ??= new Set(values.match(WORD))).has(word));
  return (text) =>
    text
      .replace(QUOTED, (whole, quote: string, inner: string) =>
        NAME.test(inner) && !values.includes(inner.toLowerCase()) ? whole : quote + HIDDEN + quote,
      )
      .split(HIDDEN)
      .map((part) => part.replace(WORD, (word) => (isValue(word.toLowerCase()) ? HIDDEN : word)))
      .join(HIDDEN);
}

/** Every value in the message, in lower case. Keys stay readable in a log, unless they are data. */
function valuesOf({ payload, context, headers, orderKey }: Private): string {
  const values: string[] = [];
  const open = [payload, context, headers].map((text) => text && (parseJson(text) ?? text));
  open.push(orderKey);
  for (const value of open) {
    if (typeof value === "string" || typeof value === "number") values.push(String(value));
    else if (Array.isArray(value)) for (const item of value) open.push(item as object);
    else if (typeof value === "object" && value !== null) {
      for (const [key, item] of Object.entries(value)) {
        if (!/^[a-z_][\w-]*$/i.test(key)) values.push(key);
        open.push(item as object);
      }
    }
  }
  return values.join("\n").toLowerCase();
}
