// Calls into a process of the benchmark, so that each part has its own event loop and memory.
import { fork } from "node:child_process";
import { once } from "node:events";

export type Methods = Record<string, (...args: never[]) => unknown>;

export type Remote<Api extends Methods> = {
  [Name in keyof Api]: (...args: Parameters<Api[Name]>) => Promise<Awaited<ReturnType<Api[Name]>>>;
} & { exit(): Promise<void>; freeze(isFrozen: boolean): void };

/** Milliseconds on a clock that all processes of the machine share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

/** Starts a file that calls `serve`. It finds `settings` with `settingsOfProcess`. */
export async function remote<Api extends Methods>(file: URL, settings: unknown = null) {
  // V8 grows its young generation in a long run, which would look like memory of ours.
  const execArgv = [...process.execArgv, "--min-semi-space-size=16", "--max-semi-space-size=16"];
  const child = fork(file, [JSON.stringify(settings)], { execArgv });
  const exited = once(child, "exit");
  const waiting = new Map<number, (result: unknown) => void>();
  child.on("message", ([call, result]: [number, unknown]) => waiting.get(call)!(result));
  const answerTo = (call: number) =>
    Promise.race([
      new Promise((resolve) => waiting.set(call, resolve)),
      exited.then(() => Promise.reject(new Error(`${file.pathname} ended early.`))),
    ]);

  const api: Record<string, unknown> = {
    freeze: (isFrozen: boolean) => child.kill(isFrozen ? "SIGSTOP" : "SIGCONT"),
    async exit() {
      child.kill("SIGCONT");
      if (child.connected) child.disconnect();
      await exited;
    },
  };
  for (const name of (await answerTo(0)) as string[]) {
    api[name] = (...args: unknown[]) => {
      child.send([waiting.size, name, args]);
      return answerTo(waiting.size);
    };
  }
  return api as Remote<Api>;
}

export const settingsOfProcess = <Settings>() => JSON.parse(process.argv[2]!) as Settings;

/** Answers the parent's calls. A method that throws ends the process, and so the benchmark. */
export function serve<Api extends Methods>(api: Api) {
  process.on("disconnect", () => process.exit());
  process.on("message", async ([call, name, args]: [number, string, never[]]) => {
    process.send!([call, await api[name]!(...args)]);
  });
  process.send!([0, Object.keys(api)]);
  return api;
}
