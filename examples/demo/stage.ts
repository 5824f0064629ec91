import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import type { DemoPlatform, Deployable } from "./demo-platform.js";
import type { Child, Processes } from "./processes.js";
import { ServiceProxy } from "./proxy.js";
import type { RequestLog } from "./request-log.js";
import { waitUntil } from "./wait-until.js";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const inExamples = (path: string) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** What the stories share. */
export interface Stage {
  readonly processes: Processes;
  readonly requests: RequestLog;
  readonly platform: DemoPlatform;
  /** Creates the service's tables, queues and the like, so that its server and relay can start together. */
  deploy(service: Deployable, createTables: () => Promise<void>): Promise<void>;
}

export const urlVariableOf = (service: string) =>
  `${service.replaceAll("-", "_").toUpperCase()}_URL`;

export interface StagedService {
  readonly name: string;
  /** What the narration calls the process that `startRelay` starts. */
  readonly relayName: string;
  pathOf(file: string): string;
  holdAnswers: ServiceProxy["holdAnswers"];
  acceptedKeys(this: void): string[];
  /** Runs a TypeScript file of the examples on this service's behalf. */
  startProgram(role: string, file: string, args?: string[]): Child;
  /** Once `server` listens, it gets the requests to the service's URL. */
  routeTo(server: Child): Promise<Child>;
  startServer(): Promise<Child>;
  startRelay(...flags: string[]): Promise<Child>;
  post(path: string, body: object): Promise<void>;
}

/**
 * Gives the service in `folder` a URL and the means to run. The URL goes into the environment, as
 * MAIL_GATEWAY_URL for "orders/mail-gateway", for the configs that are loaded afterwards.
 */
export async function stageService({ processes, requests, platform }: Stage, folder: string) {
  const name = basename(folder);
  const proxy = new ServiceProxy((headers) => {
    const key = headers["idempotency-key"]?.toString();
    if (key) requests.record(name, key);
    return key;
  });
  const url = await proxy.listen();
  process.env[urlVariableOf(name)] = url;

  const staged: StagedService = {
    name,
    relayName: platform.relayStandIn?.name ?? "relay",
    pathOf: (file) => inExamples(`${folder}/${file}`),
    holdAnswers: () => proxy.holdAnswers(),
    acceptedKeys: () => requests.acceptedBy(name),

    startProgram: (role, file, args = []) =>
      processes.start(
        `${name} ${role}`,
        ["--import", import.meta.resolve("tsx"), inExamples(file), ...args],
        { TSX_TSCONFIG_PATH: inExamples("tsconfig.json") },
      ),

    async routeTo(server) {
      proxy.target = await server.printed(/(?<=listens on )\S+(?=\n)/);
      return server;
    },

    startServer: () => staged.routeTo(staged.startProgram("server", `${folder}/server.ts`)),

    async startRelay(...flags) {
      if (platform.relayStandIn) return platform.relayStandIn.start(staged);
      const config = staged.pathOf("twinbox.config.ts");
      const args = [CLI, "relay", "--config", config, "--no-health", ...flags];
      const relay = processes.start(`${name} relay`, args);
      await relay.printed(/Relaying the/);
      return relay;
    },

    async post(path, body) {
      const response = await fetch(url + path, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(body),
      });
      const answer = await response.text();
      if (!response.ok) throw new Error(`${name} answered ${response.status}: ${answer}`);
    },
  };
  return staged;
}

/** Name publishers before their subscribers: an event is in the hub before it leaves the outbox. */
export async function waitUntilDelivered(...services: Deployable[]) {
  for (const service of services) {
    await waitUntil(`${service.name} has nothing pending`, async () => {
      return (await service.status()).pending === 0;
    });
  }
}
