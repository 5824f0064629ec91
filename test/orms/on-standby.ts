import connect from "postgres";
import { postgres } from "twinbox/postgres";
import { describe, onTestFinished } from "vitest";
import { hasPostgres } from "../support/databases.js";
import { standbyTests } from "../support/standby-replicas.js";

describe.skipIf(!hasPostgres)("with postgres.js", () =>
  standbyTests((address, name) => {
    const sql = connect(address, { connection: { application_name: name } });
    onTestFinished(() => sql.end({ timeout: 0 }));
    return postgres(sql);
  }),
);
