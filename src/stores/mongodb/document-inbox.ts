import { randomUUID } from "node:crypto";
import { codeOf } from "../../contracts/errors.js";
import { inTime } from "../../contracts/time-limit.js";
import type { Inbox, InboxKey, Turn } from "../../ports/inbox.js";
import {
  type Calls,
  DUPLICATE_KEY,
  FAILED_VALIDATION,
  fromNow,
  ignore,
  literal,
  PATIENT_MS,
} from "./calls.js";
import { claims, HANDLED, hashOf, take, writeRecord } from "./claims.js";
import { BY_MARK, MARKS } from "./record-format.js";
import { inEach } from "./record-scans.js";
import { removeEmptyCarriers, removing, updateRecords } from "./record-updates.js";
import { CARRIERS, INBOX } from "./schema.js";
import { type MongodbWrite, type Plan, plan, type Reach } from "./single-write.js";
import { writePlan } from "./write-record.js";

const CLAIM_MS = 10_000;
const RENEW_MS = CLAIM_MS / 5;
/** After one of these, the write is known not to have happened. */
const REFUSALS: readonly unknown[] = [
  "NOT_COMMITTED",
  "TOO_LARGE",
  DUPLICATE_KEY,
  FAILED_VALIDATION,
];

/**
 * Runs a handler's write once, with no transaction.
 *
 * A claim keeps copies apart, and the write leaves a mark in its record. After a crash the next copy
 * finds the mark, in whichever record. Once the inbox knows, the mark is removed, so a busy record
 * does not fill up. It stays only if another copy's write may still be on its way, to turn that away.
 */
export function documentInbox(
  calls: Calls,
  reach: Reach,
  checkSetUp: () => Promise<void>,
): ReturnType<typeof claims> & Pick<Inbox<MongodbWrite>, "once"> {
  const inbox = claims(calls);
  const names = [...reach.collections, CARRIERS];

  async function isMarked(key: InboxKey): Promise<boolean> {
    const pipeline = [{ $match: { [`${MARKS}.id`]: hashOf(key) } }, { $project: { _id: 1 } }];
    return (await inEach(calls, names, BY_MARK, pipeline)).length > 0;
  }

  // The mark is the proof, so a failure here costs nothing but a later look.
  async function record(key: InboxKey, where: readonly string[]): Promise<void> {
    try {
      const { writes = 0 } = await writeRecord(calls, key, HANDLED);
      if (writes <= 1) await removeMarks(calls, where, { id: hashOf(key) });
    } catch {
      // The mark stays until the inbox is pruned.
    }
  }

  async function write(key: InboxKey, token: string, planned: Plan): Promise<Turn> {
    const id = hashOf(key);
    const counted = await calls.modify<{ recordedAt: Date }>(INBOX, {
      q: { _id: id, claim: token },
      u: { $inc: { writes: 1 }, $currentDate: { recordedAt: true } },
    });
    if (!counted) return "busy";
    try {
      const mark = { id, service: key.service, at: counted.recordedAt };
      await inTime("MongoDB", PATIENT_MS, writePlan(calls, planned, mark));
    } catch (error) {
      if (REFUSALS.includes(codeOf(error))) {
        await calls.update(INBOX, [{ q: { _id: id }, u: { $inc: { writes: -1 } } }]);
      }
      if (!(await isMarked(key))) throw error;
      await record(key, names);
      return "duplicate";
    }
    await record(key, [planned.change?.collection.collectionName ?? CARRIERS]);
    return "taken";
  }

  async function renewing<T>(key: InboxKey, token: string, work: () => Promise<T>): Promise<T> {
    let renewal: Promise<unknown> | undefined;
    const timer = setInterval(() => {
      renewal ??= inbox
        .renew(key, token, CLAIM_MS)
        .catch(ignore)
        .then(() => (renewal = undefined));
    }, RENEW_MS).unref();
    try {
      return await work();
    } finally {
      clearInterval(timer);
      // A renewal that arrived after the release would take the claim back.
      await renewal;
    }
  }

  return {
    ...inbox,

    async once(key, work) {
      await checkSetUp();
      const token = randomUUID();
      const { turn, writes } = await take(calls, key, token, { claimedUntil: fromNow(CLAIM_MS) });
      if (turn !== "taken") return turn;
      try {
        return await renewing(key, token, async () => {
          if (writes && (await isMarked(key))) return record(key, names).then(() => "duplicate");
          const planned = await plan(reach, true, work);
          if (planned.change || planned.sendings.length > 0) return write(key, token, planned);
          return inbox.record(key).then(() => "taken");
        });
      } catch (error) {
        // If this fails too, the claim runs out by itself.
        await inbox.renew(key, token, 0).catch(ignore);
        throw error;
      }
    },
  };
}

/** Removes the marks that match `mark` from the records of the collections `names`. */
export async function removeMarks(
  calls: Calls,
  names: readonly string[],
  mark: { id: string } | { service: string; before: Date },
): Promise<void> {
  const [q, isGone] =
    "id" in mark
      ? [{ [`${MARKS}.id`]: mark.id }, { $eq: ["$$this.id", literal(mark.id)] }]
      : [
          {
            [`${MARKS}.id`]: { $exists: true },
            [MARKS]: { $elemMatch: { service: mark.service, at: { $lt: mark.before } } },
          },
          {
            $and: [
              { $eq: ["$$this.service", literal(mark.service)] },
              { $lt: ["$$this.at", mark.before] },
            ],
          },
        ];
  const statement = { q, u: removing(MARKS, isGone), multi: true, hint: BY_MARK };
  // A mark that has to stay in an invalid record does no harm.
  for (const name of names) await updateRecords(calls, name, statement);
  if (names.includes(CARRIERS)) await removeEmptyCarriers(calls);
}
