import { codeOf, TwinboxError } from "../../contracts/errors.js";

export const RECORD_BYTES: number = 16 * 1024 * 1024;

// The last two are the driver's, for a command that overflows its buffer.
const CODES: readonly unknown[] = [
  10_334,
  17_419,
  17_420,
  "ERR_OUT_OF_RANGE",
  "ERR_BUFFER_OUT_OF_BOUNDS",
];

export function isTooLarge(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const words = /object to insert too large|is larger than|offset is out of bounds/i;
  return CODES.includes(codeOf(error)) || words.test(error.message);
}

export function recordTooLarge(cause?: unknown): TwinboxError {
  return new TwinboxError(
    "TOO_LARGE",
    `With its pending messages the record would outgrow MongoDB's ${RECORD_BYTES} bytes, so nothing ` +
      `was written. Let a relay publish the record's messages, replay or discard its dead letters, ` +
      `or send references in place of large payloads.`,
    { cause },
  );
}
