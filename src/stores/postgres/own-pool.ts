import type { Client, Pool } from "./pg-types.js";
import { markAsOwn } from "./prepared.js";
import { ignore } from "./statements.js";

export const CONNECT_MS = 5000;
const GOODBYE_MS = 250;

export interface OwnPool {
  readonly pool: Pool;
  /** Ends every connection, however stalled. */
  close(): Promise<void>;
}

/**
 * A pool of twinbox's own, to the same server with the same credentials. On the application's
 * pool, a busy application would cost the relay its leases.
 */
export function ownPool(model: Pool, max: number): OwnPool {
  const SamePool = model.constructor as new (options: object) => Pool;
  const pool = new SamePool({
    ...model.options,
    // The pool hides it from the spread above.
    password: model.options.password,
    max,
    min: 0,
    allowExitOnIdle: true,
    binary: false,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    connectionTimeoutMillis: CONNECT_MS,
    idleTimeoutMillis: 10_000,
  });
  const clients = new Set<Client>();
  pool.on("error", ignore);
  pool.on("connect", (client: Client) => {
    markAsOwn(client);
    clients.add(client);
    client.on("end", () => clients.delete(client));
    // The application's hooks may matter, such as one that sets a role.
    model.emit("connect", client);
  });
  return {
    pool,
    async close() {
      const ended = [...clients].map(
        (client) => new Promise((resolve) => client.on("end", resolve)),
      );
      void pool.end().catch(ignore);
      // Idle sockets keep no process alive, so without this timer a script would end right here.
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, GOODBYE_MS);
        void Promise.all(ended).then(() => resolve(clearTimeout(timer)));
      });
      for (const client of clients) client.connection?.stream.destroy();
    },
  };
}
