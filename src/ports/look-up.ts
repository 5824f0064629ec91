import type { Lane, Lease } from "./lane.js";
import type { RelayConnection } from "./relay-connection.js";
import type { Store } from "./store.js";

export async function withConnection<T>(
  store: Store,
  work: (connection: RelayConnection) => Promise<T>,
): Promise<T> {
  const connection = await store.connect();
  try {
    return await work(connection);
  } finally {
    await connection.close();
  }
}

/** A store without `operations` tells which leases are held, but not their tokens. */
export async function leasesIn(store: Store, lanes: readonly Lane[]): Promise<Lease[]> {
  if (store.operations) return store.operations.leases(lanes);
  const held = await withConnection(store, (connection) => connection.held(lanes));
  return held.map((lane) => ({ lane, token: "" }));
}
