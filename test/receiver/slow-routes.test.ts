import { command, type Store } from "twinbox";
import { mongodb } from "twinbox/mongodb";
import { postgres } from "twinbox/postgres";
import { spanner } from "twinbox/spanner";
import { describe, expect, onTestFinished, test } from "vitest";
import { hasPostgres, postgresDatabase, testPool } from "../support/databases.js";
import { hasSpannerEmulator } from "../support/google-emulators.js";
import { useMongod } from "../support/mongodb-database.js";
import { hasMongod } from "../support/mongodb.js";
import { jobRequest, outcomeOf } from "../support/requests.js";
import { eventually, latch, testService } from "../support/services.js";
import { spannerDatabase } from "../support/spanner-database.js";

const POOL_SIZE = 10;

/** Slow routes fill up one after another. The last route is then served while they all still run. */
async function expectQuickRouteServed(store: Store, routeCount: number) {
  const routes = Array.from({ length: routeCount }, (_, n) =>
    command(`route-${n}`, { to: "shop", path: `/route-${n}` }),
  );
  const shop = testService({ name: "shop", store, receives: routes });
  await shop.migrate();
  const [release, started] = [latch(), new Set<number>()];
  const handlers = routes.map((route, n) =>
    shop.handler(route, () => (started.add(n), n < 3 ? release.opened : undefined)),
  );
  const call = async (n: number, id: string) =>
    outcomeOf(
      handlers[n]!(await jobRequest({ headers: { "ce-type": `route-${n}`, "ce-id": id } })),
    );

  const slow: Promise<string>[] = [];
  onTestFinished(async () => (release.open(), void (await Promise.all(slow))));
  for (const n of [0, 1, 2]) {
    for (let id = 0; id < POOL_SIZE; id++) slow.push(call(n, `m${id}`));
    await eventually(() => expect(started).toContain(n), 15_000);
  }
  for (const id of ["a", "b", "c"]) expect(await call(routeCount - 1, id)).toBe("204");
}

describe("three slow routes leave room for a quick one, in a pool of 10,", () => {
  test.skipIf(!hasPostgres).for([4, 20])("on PostgreSQL, among %i routes", async (routeCount) => {
    const pool = testPool((await postgresDatabase()).address, { max: POOL_SIZE });
    await expectQuickRouteServed(postgres(pool), routeCount);
  });

  test.skipIf(!hasSpannerEmulator)("on Spanner", async () => {
    const { connect } = await spannerDatabase();
    await expectQuickRouteServed(spanner(connect(undefined, { max: POOL_SIZE })), 4);
  });

  describe.skipIf(!hasMongod)("on MongoDB", () => {
    const { database } = useMongod("replica set");
    test("where a transaction holds no connection", () =>
      expectQuickRouteServed(mongodb(database().connect({ maxPoolSize: POOL_SIZE })), 4));
  });
});
