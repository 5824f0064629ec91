import type { Spanner } from "@google-cloud/spanner";
import { command } from "twinbox";
import { spanner } from "twinbox/spanner";
import { expect, onTestFinished, test, vi } from "vitest";
import { grpcGate } from "../support/grpc-gate.js";
import { movableClock } from "../support/movable-clock.js";
import { eventually, recordingLogger, routeServer, testService } from "../support/services.js";
import { spannerClient, spannerDatabase } from "../support/spanner-database.js";

const jobs = { service: "shop", name: "jobs", kind: "command" } as const;
const [PERMISSION_DENIED, UNAVAILABLE] = [7, 14];

export function refusalSuite(Client: typeof Spanner) {
  const job = command("job", { to: "shop", path: "/job" });

  async function behindGate() {
    const db = await spannerDatabase();
    await db.open().migrate();
    const gate = await grpcGate(db.address.host);
    // Left open: client 9.1 throws outside any promise if it is closed under a query.
    const client = spannerClient(gate.host, Client);
    const store = spanner(db.connect(client));
    // Closing deletes the sessions.
    onTestFinished(() => void (gate.status = undefined));
    const [logger, server] = [recordingLogger(), await routeServer()];
    const urls = { shop: server.url };
    const shop = testService({ name: "shop", store, sends: [job], receives: [job], urls, logger });
    return { gate, store, shop, server, log: logger.lines };
  }

  test("is asked a few times a second while it is unavailable", async () => {
    const { gate, store } = await behindGate();
    await store.rows.leases([jobs]);
    gate.status = UNAVAILABLE;
    // On a busy machine, a call may have time for only one request.
    await eventually(async () => {
      gate.refused = 0;
      await expect(store.rows.leases([jobs])).rejects.toThrow(/within 3000 ms|deadline/i);
      expect(gate.refused).toBeGreaterThan(1);
    });
    expect(gate.refused).toBeLessThan(16);
  });

  test("lets a relay start once its grant has spread", async () => {
    const { gate, shop, server, log } = await behindGate();
    const handle = vi.fn();
    server.mount(shop.handler(job, handle));
    // First, since the emulator loses a transaction of client 9 that overlaps one of the relay's.
    await shop.transaction((tx) => shop.send(tx, job, 1));
    gate.status = PERMISSION_DENIED;
    const starting = shop.relay();
    await eventually(() => expect(JSON.stringify(log)).toMatch(/PERMISSION_DENIED/));
    gate.status = undefined;
    await starting;
    await eventually(() => expect(handle).toHaveBeenCalled());
  });

  test("fails a relay's start within Cloud Run's four minutes if no grant comes", async () => {
    const { gate, shop, log } = await behindGate();
    const advance = movableClock();
    gate.status = PERMISSION_DENIED;
    const starting = shop.relay();
    await eventually(() => expect(log).not.toEqual([]));
    advance(215_000);
    await expect(starting).rejects.toThrow(/PERMISSION_DENIED/);
  });
}
