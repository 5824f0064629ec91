import { TwinboxError } from "../../contracts/errors.js";
import type { Lane, Row } from "../../contracts/lane.js";
import type { Message } from "../../message/message.js";
import { type SendKey, sendKeyOf } from "../../message/send-key.js";
import type { FollowUps } from "../../ports/binding.js";
import type { LastFailure } from "../../ports/rows.js";
import type { Receipt } from "../../ports/source.js";
import type { Store } from "../../ports/store.js";
import type { Fates } from "../../telemetry/fates.js";
import type { Breaker } from "../lane/breaker.js";
import type { Held, HeldMessages } from "./held-messages.js";

// Whatever is still in the broker this close to the end of its retention is adopted.
const EXPIRY_MARGIN_MS = 86_400_000;
// How often a message that the store has no room for asks whether its key is free.
const OVERSIZED_MS = 5000;
const LATE_RENEWAL_MS = 100;

export interface AdmissionParts {
  readonly lane: Lane;
  readonly store: Pick<Store, "inbox" | "rows">;
  readonly fates: Fates;
  readonly followUps: FollowUps;
  readonly concurrency: number;
  /** This relay's part of `concurrency`, where several share the lane. */
  readonly limits?: { readonly concurrency: number };
  /** Given where the run lasts through an outage. */
  readonly breaker?: Pick<Breaker, "isOutage" | "retryGap"> | undefined;
  /** Whether its lease or share has run out, so that another relay may have the same messages. */
  readonly isStale?: () => boolean;
}

/** A row to try, the milliseconds until it should be judged again, or that the broker may forget it. */
export type Verdict = Row | number | "settled";

/** Decides whether a pulled message is tried or adopted, once it is the first of its key. */
export class Admission {
  readonly #parts: AdmissionParts;
  readonly #held: HeldMessages;
  #nextAdoptionAt = 0;

  constructor(parts: AdmissionParts, held: HeldMessages) {
    this.#parts = parts;
    this.#held = held;
  }

  /** Gives the row at once where the store has nothing to tell. */
  judge(held: Held): Row | Promise<Verdict> {
    // Only its acknowledgement failed. Its row may have been delivered since, which frees its key.
    if (held.isAdopted) return Promise.resolve("settled");
    const { message, unreadable, isRedelivered } = held.receipt;
    // If it was held when its key was found free, no other relay can have adopted an earlier message since.
    const isFree = message.orderKey === undefined || (held.freeAt ?? -Infinity) > held.since;
    const isPlain = isFree && unreadable === undefined && !isRedelivered && !held.lastFailure;
    return isPlain && !isUrgent(held.receipt) && !this.#isHot(held)
      ? rowOf(held, 0)
      : this.#judgeByStore(held);
  }

  /** False if the store has no room for it. It then stays in the broker, and holds back its own key. */
  async adopt(
    held: Held,
    failure?: LastFailure,
    message: Message = held.receipt.message,
  ): Promise<boolean> {
    const { lane, store, fates } = this.#parts;
    // Only its acknowledgement failed. By now its row may be gone, and would come back.
    if (held.isAdopted) return true;
    if (held.isOversized) return false;
    try {
      await store.rows.adopt(keyOf(lane, held), message, failure);
      return (held.isAdopted = true);
    } catch (error) {
      if (!(error instanceof TwinboxError && error.code === "TOO_LARGE")) throw error;
      fates.stranded(message, error.message);
      held.isOversized = true;
      return false;
    }
  }

  async #judgeByStore(held: Held): Promise<Verdict> {
    const { lane, store, fates, followUps, breaker, isStale } = this.#parts;
    const { message, unreadable, isRedelivered } = held.receipt;
    const askedAt = performance.now();
    // The store tells whether the key is blocked, since another relay may have adopted its rows.
    const standing =
      isRedelivered || message.orderKey !== undefined
        ? await store.inbox.standing(keyOf(lane, held), message.orderKey)
        : undefined;
    if (!this.#held.includes(held)) return 0;
    held.freeAt = standing?.isBlocked ? undefined : askedAt;
    if (standing?.isSettled) {
      fates.duplicate(message);
      return "settled";
    }
    const row = rowOf(held, held.lastFailure?.attempts ?? standing?.failures ?? 0);
    const isUnfit = unreadable !== undefined;
    if (!isUnfit && !standing?.isBlocked && !isUrgent(held.receipt) && !this.#isHot(held))
      return row;
    if (isStale?.()) return LATE_RENEWAL_MS;
    if (isUnfit) {
      // Its text is a whole body, and not the data.
      const followUp = followUps.after(lane, { ...message, payload: "" }, unreadable);
      // Only the first row of a key can be dead.
      const orderKey = standing?.isBlocked ? undefined : message.orderKey;
      const failure = { attempts: 0, error: unreadable, followUp };
      if (!(await this.adopt(held, failure, { ...message, orderKey }))) return Infinity;
      fates.died(message, 0, unreadable);
      return "settled";
    }
    // An outage soon blocks every key, and their backlog must stay in the broker.
    if (breaker?.isOutage && !isUrgent(held.receipt)) {
      if (performance.now() < this.#nextAdoptionAt) return breaker.retryGap;
      this.#nextAdoptionAt = performance.now() + breaker.retryGap;
    }
    if (!(await this.adopt(held))) return standing?.isBlocked ? OVERSIZED_MS : row;
    fates.parked(message);
    return "settled";
  }

  /** Whether its key keeps others from being received. Once adopted, it blocks the key, whose backlog then follows it. */
  #isHot(held: Held): boolean {
    const { limits = this.#parts, breaker } = this.#parts;
    return !breaker?.isOutage && this.#held.crowdsOutOthers(held, limits.concurrency);
  }
}

export function isExpiring({ expiresAt }: Receipt): boolean {
  return expiresAt !== undefined && Date.now() > expiresAt - EXPIRY_MARGIN_MS;
}

/** Whether it is adopted untried, even in an outage. */
function isUrgent(receipt: Receipt): boolean {
  return receipt.isSuspect === true || isExpiring(receipt);
}

function rowOf({ receipt }: Held, attempts: number): Row {
  return { ...receipt.message, position: receipt.id, attempts };
}

function keyOf({ service, name }: Lane, { receipt: { message } }: Held): SendKey {
  return sendKeyOf({ service, route: name, producer: message.source, id: message.id }, message);
}
