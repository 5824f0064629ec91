import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { OVERTIME_MS } from "../contracts/flow.js";
import type { Inbox, InboxKey, Turn } from "../ports/store.js";

const CLAIM_MS = 10_000;
const RENEW_MS = CLAIM_MS / 5;
// Long enough to outlast the claim of a process that crashed.
const TURN_WAIT_MS = CLAIM_MS + 1000;
const RECORD_TRIES = 4;
// A handler that queued for longer would time out through no fault of its message.
const QUEUE_SHARE = 0.1;

/**
 * Tries until no other copy is in the way, holding no connection between tries. A broker that
 * pushes would slow down if it were refused at once. The answer still comes within `timeout`, since
 * a relay excuses it and does not excuse a time-out.
 */
export async function waitForTurn(
  attempt: () => Promise<Turn>,
  timeout: number,
  signal: AbortSignal,
): Promise<Turn> {
  const until = performance.now() + Math.min(TURN_WAIT_MS, timeout / 2);
  for (let pause = 5; ; pause = Math.min(2 * pause, 250)) {
    const turn = await attempt();
    if (turn !== "busy" || performance.now() > until) return turn;
    await sleep(pause);
    if (signal.aborted) return turn;
  }
}

/** Runs work in one transaction with its inbox record, or gives up soon if the store is busy. */
export async function inTransaction(
  inbox: Inbox<unknown>,
  key: InboxKey,
  work: (tx: unknown) => Promise<void>,
  timeout: number,
  signal: AbortSignal,
): Promise<Turn> {
  const waiting = new AbortController();
  const giveUp = (): void => waiting.abort();
  const timer = setTimeout(giveUp, timeout * QUEUE_SHARE);
  signal.addEventListener("abort", giveUp);
  try {
    return await inbox.once(key, work, {
      signal,
      queueing: waiting.signal,
      limit: timeout + OVERTIME_MS,
    });
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
  }
}

/** Runs work outside the database under a renewed claim, and records it after success. */
export async function underClaim(
  inbox: Inbox<unknown>,
  key: InboxKey,
  work: () => Promise<void>,
  onClaimLost: () => void,
): Promise<Turn> {
  const token = randomUUID();
  const askedAt = performance.now();
  const turn = await inbox.claim(key, token, CLAIM_MS);
  if (turn !== "taken") return turn;

  const renewals = new AbortController();
  const renewing = keepClaim(
    () => inbox.renew(key, token, CLAIM_MS),
    askedAt,
    renewals.signal,
    onClaimLost,
  );
  try {
    await work();
    await insist(() => inbox.record(key));
    return "taken";
  } catch (error) {
    renewals.abort();
    // A renewal that arrived after the release would take the claim back.
    await renewing;
    // If this fails too, the claim runs out by itself.
    await inbox.renew(key, token, 0).catch(() => {});
    throw error;
  } finally {
    renewals.abort();
  }
}

async function keepClaim(
  renew: () => Promise<boolean>,
  claimedAt: number,
  stop: AbortSignal,
  onLost: () => void,
): Promise<void> {
  const lose = (): void => (stop.aborted ? undefined : onLost());
  const expireFrom = (start: number): NodeJS.Timeout =>
    setTimeout(lose, Math.max(0, start + 0.9 * CLAIM_MS - performance.now())).unref();
  let expiry = expireFrom(claimedAt);
  while (await sleep(RENEW_MS, true, { signal: stop, ref: false }).catch(() => false)) {
    const askedAt = performance.now();
    const isHeld = await renew().catch(() => undefined);
    if (isHeld === undefined) continue;
    clearTimeout(expiry);
    if (!isHeld) return lose();
    expiry = expireFrom(askedAt);
  }
  clearTimeout(expiry);
}

// The work is done, and an unrecorded message would do it again: one lost connection must not.
async function insist(write: () => Promise<void>): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await write();
    } catch (error) {
      if (tries === RECORD_TRIES) throw error;
      await sleep(50 * 4 ** (tries - 1));
    }
  }
}
