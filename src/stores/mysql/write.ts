import { TwinboxError } from "../../contracts/errors.js";
import { type Lane, laneKey } from "../../contracts/lane.js";
import { notInTransaction, otherDatabase } from "../../contracts/store-errors.js";
import { unknownInternals } from "../../orms/orm.js";
import type { Batch, Store } from "../../ports/store.js";
import { unlend } from "../kit/lend.js";
import { announce } from "../kit/wake-ups.js";
import type { Values } from "../sql/sql-columns.js";
import { isIdleInTransaction } from "./last-answer.js";
import type { Command, Connection, Header, Settings } from "./mysql2-types.js";
import { addressOf, ask, enqueue, isInTransaction, literal, NOW, qualified } from "./statements.js";
import { replaceKeys } from "./replace-keys.js";
import { PROBE, transactionOn } from "./transaction.js";

/** A batch takes several statements from this size on. */
const STATEMENT_BYTES = 256 * 1024;
const PACKET_OVERHEAD = 64;
export const OUTSIDE = "a connection outside a transaction, as it also is after a deadlock or DDL";

/** Each connection's `max_allowed_packet`, which is fixed when it opens. */
const packetLimits = new WeakMap<object, number>();
const awaitingEnd = new WeakMap<object, Set<string>>();

/** `onFailure` is called when the server refuses a write, before the connection sends anything else. */
export function writerFor(
  settings: Settings,
  onFailure?: (connection: Connection) => void,
): Required<Pick<Store, "write" | "cancel">> {
  const [address, outbox] = [addressOf(settings), qualified(settings, "twinbox_outbox")];
  const keys = replaceKeys(outbox, qualified(settings, "twinbox_replace_keys"));

  function run(tx: unknown, lane: Lane, statements: string[]): Promise<Header[]> {
    const connection = connectionOf(tx);
    const own = transactionOn(connection);
    // The application's own connection may reach the same server by another name.
    const isElsewhere = own
      ? addressOf(connection.config) !== address
      : (connection.config.database ?? settings.database) !== settings.database;
    if (isElsewhere) throw otherDatabase();
    own?.written.add(laneKey(lane));
    if (own) return runInside(connection, statements, own.isKnownOpen);
    return runInside(connection, statements, isIdleInTransaction(connection), onFailure).then(
      (answers) => {
        announceAfterTransaction(connection, address, laneKey(lane));
        return answers;
      },
    );
  }

  return {
    write(tx, lane, batch) {
      const { replaceKey } = batch;
      const replacing = replaceKey === undefined ? [] : keys.takeOver(lane, replaceKey);
      const inserts = insertsOf(outbox, lane, batch);
      return run(tx, lane, [...inserts, ...replacing]).then((answers) => {
        // A driver that read a statement's text any sooner would have sent its probe instead.
        if (inserts.some((_, at) => Number(answers[at]!.affectedRows) === 0))
          throw unknownInternals("mysql2");
      });
    },
    cancel: (tx, lane, replaceKey) =>
      run(tx, lane, keys.cancel(lane, replaceKey)).then(([, removal]) => removal!.affectedRows > 0),
  };
}

/** The connection of the callback API that is behind `tx`. */
export function connectionOf(tx: unknown): Connection {
  const given = unlend(tx) as { connection?: unknown } | null | undefined;
  if (given && "getConnection" in Object(given)) throw notInTransaction("a pool");
  const connection: Partial<Connection> | null | undefined = unlend(given?.connection ?? given);
  if (typeof connection?.query !== "function" || !connection.config || !connection.stream)
    throw notInTransaction("something that is not a connection of mysql2");
  return connection as Connection;
}

/** The statements that write a batch. They depend on no setting of the session. */
export function insertsOf(outbox: string, lane: Lane, batch: Batch): string[] {
  const { context, headers, traceparent, tracestate, replaceKey, at, delay = 0 } = batch;
  const dueAt = at === undefined ? `${NOW} + ${Math.round(delay * 1000)}` : Math.round(at * 1000);
  const shared = `${literal([lane.service, lane.name, context, headers, traceparent, tracestate, replaceKey])}, ${dueAt}`;
  const insert = `insert into ${outbox}
    (service, lane, context, headers, traceparent, tracestate, replace_key, due_at,
     message_id, order_key, group_key, payload) values `;
  const statements: string[] = [];
  for (const { id, orderKey, groupKey, payload } of batch.messages) {
    const row = `(${shared}, ${literal([id, orderKey, groupKey, payload])})`;
    const fits = (statements.at(-1)?.length ?? Infinity) + row.length < STATEMENT_BYTES;
    statements.push(fits ? `${statements.pop()}, ${row}` : insert + row);
  }
  return statements;
}

/**
 * Runs all of the statements inside the connection's transaction, or none. They are queued at once, so
 * that no COMMIT overtakes a send that nobody awaits. But each is queued as a `PROBE`, and gets its text
 * only when the answer before it shows an open transaction.
 */
async function runInside(
  connection: Connection,
  statements: readonly string[],
  isKnownOpen: boolean,
  onFailure?: (connection: Connection) => void,
): Promise<Header[]> {
  const size = packetSize(statements);
  // A larger packet would make the server end the connection.
  const fits = (): boolean => size <= (packetLimits.get(connection.stream) ?? 0);
  if (isKnownOpen && statements.length === 1 && fits())
    return [await enqueue<Header>(connection, statements[0]!, () => onFailure?.(connection))[0]];

  const answers: Promise<unknown>[] = [];
  function add(sql: string, onError?: () => void): Command {
    const [answer, command] = enqueue(connection, sql, onError);
    answers.push(answer);
    return command;
  }
  if (!packetLimits.has(connection.stream)) {
    // The limit is needed before the insert is sent, and by then the probe has been answered.
    const rows = ask<Values[]>(connection, "select @@max_allowed_packet limit 1");
    answers.push(rows.then(([row]) => packetLimits.set(connection.stream, Number(row![0]))));
  }
  const isSplit = statements.length > 1;
  let previous = add(isSplit ? "savepoint twinbox_send" : PROBE);
  const first = answers.length;
  let started = 0;
  for (const [index, statement] of statements.entries()) {
    const command = add(PROBE, () => onFailure?.(connection));
    previous.on("result", (answer) => {
      if (started !== index || !isInTransaction(answer) || !fits()) return;
      command.sql = statement;
      started++;
    });
    previous = command;
  }
  if (isSplit) {
    const undo = add("rollback to savepoint twinbox_send");
    previous.on("result", () => void (started === statements.length && (undo.sql = PROBE)));
  }

  const settled = await Promise.allSettled(answers);
  const failure = settled.slice(0, isSplit ? -1 : undefined).find((each) => "reason" in each);
  if (failure) throw failure.reason;
  if (!fits()) throw tooLarge(size, packetLimits.get(connection.stream)!);
  if (started < statements.length) throw notInTransaction(OUTSIDE);
  return Promise.all(answers.slice(first, first + started) as Promise<Header>[]);
}

export function packetSize(statements: readonly string[]): number {
  return Math.max(0, ...statements.map(({ length }) => length)) + PACKET_OVERHEAD;
}

export function tooLarge(size: number, limit: number): TwinboxError {
  return new TwinboxError(
    "TOO_LARGE",
    `The message needs a statement of ${size} bytes, and the server's max_allowed_packet is ${limit}. ` +
      `Nothing was written. Raise max_allowed_packet, or send a smaller payload.`,
  );
}

/** Wakes this process's relays once the server's answers show that the application's transaction is over. */
function announceAfterTransaction(connection: Connection, address: string, key: string): void {
  const { stream } = connection;
  if (awaitingEnd.get(stream)?.add(key)) return;
  const keys = new Set([key]);
  awaitingEnd.set(stream, keys);
  stream.on("data", function look() {
    if (isInTransaction(connection)) return;
    stream.off("data", look);
    awaitingEnd.delete(stream);
    announce(address, keys);
  });
}
