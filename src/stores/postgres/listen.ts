import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ownPool } from "./own-pool.js";
import type { Client, Pool } from "./pg-types.js";
import { LEASE_STALL_MS } from "./postgres-leases.js";
import { checkOut, ignore, query, runOn, STALL_MS } from "./statements.js";

export const RECONNECT_MS = 1000;
const ECHO_MS = 1000;

export interface Listener {
  readonly quotedChannel: string;
  readonly wake: (key?: string) => void;
  /** Told when it begins and ceases to hear. */
  readonly onChange: (isListening: boolean) => void;
}

/**
 * Passes on a channel's notifications until `stop` aborts. It listens on the pool's one connection
 * without holding it, so the statements that others run there show a stall, and end it.
 */
export async function listen(
  pool: Pool,
  model: Pool,
  listener: Listener,
  stop: AbortSignal,
): Promise<void> {
  async function listenIfHeard(): Promise<"deaf" | void> {
    if (!(await isDirect(pool)) && !(await hearsEcho(model, stop))) return "deaf";
    return listenUntilEnd(pool, listener);
  }
  while (!stop.aborted) {
    // The relay polls meanwhile, and reports an outage from there.
    if ((await listenIfHeard().catch(ignore)) === "deaf") return;
    await sleep(RECONNECT_MS, undefined, { signal: stop }).catch(ignore);
  }
}

async function listenUntilEnd(
  pool: Pool,
  { quotedChannel, wake, onChange }: Listener,
): Promise<void> {
  const { ended } = await borrow(pool, async (client) => {
    const ended = new Promise((resolve) => client.on("end", resolve));
    client.on("notification", ({ payload }: { payload?: string }) => wake(payload || undefined));
    await query(client, `listen ${quotedChannel}`, [], LEASE_STALL_MS);
    return { ended };
  });
  onChange(true);
  // Whatever committed before now was announced to nobody.
  wake();
  await ended;
  onChange(false);
}

/** A pooler makes up the process id that it gives a client. */
function isDirect(pool: Pool): Promise<boolean> {
  return borrow(pool, async (client) => {
    const [[pid] = []] = await query(client, "select pg_backend_pid()", [], LEASE_STALL_MS);
    return Number(pid) === client.processID;
  });
}

// A pooler in transaction mode drops each notification with a warning in its log, for as long as
// the server's connection lives. So a channel of no further use is tried first, on a connection that
// runs nothing else: a statement could meet the notification by chance.
async function hearsEcho(model: Pool, stop: AbortSignal): Promise<boolean> {
  stop.throwIfAborted();
  const spare = ownPool(model, 2);
  const close = (): void => void spare.close();
  stop.addEventListener("abort", close);
  try {
    return await borrow(spare.pool, async (client) => {
      const channel = randomUUID();
      let isHeard = false;
      client.on("notification", () => (isHeard = true));
      await query(client, `listen "${channel}"`, [], STALL_MS);
      await runOn(spare.pool)("select pg_notify($1, '')", [channel]);
      await sleep(ECHO_MS, undefined, { signal: stop });
      return isHeard;
    });
  } finally {
    stop.removeEventListener("abort", close);
    close();
  }
}

async function borrow<T>(pool: Pool, work: (client: Client) => Promise<T>): Promise<T> {
  const checkout = await checkOut(pool, STALL_MS);
  try {
    const result = await work(checkout.client);
    checkout.release(false);
    return result;
  } catch (error) {
    checkout.release(true);
    throw error;
  }
}
