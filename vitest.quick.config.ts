import { defineConfig } from "vitest/config";
import all from "./vitest.config.js";

// The core, on SQLite and PostgreSQL. A file that needs another server, a browser or many processes
// stays out, and so does one that spends most of its time waiting for leases and back-offs.
export default defineConfig({
  ...all,
  test: {
    ...all.test,
    include: [
      "test/{contracts,identity,map,receiver,sending}/*.test.ts",
      "test/end-to-end.test.ts",
      "test/brokers/builtin.test.ts",
      "test/console/{condition,format,server}.test.ts",
      "test/docs/{docs,faults}.test.ts",
      "test/doctor/{checks,routes}.test.ts",
      "test/fuzz/parsers.test.ts",
      "test/kit/kit.test.ts",
      "test/operations/{finding,pausing,retiring}.test.ts",
      "test/relay/{drain,flow,lane-runner,order,outages,pruning,retries}.test.ts",
      "test/simulation/simulation.test.ts",
      "test/stores/{conformance,postgres,sqlite}.test.ts",
      "test/telemetry/{logs,prometheus,traces}.test.ts",
    ],
  },
});
