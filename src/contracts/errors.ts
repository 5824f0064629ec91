import { inspect } from "node:util";

export type ErrorCode =
  | "ASYNC_SCHEMA"
  | "CLASHING_DECLARATIONS"
  | "DELAY_WITH_ORDER_KEY"
  | "FAILED_RESPONSE"
  | "FILTER_REQUIRED"
  | "HANDLER_ABANDONED"
  | "HUB_REQUIRED"
  | "INVALID_CONTEXT"
  | "INVALID_DURATION"
  | "INVALID_GROUP_KEY"
  | "INVALID_HEADER"
  | "INVALID_ID"
  | "INVALID_KEY"
  | "INVALID_OPTION"
  | "INVALID_ORDER_KEY"
  | "INVALID_PAYLOAD"
  | "INVALID_REPLACE_KEY"
  | "MISSING_KEY"
  | "MISSING_PACKAGE"
  | "MISSING_URL"
  | "NESTED_TRANSACTION"
  | "NOT_COMMITTED"
  | "NOT_DECLARED"
  | "NOT_EMPTY"
  | "NOT_IN_TRANSACTION"
  | "NOT_JSON"
  | "NOT_MIGRATED"
  | "RESERVED_HEADER"
  | "REUSED_ID"
  | "STILL_IN_USE"
  | "STORE_BUSY"
  | "TABLES_TOO_NEW"
  | "TOO_LARGE"
  | "UNAUTHENTICATED"
  | "UNSUPPORTED";

/** A refusal by twinbox. `code` is stable; the message names the cause and the way out. */
export class TwinboxError extends Error {
  override readonly name = "TwinboxError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Thrown by a handler to make its message a dead letter at once. */
export class GiveUp extends Error {
  override readonly name = "GiveUp";
}

/** Also by name, since a shared module may throw it from another copy of the package. */
export function isGiveUp(error: unknown): boolean {
  return error instanceof GiveUp || (error instanceof Error && error.name === "GiveUp");
}

/** A short rendering of a value at fault, for an error message. */
export function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(clip(value, 80));
  return clip(inspect(value, { depth: 0, breakLength: Infinity }), 80);
}

/** One line about anything thrown, safe to store in any database and to print. */
export function describeError(error: unknown): string {
  // A refused connection to a name with two addresses has no message of its own.
  if (error instanceof AggregateError && !error.message) return describeError(error.errors[0]);
  const text = error instanceof Error ? String(error.message || error.name) : error;
  return (typeof text === "string" ? clip(text, 1000) : show(text)).replace(/\p{Cc}+/gu, " ");
}

function clip(text: string, length: number): string {
  return (text.length > length ? `${text.slice(0, length)}…` : text).toWellFormed();
}

/** By property, since the error may be of a driver, or of another copy of the package. */
export function codeOf(error: unknown): unknown {
  return (error as { code?: unknown } | undefined)?.code;
}
