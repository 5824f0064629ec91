import { randomUUID } from "node:crypto";
import { codeOf } from "../../contracts/errors.js";
import { laneKeyIn } from "../../contracts/lane.js";
import type { Message } from "../../message/message.js";
import { recordKeyOf, type SendKey } from "../../message/send-key.js";
import type { Standing } from "../../ports/inbox.js";
import type { LastFailure } from "../../ports/rows.js";
import { hashOf } from "../kit/inbox-keys.js";
import { announce } from "../kit/wake-ups.js";
import { type Calls, DUPLICATE_KEY } from "./calls.js";
import type { InboxRecord } from "./claims.js";
import { buryAndFollow } from "./follow-up.js";
import { BOXES, INBOX, UNSETTLED } from "./schema.js";
import { deliveryFields } from "./stored-message.js";

async function hasRow(calls: Calls, hint: string, filter: object): Promise<boolean> {
  return (await calls.ids(BOXES.deliveries, filter, { hint, limit: 1 })).length > 0;
}

const isAdoptedById = (calls: Calls, key: SendKey): Promise<boolean> =>
  hasRow(calls, "kept", { keptAs: hashOf(key), createdAt: new Date(key.time) });
const ofIdAndSend = (key: SendKey): object => ({
  _id: { $in: [key, recordKeyOf(key)].map(hashOf) },
});

export async function standing(calls: Calls, key: SendKey, orderKey?: string): Promise<Standing> {
  const inKey = { service: key.service, lane: key.route, orderKey, state: { $in: UNSETTLED } };
  const [isBlocked, ...adopted] = await Promise.all([
    orderKey !== undefined && hasRow(calls, "key", inKey),
    hasRow(calls, "kept", { keptAs: hashOf(recordKeyOf(key)) }),
    isAdoptedById(calls, key),
  ]);
  // Last, because an adopted copy goes only after the inbox has recorded it.
  const records = await calls.find<InboxRecord>(INBOX, ofIdAndSend(key));
  return {
    isSettled: adopted.includes(true) || records.some(({ isHandled }) => isHandled),
    isBlocked,
    failures: records.reduce((sum, { failures = 0 }) => sum + failures, 0),
  };
}

export async function adopt(
  calls: Calls,
  key: SendKey,
  message: Message,
  failure?: LastFailure,
): Promise<void> {
  if (await isAdoptedById(calls, key)) return;
  const { service, route, producer } = key;
  const fields = {
    ...deliveryFields(service, route, message),
    ...(failure && (await failureFields(calls, failure))),
  };
  // The unique index turns a second copy away. Matching the first would restamp its place.
  const u = {
    $setOnInsert: { ...fields, producer, keptAs: hashOf(recordKeyOf(key)) },
    $currentDate: {
      sequence: { $type: "timestamp" },
      ...(failure?.delay === undefined && { dueAt: true }),
      ...(failure && { failedAt: true }),
    },
  };
  try {
    const insert = { q: { _id: randomUUID() }, u, upsert: true };
    if (failure?.followUp) await buryAndFollow(calls, BOXES.deliveries, insert, failure.followUp);
    else await calls.update(BOXES.deliveries, [insert]);
  } catch (error) {
    if (codeOf(error) !== DUPLICATE_KEY) throw error;
  }
  await calls.update(INBOX, [
    { q: ofIdAndSend(key), u: { $unset: { failures: "" } }, multi: true },
  ]);
  announce(calls.db.databaseName, [laneKeyIn({ service, box: "deliveries" }, route)]);
}

async function failureFields(calls: Calls, failure: LastFailure): Promise<object> {
  const { attempts, error, delay } = failure;
  if (delay === undefined) return { state: "dead", attempts, error };
  // Only a pipeline can add to the server's time, and it cannot stamp the sequence.
  const { now } = await calls.server();
  return { state: "due", attempts, error, dueAt: new Date(now + Math.ceil(delay)) };
}
