import type { Channel, ChannelModel, ConfirmChannel } from "amqplib";
import { codeOf, describeError } from "../../contracts/errors.js";
import { peerError } from "../../contracts/optional-peer.js";
import { inTime } from "../../contracts/time-limit.js";
import { type RabbitmqOptions, urlsOf } from "./options.js";

export const ACCESS_REFUSED = 403;
export const NOT_FOUND = 404;
export const PRECONDITION_FAILED = 406;

const ANSWER_MS = 10_000;
const GOODBYE_MS = 2000;
// A frozen relay keeps its queues from the next owner until the broker has missed two of these.
const HEARTBEAT_SECONDS = 5;

/** The reply code with which the broker closed a channel, if it did. */
export function replyCodeOf(error: unknown): unknown {
  return codeOf(error);
}

/** A channel, with what its user must know of the connection under it. */
export interface Line<C extends Channel = Channel> {
  readonly channel: C;
  /** Why it is closed, once it is. */
  readonly ending: Error | undefined;
  /** Why the broker has stopped reading from the connection, while it has. */
  readonly blockedBy: string | undefined;
  /** Waits for the broker's answer. If none comes in time, the connection is given up. */
  answer<T>(call: Promise<T>, ms?: number): Promise<T>;
  close(): Promise<void>;
}

/** Opens channels. They share a connection, which lasts as long as any of them, and is then made anew. */
export class Connector {
  readonly #options: RabbitmqOptions;
  readonly #urls: URL[];
  #current: Connection | undefined;

  constructor(options: RabbitmqOptions) {
    this.#options = options;
    this.#urls = urlsOf(options);
  }

  /** `onChange` is called when the line closes or is blocked. */
  open(onChange: () => void = () => {}): Promise<Line> {
    return this.#connection().open((model) => model.createChannel(), onChange);
  }

  openConfirming(onChange: () => void): Promise<Line<ConfirmChannel>> {
    return this.#connection().open((model) => model.createConfirmChannel(), onChange);
  }

  /** Makes one call on a channel of its own, since a refusal closes the channel. */
  async call<T>(work: (channel: Channel) => Promise<T>): Promise<T> {
    return this.keepingOpen(async () => {
      const line = await this.open();
      return line.answer(work(line.channel)).finally(() => line.close());
    });
  }

  /** Lets the calls that `work` makes one after another share a connection. */
  async keepingOpen<T>(work: () => Promise<T>): Promise<T> {
    const connection = this.#connection();
    connection.retain();
    return work().finally(() => connection.release());
  }

  async close(): Promise<void> {
    await this.#current?.close();
  }

  #connection(): Connection {
    if (!this.#current || this.#current.ending)
      this.#current = new Connection((signal) => this.#connect(signal));
    return this.#current;
  }

  async #connect(signal: AbortSignal): Promise<ChannelModel> {
    const { connect } = await loadClient();
    const failures: string[] = [];
    for (const url of [...this.#urls]) {
      signal.throwIfAborted();
      if (!url.searchParams.has("heartbeat"))
        url.searchParams.set("heartbeat", String(HEARTBEAT_SECONDS));
      const given = this.#options.socketOptions;
      const socketOptions = { noDelay: true, timeout: ANSWER_MS, ...given, signal };
      try {
        return await connect(url.href, socketOptions);
      } catch (error) {
        failures.push(`${url.host} (${describeError(error)})`);
        // A node that is down should not delay the next connection too.
        this.#urls.push(...this.#urls.splice(this.#urls.indexOf(url), 1));
      }
    }
    throw new Error(`There is no connection to RabbitMQ at ${failures.join(" or ")}.`);
  }
}

class Connection {
  ending: Error | undefined;
  readonly #socket = new AbortController();
  readonly #model: Promise<ChannelModel>;
  readonly #watchers = new Set<() => void>();
  #blockedBy: string | undefined;
  #closing: Promise<void> | undefined;
  #users = 0;

  constructor(connect: (signal: AbortSignal) => Promise<ChannelModel>) {
    this.#model = connect(this.#socket.signal).then((model) =>
      model
        .on("error", (error) => this.#end(error))
        .on("close", (error) => this.#end(error ?? new Error("The connection was closed.")))
        .on("blocked", (reason) => this.#setBlocked(reason))
        .on("unblocked", () => this.#setBlocked(undefined)),
    );
    this.#model.catch((error: Error) => this.#end(error));
  }

  retain(): void {
    this.#users++;
  }

  async release(): Promise<void> {
    if (--this.#users === 0) await this.close();
  }

  async open<C extends Channel>(
    create: (model: ChannelModel) => Promise<C>,
    onChange: () => void,
  ): Promise<Line<C>> {
    let [ending, released]: [Error?, Promise<void>?] = [];
    const state = () => ({ ending: ending ?? this.ending, blockedBy: this.#blockedBy });
    const onClose = (): void => {
      ending ??= this.ending ?? new Error("The connection to RabbitMQ was closed.");
      this.#watchers.delete(onChange);
      // Not within the client's own event, where it is still closing things.
      released ??= Promise.resolve().then(() => this.release());
      onChange();
    };
    this.retain();
    try {
      const model = await this.#model;
      if (this.#blockedBy !== undefined) throw blockedError(this.#blockedBy);
      const channel = await this.#answer(create(model), ANSWER_MS);
      // First, since the client's own listener fails the publishes, which then ask for the cause.
      channel.on("error", (error) => (ending ??= error)).prependListener("close", onClose);
      this.#watchers.add(onChange);
      return {
        channel,
        get ending() {
          return state().ending;
        },
        get blockedBy() {
          return state().blockedBy;
        },
        answer: (call, ms = ANSWER_MS) => this.#answer(call, ms),
        close: async () => {
          if (!state().ending) {
            ending = new Error("The channel was closed.");
            await this.#answer(channel.close(), GOODBYE_MS).catch(() => {});
          }
          await released;
        },
      };
    } catch (error) {
      await this.release();
      throw error;
    }
  }

  close(): Promise<void> {
    if (this.ending) return this.#closing ?? Promise.resolve();
    const ending = (this.ending = new Error("The connection to RabbitMQ was closed."));
    const goodbye = this.#model.then((model) => model.close());
    return (this.#closing = inTime("RabbitMQ", GOODBYE_MS, goodbye)
      .catch(() => {})
      .then(() => this.#end(ending)));
  }

  #answer<T>(call: Promise<T>, ms: number): Promise<T> {
    let hasAnswered = false;
    const answer = call.finally(() => (hasAnswered = true));
    return inTime("RabbitMQ", ms, answer).catch((error: Error) => {
      if (!hasAnswered) this.#end(error);
      throw error;
    });
  }

  #setBlocked(reason: string | undefined): void {
    this.#blockedBy = reason;
    for (const watcher of this.#watchers) watcher();
  }

  #end(cause: Error): void {
    this.ending ??= new Error(`The connection to RabbitMQ was lost: ${describeError(cause)}`);
    // The client only half closes its socket, which a blocked or vanished broker would leave open.
    this.#socket.abort();
  }
}

export function blockedError(reason: string): Error {
  return new Error(`RabbitMQ blocks publishers (${reason}). Messages wait until its alarm ends.`);
}

async function loadClient(): Promise<typeof import("amqplib")> {
  try {
    return await import("amqplib");
  } catch (cause) {
    throw peerError("amqplib", cause);
  }
}
