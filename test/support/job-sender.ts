import { command, type Endpoint, type FlowOptions, type Service } from "twinbox";
import { expect } from "vitest";
import type { TestDatabase } from "./databases.js";
import { eventually, recordingLogger, testService } from "./services.js";

export interface JobOptions extends FlowOptions {
  readonly ratePerSecond?: number;
  readonly orderKey?: (data: unknown) => string;
}

/** The order key of "a1", "a2" and so on is "a". */
export const firstLetter = (data: unknown) => String(data).charAt(0);

export const numbered = (prefix: string, count: number) =>
  Array.from({ length: count }, (_, index) => `${prefix}${index + 1}`);

/** An instance of the service "shop", which sends strings to `url` as the command "job". */
export async function jobSender(
  db: Pick<TestDatabase, "open">,
  url: string | Endpoint,
  options?: JobOptions,
) {
  const job = command("job", { to: "worker", path: "/job", ...options });
  const logger = recordingLogger();
  const shop = testService({
    name: "shop",
    store: db.open(),
    sends: [job],
    urls: { worker: url },
    logger,
  });
  await shop.migrate();
  const send = (...data: string[]) => shop.transaction((tx) => shop.sendMany(tx, job, data));
  return { shop, job, send, log: logger.lines };
}

/** Waits until the service holds just so many messages. */
export function untilCounts(service: Pick<Service, "status">, pending = 0, dead = 0) {
  return eventually(async () => expect(await service.status()).toMatchObject({ pending, dead }));
}
