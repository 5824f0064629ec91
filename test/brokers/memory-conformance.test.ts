import type { Platform } from "twinbox/conformance";
import { sqliteDatabase } from "../support/databases.js";
import { commandConformance, eventConformance } from "./broker-conformance.js";
import { memoryBroker } from "./memory-broker.js";

async function createPlatform(): Promise<Platform> {
  const broker = memoryBroker();
  return {
    createStore: async () => (await sqliteDatabase()).open(),
    seamsOf: () => ({ broker }),
    deploy: (service) => service.migrate(),
  };
}

commandConformance(createPlatform);
eventConformance(createPlatform);
