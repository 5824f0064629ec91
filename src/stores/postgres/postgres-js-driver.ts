import { setTimeout as sleep } from "node:timers/promises";
import { peerError } from "../../contracts/optional-peer.js";
import { within } from "../../contracts/time-limit.js";
import type { Connections, Driver } from "./driver.js";
import { RECONNECT_MS } from "./listen.js";
import { asText } from "./orms/as-text.js";
import { type Sql, textRows } from "./orms/postgres-js.js";
import { CONNECT_MS } from "./own-pool.js";
import { LEASE_STALL_MS } from "./postgres-leases.js";
import { CONFLICT_TRIES, explained, ignore, isConflict, type Run, STALL_MS } from "./statements.js";

type Connect = (options: object) => Sql;

export function postgresJsDriver(source: Sql): Driver {
  const pooled = runOn(() => source);
  return {
    source,
    async run(statement, ...rest) {
      if (typeof statement !== "string" || !statement.startsWith("begin")) {
        return pooled(statement, ...rest);
      }
      // postgres.js takes a script with a transaction only where it has a single connection.
      const alone = open(source, 1);
      return alone.run(statement, ...rest).finally(() => alone.close());
    },
    open: (max) => open(source, max),
  };
}

function runOn(current: () => Sql | Promise<Sql>, onStall: (sql: Sql) => void = ignore): Run {
  return async (statement, values = [], timeout = STALL_MS) => {
    const text = typeof statement === "string" ? statement : statement.text;
    for (let tries = 1; ; tries++) {
      const sql = await current();
      try {
        return await within(timeout, textRows(sql, text, asText(values)), () => {
          onStall(sql);
          return new Error(`PostgreSQL gave no answer within ${timeout} ms.`);
        });
      } catch (error) {
        if (!isConflict(error) || tries === CONFLICT_TRIES) throw explained(error);
      }
    }
  };
}

function open(model: Sql, max: number): Connections {
  let own: Sql | undefined;
  let isClosed = false;
  let onNotify: (key: string) => void = ignore;
  let onClose = ignore;
  async function current(): Promise<Sql> {
    const connect = await load();
    if (isClosed) throw new Error("The connection to PostgreSQL was closed.");
    return (own ??= connect({
      ...model.options,
      max,
      min: 0,
      idle_timeout: 10,
      connect_timeout: CONNECT_MS / 1000,
      query_timeout: 0,
      // The relay has its own pauses, and must find the server as soon as it is back.
      backoff: () => 0.1,
      shared: { retries: 0, typeArrayMap: {} },
      transform: { column: {}, value: {}, row: {} },
      onnotice: ignore,
      // Its own listen() would open a second connection.
      onnotify: (_channel: string, key: string) => onNotify(key),
      onclose: () => onClose(),
    }));
  }
  // postgres.js cannot drop one connection, so a stalled one takes the others with it.
  function drop(sql: Sql | undefined): Promise<void> | undefined {
    if (own === sql) {
      own = undefined;
      onClose();
    }
    return sql?.end({ timeout: 0 }).catch(ignore);
  }
  const run = runOn(current, (sql) => void drop(sql));
  return {
    run,
    // It never claims to be listening: postgres.js would not tell of a pooler.
    async listen({ quotedChannel, wake }, stop) {
      onNotify = (key) => wake(key || undefined);
      while (!stop.aborted) {
        const closed = new Promise<void>((resolve) => (onClose = resolve));
        // The relay polls meanwhile, and reports an outage from there.
        await run(`listen ${quotedChannel}`, [], LEASE_STALL_MS).then(() => {
          // Whatever committed before now was announced to nobody.
          wake();
          return closed;
        }, ignore);
        await sleep(RECONNECT_MS, undefined, { signal: stop }).catch(ignore);
      }
    },
    async close() {
      isClosed = true;
      await drop(own);
    },
  };
}

// The cast spares the compiler the package's types.
async function load(): Promise<Connect> {
  try {
    // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-assertion
    return ((await import("postgres" as string)) as { default: Connect }).default;
  } catch (cause) {
    throw peerError("postgres", cause);
  }
}
