#!/usr/bin/env node
import { CommanderError } from "commander";
import { describeError, type TwinboxError } from "../contracts/errors.js";
import { atMost } from "../relay/timing.js";
import { flushSdk } from "../telemetry/sdk.js";
import { printable } from "./output.js";
import { createProgram } from "./program.js";

const FAILED = 1;
const MISUSED = 2;
const FLUSH_MS = 2000;

// `twinbox dead list | head` closes the pipe early, which is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) =>
  process.exit(error.code === "EPIPE" ? 0 : FAILED),
);

const program = createProgram();
let exitCode = 0;
try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    exitCode = error.exitCode === 0 ? 0 : MISUSED;
  } else {
    // By name, since the config may have loaded another copy of the package.
    const code =
      error instanceof Error && error.name === "TwinboxError"
        ? ` (${(error as TwinboxError).code})`
        : "";
    console.error(
      process.env.TWINBOX_DEBUG ? error : `error: ${printable(describeError(error))}${code}`,
    );
    const { isUnread } = await import("./env-files.js");
    if (program.args[0] !== "init" && !program.opts().envFile && isUnread(".env")) {
      console.error(".env was not read. If the config needs its variables, add: --env-file .env");
    }
    exitCode = FAILED;
  }
}

// An SDK exports in batches, and the exit below would cut every trace of the last one.
await atMost(FLUSH_MS, flushSdk());
// The config's pool is not ours to end, and it would keep the process alive.
await Promise.all(
  [process.stdout, process.stderr].map(
    (stream) => new Promise((flushed) => stream.write("", flushed)),
  ),
);
process.exit(exitCode || process.exitCode);
