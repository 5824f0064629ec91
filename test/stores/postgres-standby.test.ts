import { postgres } from "twinbox/postgres";
import { describe } from "vitest";
import { hasPostgres, testPool } from "../support/databases.js";
import { standbyTests } from "../support/standby-replicas.js";

describe.skipIf(!hasPostgres)("relays that stand by, with pg", () =>
  standbyTests((address, name) => postgres(testPool(address, { application_name: name }))),
);
