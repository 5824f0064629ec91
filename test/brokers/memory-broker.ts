// A whole broker that twinbox pulls from, written as an outside author would: from public exports alone.
import { setTimeout as sleep } from "node:timers/promises";
import type { Broker, Message, Outlet, Receipt, Result, Route, Source } from "twinbox/adapter";

const BATCH_SIZE = 10;
const POLL_MS = 10;

interface Entry {
  readonly message: Message;
  hiddenUntil: number;
  receives: number;
}

class MemoryQueue implements Source {
  readonly #entries = new Map<string, Entry>();
  #lastId = 0;

  add(message: Message): void {
    this.#entries.set(String(++this.#lastId), { message, hiddenUntil: 0, receives: 0 });
  }

  async receive(hold: number, wait: number, signal?: AbortSignal): Promise<Receipt[]> {
    const deadline = Date.now() + wait;
    for (;;) {
      const receipts = this.#take(hold);
      if (receipts.length > 0 || Date.now() >= deadline) return receipts;
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  async ack(receipts: readonly Receipt[]): Promise<void> {
    for (const { id } of receipts) this.#entries.delete(id);
  }

  async extend(receipts: readonly Receipt[], ms: number): Promise<void> {
    for (const { id } of receipts) {
      const entry = this.#entries.get(id);
      if (entry) entry.hiddenUntil = Date.now() + ms;
    }
  }

  async count(): Promise<number> {
    return this.#entries.size;
  }

  /** Gives out only the oldest message of each order key. */
  #take(hold: number): Receipt[] {
    const keys = new Set<string>();
    const receipts: Receipt[] = [];
    for (const [id, entry] of this.#entries) {
      const { message } = entry;
      if (message.orderKey !== undefined) {
        if (keys.has(message.orderKey)) continue;
        keys.add(message.orderKey);
      }
      if (entry.hiddenUntil > Date.now()) continue;
      entry.hiddenUntil = Date.now() + hold;
      if (receipts.push({ id, message, isRedelivered: entry.receives++ > 0 }) === BATCH_SIZE) break;
    }
    return receipts;
  }
}

function outletTo(queues: ReadonlySet<MemoryQueue>): Outlet {
  return {
    batchSize: BATCH_SIZE,
    concurrency: 4,
    check() {},
    send: async (rows) =>
      rows.map((row): Result => {
        if (queues.size === 0)
          return { kind: "outage", error: `The topic "${row.type}" has no subscription yet.` };
        for (const queue of queues) queue.add(row);
        return { kind: "delivered" };
      }),
  };
}

function entryOf<T>(map: Map<string, T>, key: string, create: () => T): T {
  if (!map.has(key)) map.set(key, create());
  return map.get(key)!;
}

/** The services that are given one result share its queues and topics. */
export function memoryBroker(): Broker {
  const queues = new Map<string, MemoryQueue>();
  const topics = new Map<string, Set<MemoryQueue>>();
  const subscribersOf = (event: string) => entryOf(topics, event, () => new Set<MemoryQueue>());
  return {
    bind({ name: service, subscribes }) {
      const queueOf = ({ name }: Route) =>
        entryOf(queues, `${service}/${name}`, () => new MemoryQueue());
      return {
        name: "memory",
        limits: { payloadBytes: 1024 * 1024, metadataBytes: 8 * 1024 },
        outlet: (declaration) =>
          outletTo(
            declaration.kind === "command"
              ? new Set([queueOf(declaration)])
              : subscribersOf(declaration.name),
          ),
        source: queueOf,
        async register() {
          for (const route of subscribes) subscribersOf(route.event.name).add(queueOf(route));
        },
        async close() {},
      };
    },
  };
}
