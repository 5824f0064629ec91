import type { Logger, LogMethod } from "../ports/logger.js";
import { withoutSecrets } from "./redact.js";
import { untraced } from "./sdk.js";

const WINDOW_MS = 60_000;
const LINES_PER_WINDOW = 10;

interface Window {
  count: number;
  last: object;
}

/** Summaries that are still to be written, by the call that writes each. */
const owed = new Set<() => void>();

function writeOwed(): void {
  for (const summarise of owed) summarise();
}

/**
 * Passes on ten lines a minute of each text and lane, and then a count of the rest. It takes
 * secrets out of `error`, and never throws: that would end the process from inside a relay.
 * Of a line that it holds back, it reads only `lane`.
 */
export function restrainedLogger(logger: Logger): Logger {
  function write(level: keyof Logger, fields: object, message: string, more?: object): void {
    new Promise((resolve) => {
      const line: { error?: unknown } = { ...fields, ...more };
      if (typeof line.error === "string") line.error = withoutSecrets(line.error);
      resolve(logger[level](line, message));
    }).catch(() => {});
  }

  function limited(level: keyof Logger): LogMethod {
    const windows = new Map<string, Window>();

    function open(key: string, message: string): Window {
      const window: Window = { count: 0, last: {} };
      function summarise(): void {
        windows.delete(key);
        owed.delete(summarise);
        if (owed.size === 0) process.off("exit", writeOwed);
        const heldBack = window.count - LINES_PER_WINDOW;
        if (heldBack > 0) write(level, window.last, message, { heldBack });
      }
      if (owed.size === 0) process.on("exit", writeOwed);
      owed.add(summarise);
      untraced(() => setTimeout(summarise, WINDOW_MS).unref());
      windows.set(key, window);
      return window;
    }

    return (fields, message) => {
      const key = `${(fields as { lane?: string }).lane} ${message}`;
      const window = windows.get(key) ?? open(key, message);
      window.last = fields;
      if (++window.count <= LINES_PER_WINDOW) write(level, fields, message);
    };
  }

  return {
    debug: (fields, message) => write("debug", fields, message),
    info: limited("info"),
    warn: limited("warn"),
    error: limited("error"),
  };
}
