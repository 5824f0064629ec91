// Goes into a scratch build, where each export wraps one of the package's factories.
import { writeFileSync } from "node:fs";
import type { Broker, Store } from "twinbox";
import type { Outlet } from "twinbox/adapter";
import type { Wiring } from "../../dist/service/wiring.js";

type Connection = Awaited<ReturnType<Store["connect"]>>;

let hasBitten = false;

/** Replaces a method of a seam. The first call leaves a file, which shows that the patch applied. */
function patch<Seam extends object, Name extends keyof Seam & string>(
  seam: Seam,
  name: Name,
  change: (original: Seam[Name]) => Seam[Name],
): void {
  const original = seam[name];
  if (typeof original !== "function") throw new Error(`The seam has no ${name}() to patch.`);
  const changed = change(original.bind(seam)) as (...given: unknown[]) => unknown;
  seam[name] = ((...given: unknown[]) => (bite(), changed(...given))) as Seam[Name];
}

function bite(): void {
  if (!hasBitten) writeFileSync(new URL("bitten", import.meta.url), "");
  hasBitten = true;
}

const onConnection = (harm: (connection: Connection) => void) => (store: Store) => {
  const connect = store.connect.bind(store);
  store.connect = async () => {
    const connection = await connect();
    harm(connection);
    return connection;
  };
};

const onOutlets = (harm: (outlet: Outlet) => void) => (broker: Broker) => {
  const bind = broker.bind.bind(broker);
  broker.bind = (...given) => {
    const bound = bind(...given);
    const outletOf = bound.outlet.bind(bound);
    bound.outlet = (declaration: unknown) => {
      const outlet = outletOf(declaration as never);
      harm(outlet);
      return outlet;
    };
    return bound;
  };
};

export const SABOTAGE = {
  "send-outside-transaction": (store: Store) =>
    patch(
      store,
      "write",
      (write) => (_, lane, batch) => store.transaction((own) => write(own, lane, batch)),
    ),

  "settle-before-delivery": onConnection((connection) =>
    patch(connection, "read", (read) => async (lane, request) => {
      const page = await read(lane, request);
      const outcomes = page.rows
        .filter(({ orderKey }) => orderKey === undefined)
        .map(({ position }) => ({ kind: "delivered" as const, position }));
      await connection.settle(lane, outcomes, undefined);
      return page;
    }),
  ),

  "no-inbox": (store: Store) =>
    patch(store.inbox, "once", () => (_, work) => store.transaction(work).then(() => "taken")),

  "no-fencing": onConnection((connection) => {
    // With this, a relay whose lease has run out waits for the store's word before it lets go.
    Object.assign(connection, { hasOneWriter: true });
    patch(
      connection,
      "renew",
      (renew) => (leases, ms) => renew(leases, ms).then(() => [...leases]),
    );
    patch(connection, "settle", (settle) => (lane, outcomes) => settle(lane, outcomes, undefined));
  }),

  "no-cursor-rewind": onConnection((connection) =>
    patch(
      connection,
      "read",
      (read) => (lane, request) => read(lane, { ...request, rewind: false }),
    ),
  ),

  "ignore-partial-failure": onOutlets((outlet) => {
    patch(outlet, "send", (send) => async (rows, lease) => {
      const results = await send(rows, lease);
      const success = results.find(({ kind }) => kind === "delivered");
      return results.map((result) => success ?? result);
    });
  }),

  "ignore-order": (store: Store) =>
    patch(store, "write", (write) => (tx, lane, batch) => {
      const messages = batch.messages.map((message) => ({ ...message, orderKey: undefined }));
      return write(tx, lane, { ...batch, messages });
    }),

  // No seam sees a lane's rate, so this one reaches into the service.
  "ignore-rate": (service: Record<symbol, Wiring>) => {
    for (const plan of service[Symbol.for("twinbox.wiring")]!.binding.lanes) {
      if (plan.flow.ratePerSecond === Infinity) continue;
      bite();
      Object.assign(plan, { flow: { ...plan.flow, ratePerSecond: Infinity } });
    }
  },
};
