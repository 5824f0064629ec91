import { type Lane, laneKey, type Lease } from "../../contracts/lane.js";
import { LEASE_STALL_MS } from "../kit/time-limits.js";
import { type Calls, fromNow, literal } from "./calls.js";
import type { Fence } from "./messages.js";
import { LEASES } from "./schema.js";

// The least time that a write under a lease is given.
const FENCE_MS = 2000;

interface StoredLease {
  readonly _id: string;
  readonly token: string;
  readonly expiresAt: Date;
  readonly checkedAt: Date;
  readonly stamp: unknown;
}

/** Gives each lane's token, among the leases for which the expression holds. */
async function tokensOf(
  calls: Calls,
  lanes: readonly Lane[],
  $expr: object | true = true,
): Promise<(lane: Lane) => string | undefined> {
  const found = await calls
    .withDeadline(LEASE_STALL_MS)
    .find<StoredLease>(LEASES, { _id: { $in: lanes.map(laneKey) }, $expr });
  const tokens = new Map(found.map(({ _id, token }) => [_id, token]));
  return (lane) => tokens.get(laneKey(lane));
}

export async function liveLeases(calls: Calls, lanes: readonly Lane[]): Promise<Lease[]> {
  const tokenOf = await tokensOf(calls, lanes, { $gt: ["$expiresAt", "$$NOW"] });
  const leases = lanes.map((lane) => ({ lane, token: tokenOf(lane) }));
  return leases.filter((lease): lease is Lease => lease.token !== undefined);
}

export async function note(calls: Calls, { lane, token }: Lease, ms: number): Promise<void> {
  const u = [{ $set: { token: literal(token), expiresAt: fromNow(ms) } }];
  await calls.update(LEASES, [{ q: { _id: laneKey(lane) }, u, upsert: true }]);
}

export async function acquire(
  calls: Calls,
  lanes: readonly Lane[],
  token: string,
  ms: number,
): Promise<Lane[]> {
  // A missing field sorts before every date.
  const isFree = { $lte: ["$expiresAt", "$$NOW"] };
  const taken = { _id: "$_id", token: literal(token), expiresAt: fromNow(ms) };
  const u = [{ $replaceWith: { $cond: [isFree, taken, "$$ROOT"] } }];
  const updates = lanes.map((lane) => ({ q: { _id: laneKey(lane) }, u, upsert: true }));
  await calls.withDeadline(LEASE_STALL_MS).update(LEASES, updates);
  const tokenOf = await tokensOf(calls, lanes);
  return lanes.filter((lane) => tokenOf(lane) === token);
}

export async function renew(calls: Calls, leases: readonly Lease[], ms: number): Promise<Lease[]> {
  const u = [{ $set: { expiresAt: fromNow(ms) } }];
  const updates = leases.map(({ lane, token }) => ({ q: { _id: laneKey(lane), token }, u }));
  const renewed = await calls.withDeadline(LEASE_STALL_MS).update(LEASES, updates);
  if (renewed === leases.length) return [...leases];
  const lanes = leases.map(({ lane }) => lane);
  const tokenOf = await tokensOf(calls, lanes);
  return leases.filter(({ lane, token }) => tokenOf(lane) === token);
}

/**
 * Runs `write`, or gives false if the lease has passed on. The fence is the lease's end, which each
 * statement checks against the server's clock. A transaction would not work on a standalone server,
 * and one left open by a frozen relay would lock the lease against its successor for a minute.
 * `stamp` is a BSON timestamp, later than all that the server gave out before.
 */
export async function underLease(
  calls: Calls,
  { lane, token }: Lease,
  write: (fence: Fence, stamp: unknown) => Promise<void>,
): Promise<boolean> {
  const q = { _id: laneKey(lane), token };
  const askedAt = performance.now();
  const u = { $currentDate: { checkedAt: true, stamp: { $type: "timestamp" } } };
  const lease = await calls.modify<StoredLease>(LEASES, { q, u });
  if (!lease) return false;

  const now = lease.checkedAt.getTime();
  const until = new Date(Math.max(lease.expiresAt.getTime(), now + FENCE_MS));
  if (until > lease.expiresAt) {
    if (!(await calls.update(LEASES, [{ q, u: { $max: { expiresAt: until } } }]))) return false;
  }
  await write({ now, isHeld: { $lt: ["$$NOW", until] } }, lease.stamp);
  if (performance.now() - askedAt < until.getTime() - now) return true;
  throw new Error("A write outlasted its lease, so MongoDB may have left part of it out.");
}
