import { codeOf } from "../../contracts/errors.js";
import type { Lane } from "../../contracts/lane.js";
import type { PassedOver, Session } from "../../ports/session.js";
import { oneByOne, passedOver, settlingApart } from "../kit/passed-over.js";
import { type Calls } from "./calls.js";
import { collectionMessages } from "./collection-messages.js";
import type { Fence } from "./messages.js";
import { underLease } from "./mongodb-leases.js";
import { BOXES } from "./schema.js";
import { runOnce } from "./transaction.js";

const WRITE_CONFLICT = 112;

type Change = (inside: Calls, positions: readonly string[], fence: Fence) => Promise<unknown>;

/** Adds to a session what messages with a replace key need. */
export function withClaims(session: Session, calls: Calls, keep: number): Session {
  // In a transaction, a write to a document that another one holds fails at once. Outside, it would wait.
  async function unlessLocked(
    lane: Lane,
    positions: readonly string[],
    token: string | undefined,
    change: Change,
  ): Promise<PassedOver | false> {
    const write = async (fence: Fence): Promise<void> =>
      void (await runOnce(calls.db.client.startSession(), (tx) =>
        change(calls.inside(tx), positions, fence),
      ));
    try {
      if (token === undefined) await write({ now: (await calls.server()).now, isHeld: true });
      else if (!(await underLease(calls, { lane, token }, write))) return false;
    } catch (error) {
      if (codeOf(error) !== WRITE_CONFLICT) throw error;
      if (positions.length === 1) return { locked: positions, gone: [] };
      return oneByOne(positions, (position) => unlessLocked(lane, [position], token, change));
    }
    const left = await calls.ids(BOXES.outbox, { _id: { $in: positions } }, { hint: "_id_" });
    return passedOver(positions, new Map(left.map((position) => [position, true])));
  }

  return {
    ...session,
    claim: (lane, positions, claimedFor, token) =>
      unlessLocked(lane, positions, token, (inside, some, { isHeld }) => {
        const q = { _id: { $in: some }, $expr: isHeld };
        return inside.update(BOXES.outbox, [{ q, u: { $set: { claimedFor } }, multi: true }]);
      }),

    settle: settlingApart(
      (...given) => session.settle(...given),
      (lane, outcomes, token) => {
        const positions = outcomes.map(({ position }) => position);
        return unlessLocked(lane, positions, token, async (inside, some, fence) => {
          const chosen = outcomes.filter(({ position }) => some.includes(position));
          await collectionMessages(inside, BOXES.outbox, keep).settle(lane, chosen, fence);
          const q = { _id: { $in: some }, claimedFor: "attempt", $expr: fence.isHeld };
          await inside.update(BOXES.outbox, [
            { q, u: { $unset: { claimedFor: "" } }, multi: true },
          ]);
        });
      },
    ),
  };
}
