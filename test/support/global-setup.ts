import type { TestProject } from "vitest/node";
import { hasPubsubEmulator, hasSpannerEmulator, HOW_TO_GET_EMULATORS } from "./google-emulators.js";
import { findPostgres, startCluster } from "./postgres-cluster.js";

declare module "vitest" {
  interface ProvidedContext {
    postgresUrl: string;
  }
}

export default async function setup(project: TestProject) {
  if (!hasSpannerEmulator || !hasPubsubEmulator) {
    console.warn(
      `An emulator of Google's is missing, so its tests are skipped. ${HOW_TO_GET_EMULATORS}`,
    );
  }
  if (!findPostgres() && !process.env.CI) {
    console.warn("PostgreSQL's server programs were not found, so its tests are skipped.");
    project.provide("postgresUrl", "");
    return;
  }
  const cluster = await startCluster({ fsync: "off" });
  project.provide("postgresUrl", cluster.url);
  return cluster.remove;
}
