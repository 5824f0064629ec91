import { within } from "../../contracts/time-limit.js";
import { notMigrated } from "../../contracts/store-errors.js";
import { dropDeadSockets } from "./dead-sockets.js";
import type { Database, Fields, Session } from "./mongodb-types.js";

export const STALL_MS = 10_000;
export const PATIENT_MS = 60_000;
export const DUPLICATE_KEY = 11_000;
export const FAILED_VALIDATION = 121;
export const MAJORITY = { w: "majority" } as const;
export const BYTEWISE = { locale: "simple" } as const;

/** Every option that a cursor would otherwise inherit from the application's client. */
export const OWN_OPTIONS: object = {
  readPreference: "primary",
  readConcern: { level: "majority" },
  raw: false,
  useBigInt64: false,
  promoteLongs: true,
  promoteValues: true,
  ignoreUndefined: true,
  // One string that is not UTF-8 would otherwise fail its whole batch.
  enableUtf8Validation: false,
};

export interface Statement {
  readonly q: object;
  readonly u: object;
  readonly upsert?: boolean;
  readonly multi?: boolean;
  readonly hint?: string;
}

export interface Server {
  /** By its own clock, in milliseconds since the epoch. */
  readonly now: number;
  readonly kind: "standalone" | "replica set" | "sharded cluster";
}

interface Hello {
  readonly localTime: Date;
  readonly setName?: string;
  /** Set on a member that has no configuration yet. */
  readonly isreplicaset?: boolean;
  readonly msg?: string;
}

interface Written {
  readonly n: number;
  readonly writeErrors?: readonly { code: number; errmsg: string; errInfo?: object }[];
}

/** twinbox's own calls: on the primary, with majority concerns, and within a deadline. */
export class Calls {
  readonly db: Database;
  readonly #ms: number;
  readonly #session: Session | undefined;

  constructor(db: Database, ms: number = STALL_MS, session?: Session) {
    this.db = db;
    this.#ms = ms;
    this.#session = session;
  }

  withDeadline(ms: number): Calls {
    return new Calls(this.db, ms, this.#session);
  }

  /** For writes that are part of the session's transaction. */
  inside(session: Session): Calls {
    return new Calls(this.db, this.#ms, session);
  }

  get isInside(): boolean {
    return this.#session !== undefined;
  }

  command<Reply>(command: object): Promise<Reply> {
    return this.inTime((signal) =>
      this.db.command(
        { ...command, maxTimeMS: this.#ms },
        { ...OWN_OPTIONS, session: this.#session, signal },
      ),
    );
  }

  write<Reply>(command: object): Promise<Reply> {
    // The driver joins a command to its transaction only as it sends it. With `autocommit`, one that
    // misses the transaction is refused by the server, where it would have committed by itself.
    const terms = this.#session ? { autocommit: false } : { writeConcern: MAJORITY };
    return this.command({ ...command, ...terms });
  }

  async server(): Promise<Server> {
    const { localTime, setName, isreplicaset, msg } = await this.command<Hello>({ hello: 1 });
    const now = localTime.getTime();
    if (msg === "isdbgrid") return { now, kind: "sharded cluster" };
    return { now, kind: setName || isreplicaset ? "replica set" : "standalone" };
  }

  aggregate<Found>(name: string, pipeline: readonly object[], hint?: string): Promise<Found[]> {
    return this.inTime((signal) =>
      this.db
        .collection(name)
        .aggregate(pipeline, { ...this.#reading(signal), hint })
        .toArray(),
    );
  }

  find<Found>(name: string, filter: object, options: object = {}): Promise<Found[]> {
    return this.inTime((signal) =>
      this.db
        .collection(name)
        .find(filter, { ...this.#reading(signal), ...options })
        .toArray(),
    );
  }

  async ids(name: string, filter: object, options: object): Promise<string[]> {
    const terms = { ...options, projection: { _id: 1 } };
    return (await this.find<{ _id: string }>(name, filter, terms)).map(({ _id }) => _id);
  }

  /** Gives how many documents matched. */
  async update(
    name: string,
    statements: readonly Statement[],
    terms: object = {},
  ): Promise<number> {
    if (statements.length === 0) return 0;
    const updates = statements.map((statement) => ({ ...statement, collation: BYTEWISE }));
    return countOf(await this.write({ update: name, updates, ...terms }));
  }

  /** Updates one document, and gives it as it then is. */
  async modify<Found>(name: string, { q, u, upsert }: Statement): Promise<Found | undefined> {
    const command = { findAndModify: name, query: q, update: u, upsert, new: true };
    return (await this.write<{ value: Found | null }>(command)).value ?? undefined;
  }

  async remove(name: string, q: object, hint?: string): Promise<number> {
    return countOf(await this.write({ delete: name, deletes: [{ q, limit: 0, hint }] }));
  }

  #reading(signal: AbortSignal): Fields {
    return { ...OWN_OPTIONS, collation: BYTEWISE, batchSize: 5000, maxTimeMS: this.#ms, signal };
  }

  // The signal makes the driver drop a stalled socket, and send nothing that is still queued.
  async inTime<Reply>(call: (signal: AbortSignal) => Promise<unknown>): Promise<Reply> {
    const deadline = new AbortController();
    try {
      return (await within(this.#ms, call(deadline.signal), () => {
        deadline.abort(noAnswer(this.#ms));
        void dropDeadSockets(this.db);
        return deadline.signal.reason as Error;
      })) as Reply;
    } catch (error) {
      throw explained(error);
    }
  }
}

export function noAnswer(ms: number): Error {
  return new Error(`MongoDB did not answer within ${ms} ms.`);
}

/** In a pipeline, text that starts with "$" would otherwise be read as a field's path. */
export function literal(value: unknown): object {
  return { $literal: value };
}

export function literals(fields: object): Fields {
  return Object.fromEntries(
    Object.entries(defined(fields)).map(([name, value]) => [name, literal(value)]),
  );
}

export function defined(fields: object): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

export function fromNow(ms: number): object {
  return { $add: ["$$NOW", Math.ceil(ms)] };
}

export function ignore(): void {}

function countOf({ n, writeErrors: [failure] = [] }: Written): number {
  if (!failure) return n;
  const { errmsg, code, errInfo } = failure;
  throw explained(Object.assign(new Error(errmsg), { code, errInfo }));
}

function explained(error: unknown): unknown {
  const lacksIndex = error instanceof Error && /hint provided does not/.test(error.message);
  return lacksIndex ? notMigrated(error) : error;
}
