import type { Receipt } from "../../src/ports/source.js";
import { contentOf, type Message } from "./message.js";
import type { Host, Scheduler } from "./scheduler.js";

const BATCH = 10;

interface Entry {
  readonly message: Message;
  heldUntil: number;
  /** The latest time that it was given out. Earlier receipts are void. */
  receipt?: Receipt;
  reader?: Host;
}

/** One FIFO queue, by the contract of `Source`. While any message of a key is held, the key gives no more. */
export class ModelBroker {
  readonly #clock: Scheduler;
  readonly #entries = new Map<string, Entry>();

  constructor(clock: Scheduler) {
    this.#clock = clock;
  }

  get messages() {
    return [...this.#entries.values()].map(({ message }) => message);
  }

  add(message: Message) {
    this.#entries.set(message.name, { message, heldUntil: 0 });
  }

  isHeldBy(reader: Host, { name }: Message) {
    const entry = this.#entries.get(name);
    return entry?.reader === reader && entry.heldUntil > this.#clock.now;
  }

  receive(reader: Host, hold: number) {
    const { now } = this.#clock;
    const entries = [...this.#entries.values()];
    const keyOf = ({ message }: Entry) => message.key ?? message;
    const locked = new Set(entries.filter(({ heldUntil }) => heldUntil > now).map(keyOf));
    const given = entries.filter((entry) => !locked.has(keyOf(entry))).slice(0, BATCH);
    return given.map((entry) => {
      const { name } = entry.message;
      const isRedelivered = entry.receipt !== undefined;
      this.#clock.note(`${reader.name} receives ${name}`);
      entry.heldUntil = now + hold;
      entry.reader = reader;
      return (entry.receipt = { id: name, message: contentOf(entry.message), isRedelivered });
    });
  }

  /** Gives the messages that it has forgotten. */
  ack(receipts: readonly Receipt[]) {
    const messages = this.#entriesOf(receipts).map(({ message }) => message);
    for (const { name } of messages) this.#entries.delete(name);
    return messages;
  }

  extend(receipts: readonly Receipt[], ms: number) {
    const { now } = this.#clock;
    for (const entry of this.#entriesOf(receipts))
      if (entry.heldUntil > now) entry.heldUntil = now + ms;
  }

  #entriesOf(receipts: readonly Receipt[]) {
    return receipts.flatMap((receipt) => {
      const entry = this.#entries.get(receipt.id);
      return entry?.receipt === receipt ? [entry] : [];
    });
  }
}
