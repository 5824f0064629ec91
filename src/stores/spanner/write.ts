import { show, TwinboxError } from "../../contracts/errors.js";
import { type Lane, laneKey } from "../../contracts/lane.js";
import type { Batch } from "../../ports/store.js";
import { unlend } from "../kit/lend.js";
import { announce } from "../kit/wake-ups.js";
import { notInTransaction, otherDatabase } from "../../contracts/store-errors.js";
import { isSameDatabase, nameOf } from "./database-name.js";
import { bytesOf, type Cells, messageCells } from "./message-cells.js";
import { passKeyOn } from "./replace-keys.js";
import type { Database, Transaction } from "./spanner-types.js";
import { inTurn, isEnding, isStillOpen, mayCommitUnseen } from "./still-open.js";
import { COMMIT_BYTES, COMMIT_MESSAGES, TABLES } from "./tables.js";

/** What STRING(MAX) holds. */
const PAYLOAD_CHARACTERS = 2_621_440;
const ENDING = "a transaction whose commit or rollback has begun";

interface Tally {
  messages: number;
  bytes: number;
  readonly lanes: Set<string>;
  isOpen?: Promise<boolean>;
}

// A rerun has a new Transaction, so it counts from nothing.
const tallies = new WeakMap<Transaction, Tally>();

/** Buffers the rows in the client, which sends them with the commit. */
export function write(database: Database, given: unknown, lane: Lane, batch: Batch): Promise<void> {
  const tx = joinable(database, given);
  const table = TABLES[lane.kind];
  const tally = tallyOf(database, tx);
  const shared = { service: lane.service, [table.lane]: lane.name, ...dueCells(batch) };
  const rows = batch.messages.map((message, index) => {
    checkPayload(lane, message.payload);
    return { ...shared, ...messageCells(message, batch, tally.messages + index) };
  });
  const { replaceKey } = batch;
  // A replacement deletes a row too.
  const messages = tally.messages + (replaceKey === undefined ? rows.length : 2);
  const bytes = rows.reduce((sum, row) => sum + bytesOf(row), tally.bytes);
  checkCommit(lane, messages, bytes);

  Object.assign(tally, { messages, bytes });
  tally.lanes.add(laneKey(lane));

  if (replaceKey !== undefined) {
    const row: Cells = { ...rows[0], replaceKey };
    return onceOpen(database, tx, given, async () => {
      await passKeyOn([tx, given as Transaction], lane, replaceKey, String(row.rowId));
      tx.insert(table.name, [row]);
    });
  }

  function buffer(isOpen: boolean): void {
    if (!isOpen) throw refusal(ENDING);
    if (rows.length > 0) tx.insert(table.name, rows);
  }
  // A loan ends before its commit begins.
  if (tx !== given) return Promise.resolve(buffer(true));
  return (tally.isOpen ??= isStillOpen(tx)).then(buffer);
}

export function cancel(
  database: Database,
  given: unknown,
  lane: Lane,
  replaceKey: string,
): Promise<boolean> {
  const tx = joinable(database, given);
  return onceOpen(database, tx, given, () =>
    passKeyOn([tx, given as Transaction], lane, replaceKey, undefined),
  );
}

function onceOpen<T>(
  database: Database,
  tx: Transaction,
  given: unknown,
  step: () => Promise<T>,
): Promise<T> {
  const isOpen = tx !== given || (tallyOf(database, tx).isOpen ??= isStillOpen(tx));
  return inTurn(tx, async () => {
    if (!(await isOpen)) throw refusal(ENDING);
    return step();
  });
}

function joinable(database: Database, given: unknown): Transaction {
  const tx = asLiveTransaction(unlend(given));
  if (!isSameDatabase(database, tx.session.parent)) throw otherDatabase();
  if (tx === given && mayCommitUnseen(tx)) throw notBegun();
  return tx;
}

// Left out, `waitFrom` defaults to Spanner's own time, so this host's clock plays no part.
function dueCells({ at, delay }: Batch): Cells {
  if (at !== undefined) return { waitFrom: new Date(at) };
  return delay ? { delayMs: Math.ceil(delay) } : {};
}

function tallyOf(database: Database, tx: Transaction): Tally {
  const known = tallies.get(tx);
  if (known) return known;
  const tally: Tally = { messages: 0, bytes: 0, lanes: new Set() };
  tallies.set(tx, tally);
  tx.once("end", () => announce(nameOf(database), tally.lanes));
  return tally;
}

function asLiveTransaction(value: unknown): Transaction {
  if (typeof value !== "object" || value === null) throw refusal(`${show(value)} as its tx`);
  const tx = value as Partial<Transaction>;
  if ("runTransactionAsync" in tx) throw refusal("a Database");
  if (typeof tx.insert !== "function" || typeof tx.commit !== "function") {
    throw refusal("ended" in tx ? "a read-only Snapshot" : "an object that is no Transaction");
  }
  if (isEnding(tx as Transaction)) throw refusal(ENDING);
  return tx as Transaction;
}

function refusal(found: string): TwinboxError {
  const fix =
    "Pass the tx of service.transaction(), or that of database.runTransactionAsync() before its commit.";
  return notInTransaction(found, fix);
}

function notBegun(): TwinboxError {
  return new TwinboxError(
    "NOT_IN_TRANSACTION",
    `The message was given a transaction that has not begun, so it might miss a commit that is ` +
      `under way. Nothing was written. After getTransaction(), await tx.begin() or a statement.`,
  );
}

function checkPayload({ name }: Lane, payload: string): void {
  if (payload.length <= PAYLOAD_CHARACTERS) return;
  const characters = payload.replace(/[\udc00-\udfff]/g, "").length;
  if (characters <= PAYLOAD_CHARACTERS) return;
  throw new TwinboxError(
    "TOO_LARGE",
    `A payload of "${name}" has ${characters} characters, and Spanner stores ` +
      `${PAYLOAD_CHARACTERS} at most. Store the data elsewhere and send a reference to it.`,
  );
}

function checkCommit({ name }: Lane, messages: number, bytes: number): void {
  if (messages <= COMMIT_MESSAGES && bytes <= COMMIT_BYTES) return;
  throw new TwinboxError(
    "TOO_LARGE",
    `"${name}" would bring this transaction to ${messages} messages and ${bytes} bytes. Spanner's ` +
      `limits on a commit leave room for ${COMMIT_MESSAGES} messages and ${COMMIT_BYTES} bytes. ` +
      `Spread them over several transactions.`,
  );
}
