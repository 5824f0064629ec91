import { setTimeout as sleep } from "node:timers/promises";
import type { Lane, Row } from "../ports/lane.js";
import type { Logger } from "../ports/logger.js";
import type { Queue, Receipt } from "../ports/queue.js";
import type { Outcome } from "../ports/relay-connection.js";
import { type SendKey, sendKeyOf } from "../ports/send-key.js";
import type { Failures, LastFailure } from "../ports/store.js";
import { Fates } from "../telemetry/fates.js";
import { storeBackoff } from "./backoff.js";
import { atMost, Repeater } from "./timing.js";
import { Trouble } from "./trouble.js";

const PREFIX = "queue:";
const COUNT_WAIT_MS = 1000;
const MOST_PER_SLOT = 10;
const MOST_WAITING_BYTES = 8 * 1024 * 1024;
// A message that is still failing this close to the end of its retention moves to the store.
const EXPIRY_MARGIN_MS = 86_400_000;

export interface BridgeParts {
  readonly lane: Lane;
  readonly queue: Queue;
  readonly failures: Failures;
  /** How long a held message is hidden at a time, in milliseconds. */
  readonly hold: number;
  readonly logger: Logger;
  /** Called when a row has become ready, or the bridge has let go of a message. */
  readonly onChange: () => void;
}

interface Held {
  receipt: Receipt;
  /** The held messages of its order key, itself included. Only the first may start. */
  readonly line: Held[];
  row: Row | undefined;
}

export function isQueued(position: string): boolean {
  return position.startsWith(PREFIX);
}

/**
 * Shows a queue's messages to a lane as rows, and applies their outcomes to the queue. The queue
 * gives messages out without end, so attempts are counted and dead letters kept in the store.
 */
export class Bridge {
  readonly #parts: BridgeParts;
  readonly #held = new Map<string, Held>();
  readonly #lines = new Map<string, Held[]>();
  readonly #trouble: Trouble;
  readonly #fates: Fates;
  readonly #heartbeat = new Repeater(() => this.#extend());
  #extending: Promise<unknown> | undefined;

  constructor(parts: BridgeParts) {
    this.#parts = parts;
    const { service, name } = parts.lane;
    this.#trouble = new Trouble(parts.logger, { service, lane: name }, "Taking from the queue");
    this.#fates = new Fates(parts.logger, parts.lane);
    void this.#heartbeat.run();
  }

  get receipts(): Receipt[] {
    return [...this.#held.values()].map(({ receipt }) => receipt);
  }

  get size(): number {
    return this.#held.size;
  }

  /** Whether it holds work enough for `slots` at once. A key's messages fill only one. */
  hasWorkFor(slots: number): boolean {
    if (this.size < slots) return false;
    const held = [...this.#held.values()];
    const bytes = held.reduce((sum, { receipt }) => sum + receipt.message.payload.length, 0);
    const heads = held.filter((each) => each.line[0] === each).length;
    return heads >= slots || this.size >= MOST_PER_SLOT * slots || bytes >= MOST_WAITING_BYTES;
  }

  /** The rows that may start. */
  get rows(): Row[] {
    return [...this.#held.values()].flatMap(({ row }) => row ?? []);
  }

  accept(receipts: readonly Receipt[]): void {
    for (const receipt of receipts) {
      const known = this.#held.get(PREFIX + receipt.id);
      // It came again because an extension was late, and only the newest handle counts.
      if (known) {
        known.receipt = receipt;
        continue;
      }
      const key = receipt.message.orderKey;
      const line = (key !== undefined && this.#lines.get(key)) || [];
      if (key !== undefined) this.#lines.set(key, line);
      const held: Held = { receipt, line, row: undefined };
      this.#held.set(PREFIX + receipt.id, held);
      if (line.push(held) === 1) void this.#prepare(held);
    }
  }

  /** Safe to repeat after a rejection. */
  async settle(outcomes: readonly Outcome[]): Promise<void> {
    const leaving: Held[] = [];
    const applying = outcomes.map(async (outcome) => {
      const held = this.#held.get(outcome.position);
      if (!held) return;
      if (outcome.kind === "dead") await this.#keep(held, outcome);
      if (outcome.kind === "retry" && !this.#isNearExpiry(held, outcome.delay)) {
        return this.#giveBack(held, outcome);
      }
      if (outcome.kind === "retry") await this.#keep(held);
      leaving.push(held);
    });
    const results = await Promise.allSettled(applying);
    await this.#remove(leaving);
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  /** Stops extending, and forgets what it holds. */
  async close(): Promise<void> {
    this.#held.clear();
    this.#lines.clear();
    await this.#heartbeat.stop();
  }

  async #prepare(held: Held): Promise<void> {
    while (this.#isHeld(held)) {
      try {
        await this.#check(held);
        return this.#trouble.clear();
      } catch (error) {
        if (this.#isHeld(held)) await sleep(storeBackoff(this.#trouble.report(error)));
      }
    }
  }

  async #check(held: Held): Promise<void> {
    const { failures, onChange } = this.#parts;
    const { id, message, unreadable, receives } = held.receipt;
    if (unreadable !== undefined) {
      await this.#keep(held, { attempts: 0, error: unreadable });
      this.#fates.died(message, 0, unreadable);
      return this.#remove([held]);
    }
    const hasNoPast = receives === 1 && message.orderKey === undefined;
    const standing = hasNoPast
      ? undefined
      : await failures.look(this.#keyOf(held), message.orderKey);
    if (standing?.isSettled) this.#fates.duplicate(message);
    else if (standing?.isBlocked) this.#fates.parked(message);
    if (standing?.isSettled) return this.#remove([held]);
    if (standing?.isBlocked) return this.#keep(held).then(() => this.#remove([held]));
    held.row = { ...message, position: PREFIX + id, attempts: standing?.failures ?? 0 };
    onChange();
  }

  async #giveBack(
    held: Held,
    { attempts, delay }: Extract<Outcome, { kind: "retry" }>,
  ): Promise<void> {
    const { failures, queue } = this.#parts;
    if (held.row && attempts > held.row.attempts) {
      // A handler that runs on past its time-out may lock the count. Missing one only adds a try.
      await atMost(
        COUNT_WAIT_MS,
        failures.add(this.#keyOf(held)).catch(() => {}),
      );
    }
    // The later messages of its key go back with it, or they would pass it.
    const line = held.line.splice(0);
    for (const each of line) this.#forget(each);
    await this.#extending;
    // If this fails, they come back when their hold ends.
    await queue
      .hide(
        line.map(({ receipt }) => receipt),
        delay,
      )
      .catch((error: unknown) => this.#trouble.report(error));
    this.#parts.onChange();
  }

  async #remove(leaving: readonly Held[]): Promise<void> {
    if (leaving.length === 0) return;
    await this.#parts.queue.remove(leaving.map(({ receipt }) => receipt));
    for (const held of leaving) {
      held.line.shift();
      this.#forget(held);
      if (held.line[0]) void this.#prepare(held.line[0]);
    }
    this.#parts.onChange();
  }

  #forget({ receipt, line }: Held): void {
    this.#held.delete(PREFIX + receipt.id);
    if (line.length === 0 && receipt.message.orderKey !== undefined)
      this.#lines.delete(receipt.message.orderKey);
  }

  async #extend(): Promise<number> {
    const { queue, hold } = this.#parts;
    if (this.size > 0) {
      this.#extending = queue
        .hide(this.receipts, hold)
        .catch((error: unknown) => this.#trouble.report(error));
      await this.#extending;
    }
    return hold / 3;
  }

  #keep(held: Held, death?: LastFailure): Promise<void> {
    return this.#parts.failures.keep(
      this.#keyOf(held),
      held.receipt.message,
      death && { attempts: death.attempts, error: death.error },
    );
  }

  #isHeld(held: Held): boolean {
    return this.#held.get(PREFIX + held.receipt.id) === held;
  }

  #isNearExpiry({ receipt }: Held, delay: number): boolean {
    return Date.now() + delay > receipt.expiresAt - EXPIRY_MARGIN_MS;
  }

  #keyOf({ receipt: { message } }: Held): SendKey {
    const { service, name } = this.#parts.lane;
    return sendKeyOf({ service, route: name, producer: message.source, id: message.id }, message);
  }
}
