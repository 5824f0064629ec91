import { spawn } from "node:child_process";
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { tempFolder } from "../support/databases.js";
import { eventually } from "../support/services.js";

const EXAMPLES = fileURLToPath(new URL("../../examples", import.meta.url));

export const GOOGLE_CLIENTS = "@google-cloud|google-";
export const AWS_SDK = "@aws-sdk|@smithy";

/** The environment in which loading one of these packages fails any of a demo's processes. */
export const refusing = (...packages: string[]) => ({
  NODE_OPTIONS: `--import ${new URL("refuse-packages.js", import.meta.url)}`,
  REFUSED_PACKAGES: packages.join("|"),
});

/** Starts a demo as its npm script does, in a process group and a TMPDIR of its own. */
export function startDemo(env: NodeJS.ProcessEnv = {}, main = "demo/main.ts") {
  const temp = tempFolder();
  const child = spawn(process.execPath, ["--import", "tsx", main], {
    cwd: EXAMPLES,
    env: { ...process.env, TMPDIR: temp, ...env },
    detached: true,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => (output += text));
  }
  const exitCode = new Promise<number | null>((resolve) => child.on("close", resolve));
  onTestFinished(async () => {
    child.kill("SIGTERM");
    await exitCode;
  });

  const pids = () => [...output.matchAll(/\(pid (\d+)\)/g)].map((match) => Number(match[1]));
  const folders = () => readdirSync(temp).filter((name) => name.startsWith("twinbox-demo-"));
  return {
    exitCode,
    output: () => output,
    pids,
    folder: () => `${temp}/${folders()[0]}`,
    /** A negative id is a process group: the emulators are in that of the process that runs them. */
    leftovers: () => [
      ...pids()
        .flatMap((pid) => [pid, -pid])
        .filter(isRunning),
      ...folders(),
    ],
    said: (text: string) => eventually(() => expect(output).toContain(text), 90_000),
    /** A terminal signals the whole group. */
    pressCtrlC: () => process.kill(-child.pid!, "SIGINT"),
    /** The numbers on one line of the final table. */
    counts(name: string) {
      const line = output.split("\n").find((each) => each.startsWith(name));
      const [committed, handled, absorbed, lost, doneTwice] =
        line?.match(/\d+/g)?.map(Number) ?? [];
      return { committed, handled, absorbed, lost, doneTwice };
    },
  };
}

/** `duplicates` holds the fewest that the crashes must have forced, by line of the final table. */
export async function expectEachEffectOnce(
  demo: ReturnType<typeof startDemo>,
  duplicates: Record<string, number>,
) {
  expect(await demo.exitCode, demo.output()).toBe(0);
  for (const [name, committed] of Object.entries({
    "confirmation mails": 20,
    payments: 20,
    "points accounts": 20,
    "notification settings": 20,
    "referral codes": 20,
    analytics: 10,
  })) {
    const { absorbed, ...counts } = demo.counts(name);
    expect(counts, name).toEqual({ committed, handled: committed, lost: 0, doneTwice: 0 });
    expect(absorbed, name).toBeGreaterThanOrEqual(duplicates[name] ?? 0);
  }
}

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
