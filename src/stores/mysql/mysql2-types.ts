import type { EventEmitter } from "node:events";
import type { Socket } from "node:net";

/** A connection of `mysql2` or of `mysql2/promise`. */
export interface MysqlConnection {
  query(...args: never[]): unknown;
  beginTransaction(...args: never[]): unknown;
  /** A pool has this, and is no transaction. */
  readonly getConnection?: never;
}

/** A pool of `mysql2` or of `mysql2/promise`. */
export type MysqlPool<Tx> =
  | { readonly pool: object; getConnection(): Promise<Tx> }
  | { getConnection(callback: (error: Error | null, connection: Tx) => unknown): void };

// The rest is what twinbox uses of the callback API, which the promise API wraps.

export interface Settings {
  readonly host: string;
  readonly port: number;
  readonly socketPath?: string | undefined;
  readonly database?: string | undefined;
  readonly clientFlags: number;
  readonly connectTimeout: number;
  readonly pipelining?: number;
}

export interface Pool extends EventEmitter {
  readonly config: { readonly connectionLimit: number; readonly connectionConfig: Settings };
  getConnection(callback: (error: Error | null, connection: Connection) => void): void;
  end(callback: () => void): void;
}

export interface Connection extends EventEmitter {
  readonly config: Settings;
  readonly stream: Socket;
  /** As the server last reported it. Older versions of the driver do not keep it. */
  readonly serverStatus?: number;
  /** The statement that is running. It is not public. */
  readonly _command?: unknown;
  query(options: object, callback?: (error: Error | null, result: unknown) => void): Command;
  promise(): object;
  release(): void;
  end(): void;
  destroy(): void;
}

/** A statement in a connection's queue. Its "result" event comes before the next one is sent. */
export interface Command extends EventEmitter {
  sql: string;
}

/** The answer to a statement that gives no rows. */
export interface Header {
  readonly affectedRows: number;
  readonly serverStatus: number;
}
