import { setImmediate } from "node:timers/promises";
import { codeOf, show, type TwinboxError } from "../../contracts/errors.js";
import { type Lane, laneKey } from "../../contracts/lane.js";
import { notInTransaction } from "../../contracts/store-errors.js";
import type { Batch, Store } from "../../ports/store.js";
import { announce } from "../kit/wake-ups.js";
import { type Calls, fromNow, ignore, type Statement } from "./calls.js";
import { besideFirstOperation } from "./first-operation.js";
import type { Fields, Session } from "./mongodb-types.js";
import { BOXES } from "./schema.js";
import { SessionGuard } from "./session-guard.js";
import { chunks, contentFields, positions, stateOf } from "./stored-message.js";

const TRANSACTION_COMMITTED = 256;
const ENDED = "a session whose transaction has ended, or is ending";

/** Sends that are made together, and share a command. */
interface Group {
  readonly sendings: { readonly lane: Lane; readonly batch: Batch }[];
  readonly written: Promise<void>;
}

/** Writes messages in the session's transaction, in the order of the calls. */
export function writerFor(
  calls: Calls,
  checkServer: () => Promise<void>,
): Required<Pick<Store, "write" | "cancel">> {
  const openGroups = new WeakMap<Session, Group>();

  function openGroup(session: Session): Group {
    const sendings: Group["sendings"] = [];
    async function write(): Promise<void> {
      // Operations that were begun beside the send go first, since only twinbox's can be repeated.
      await setImmediate();
      openGroups.delete(session);
      await checkServer();
      for (const chunk of chunks(documentsOf(sendings), ({ fields }) => fields)) {
        await besideFirstOperation(session, () =>
          calls.inside(session).update(BOXES.outbox, chunk.flatMap(statementsFor)),
        ).catch((error: Error) => Promise.reject(explained(error, session)));
      }
    }
    const lanes = (): string[] => sendings.map(({ lane }) => laneKey(lane));
    const written = SessionGuard.of(session).add(write, () =>
      announce(calls.db.databaseName, lanes()),
    );
    return { sendings, written };
  }

  /** Removes the message that holds the key, if it is `also` so, and says whether there was one. */
  function freeKey(
    session: Session,
    lane: Lane,
    replaceKey: string,
    also?: object,
  ): Promise<boolean> {
    // It comes after the sends so far, and before any that follow.
    openGroups.delete(session);
    const q = { service: lane.service, lane: lane.name, replaceKey, state: "due", ...also };
    let count: unknown;
    async function remove(): Promise<void> {
      await setImmediate();
      await checkServer();
      count = await besideFirstOperation(session, () =>
        calls.inside(session).remove(BOXES.outbox, q, "replaceKey"),
      ).catch((error: Error) => Promise.reject(explained(error, session)));
    }
    return SessionGuard.of(session)
      .add(remove, ignore)
      .then(() => count === 1);
  }

  return {
    write(tx, lane, batch) {
      const [session, { replaceKey }] = [asLiveSession(tx), batch];
      const freed = replaceKey !== undefined && freeKey(session, lane, replaceKey);
      const group = openGroups.get(session) ?? openGroup(session);
      openGroups.set(session, group);
      group.sendings.push({ lane, batch });
      return freed ? Promise.all([freed, group.written]).then(ignore) : group.written;
    },
    cancel: (tx, lane, replaceKey) =>
      freeKey(asLiveSession(tx), lane, replaceKey, { claimedFor: { $exists: false } }),
  };
}

/** The statements that add one small batch to the outbox. */
export function insertsOf(sending: Group["sendings"][number]): Statement[] {
  return documentsOf([sending]).flatMap(statementsFor);
}

interface NewDocument {
  readonly position: string;
  readonly fields: Fields;
  readonly delay: number | undefined;
}

function documentsOf(sendings: Group["sendings"]): NewDocument[] {
  const nextPosition = positions();
  return sendings.flatMap(({ lane, batch }) =>
    batch.messages.map((message) => ({
      position: nextPosition(),
      delay: batch.delay,
      fields: {
        service: lane.service,
        lane: lane.name,
        ...(batch.at !== undefined && { dueAt: new Date(batch.at) }),
        ...(batch.replaceKey !== undefined && { replaceKey: batch.replaceKey }),
        state: stateOf(message),
        ...contentFields(message, batch),
        ...(message.groupKey !== undefined && { groupKey: message.groupKey }),
      },
    })),
  );
}

// An upsert, where an insert could not ask for the server's time. The timestamp comes from the
// cluster's logical clock, which never goes back, whatever the hosts' clocks do.
function statementsFor({ position, fields, delay }: NewDocument): Statement[] {
  const q = { _id: position };
  const $currentDate = {
    createdAt: true,
    sequence: { $type: "timestamp" },
    ...(!fields.dueAt && { dueAt: true }),
  };
  const insert = { q, u: { $setOnInsert: fields, $currentDate }, upsert: true };
  return delay ? [insert, { q, u: [{ $set: { dueAt: fromNow(delay) } }] }] : [insert];
}

function asLiveSession(value: unknown): Session {
  if (typeof value !== "object" || value === null) throw refusal(`${show(value)} as its tx`);
  const session = value as Session;
  if (typeof session.inTransaction !== "function") throw refusal("an object that is no session");
  if (session.hasEnded || SessionGuard.of(session).isEnding) throw refusal(ENDED);
  if (!session.inTransaction()) throw refusal("a session outside a transaction");
  return session;
}

/** Names the faults of a session that only the driver or the server can see. */
function explained(error: Error, session: Session): Error {
  if (codeOf(error) === TRANSACTION_COMMITTED || !session.inTransaction()) {
    return refusal(ENDED, error);
  }
  const isForeign = error.name === "MongoInvalidArgumentError";
  return isForeign ? refusal("a session of another client than the store's", error) : error;
}

function refusal(found: string, cause?: Error): TwinboxError {
  const fix = "Pass the tx of service.transaction(), or a ClientSession inside withTransaction().";
  return notInTransaction(found, fix, cause);
}
