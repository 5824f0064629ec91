import { groupBy } from "../contracts/group-by.js";
import { type Lane, laneKey, type Lease } from "../ports/lane.js";
import type { RelayConnection } from "../ports/relay-connection.js";
import { storeBackoff } from "./backoff.js";
import type { FairShare, Holder } from "./fair-share.js";
import { newToken } from "../ports/marks.js";
import { PAUSE_LOOK_MS, type Pauses } from "./pauses.js";
import { Alarm, Repeater } from "./timing.js";
import type { Trouble } from "./trouble.js";

// The owner stops this early, so that its requests are over before another relay's can begin.
const SAFE_SHARE = 0.9;
const NUDGE_GAP_MS = 50;

/** How long the store holds a lease. A crashed owner's last start must be a whole gap behind. */
export function storedLength(length: number, ratePerSecond: number): number {
  return Math.max(length, Math.ceil(length * SAFE_SHARE + 1000 / ratePerSecond));
}

/** A lease as its owner knows it. */
export interface Tenure {
  readonly lease: Lease;
  /** When the owner must have stopped, by `performance.now()`. */
  endsAt: number;
  /** Gives the lane up, once the store has said that the lease passed on. */
  forfeit(): void;
}

export interface LeaseKeeperParts {
  readonly connection: Pick<RelayConnection, "acquire" | "renew" | "hasOneWriter">;
  readonly lanes: readonly Lane[];
  /** The length of a lease, in milliseconds. */
  readonly length: number;
  /** A lane's length in the store, which is no shorter. */
  readonly stored: (lane: Lane) => number;
  /** Without one, it takes every lane that it can. */
  readonly share?: FairShare | undefined;
  /** It keeps them fresh, and has looked before it takes a lane. A share must look through them. */
  readonly pauses?: Pauses | undefined;
  /** How often to ask for a lane that another relay holds. */
  readonly standbyInterval: number;
  readonly trouble: Trouble;
  readonly onWon: (tenure: Tenure) => void;
  readonly onLost: (tenure: Tenure) => void;
}

/** Wins and renews leases in one store, with one statement for all of one length. */
export class LeaseKeeper implements Holder {
  readonly #parts: LeaseKeeperParts;
  readonly #held = new Map<string, Tenure>();
  /** Leases to free, each with the wait that its next owner must keep. */
  readonly #leaving = new Map<Lease, number>();
  readonly #rounds = new Repeater(() => this.#round());
  readonly #expiry = new Alarm(() => this.#dropExpired());
  #isAcquiring = true;
  #renewAt = 0;
  #lookedAt = -Infinity;

  constructor(parts: LeaseKeeperParts) {
    this.#parts = parts;
  }

  /** Resolves after the first try for every lane. */
  start(): Promise<void> {
    return this.#rounds.run();
  }

  holds(lane: Lane): boolean {
    return this.#held.has(laneKey(lane));
  }

  /** Says that a lane may have come free, or been resumed. */
  nudge(): void {
    const { lanes, pauses } = this.#parts;
    if (lanes.every((lane) => this.holds(lane)) && !pauses?.isAny) return;
    // Some stores say so at every commit.
    this.#rounds.runWithin(this.#lookedAt + NUDGE_GAP_MS - performance.now());
  }

  /** Frees one lease after `owed` milliseconds. Its lane must have stopped. */
  handBack(lane: Lane, owed: number): void {
    if (this.#letGo(lane, owed)) void this.#rounds.run();
  }

  /** Keeps renewing what it has, and takes no more. */
  stopAcquiring(): void {
    this.#isAcquiring = false;
    // First, so that the other relays are looking by the time that the lanes come free.
    for (const seat of this.#parts.share?.seats ?? []) this.handBack(seat, 0);
  }

  /** Frees every lease, each after the wait that `owed` gives for its lane. */
  async release(owed: (lane: Lane) => number): Promise<void> {
    await this.#rounds.stop();
    for (const { lease } of this.#held.values()) this.#letGo(lease.lane, owed(lease.lane));
    this.abandon();
    await this.#free();
  }

  /** Stops, and leaves the leases to run out. */
  abandon(): void {
    void this.#rounds.stop();
    this.#expiry.clear();
    this.#held.clear();
  }

  async acquire(lanes: readonly Lane[]): Promise<void> {
    const { connection, length, stored, onWon, onLost } = this.#parts;
    for (const [ms, wanted] of groupBy(lanes, stored)) {
      // On a slow store, the calls of one round could outlast the leases that are held.
      await this.#renewIfDue();
      if (!this.#isAcquiring) return;
      const token = newToken();
      const askedAt = performance.now();
      for (const lane of await connection.acquire(wanted, token, ms)) {
        const key = laneKey(lane);
        const tenure: Tenure = {
          lease: { lane, token },
          endsAt: askedAt + length * SAFE_SHARE,
          forfeit: () => {
            if (this.#held.get(key) !== tenure) return;
            this.#held.delete(key);
            onLost(tenure);
          },
        };
        this.#held.set(key, tenure);
        if (this.#isAcquiring) onWon(tenure);
      }
      if (this.#isAcquiring) this.#dropExpired();
    }
  }

  async #round(): Promise<number> {
    const { length, trouble } = this.#parts;
    try {
      await this.#free();
      await this.#renewIfDue();
      const wait = this.#isAcquiring ? await this.#look() : Infinity;
      trouble.clear();
      return Math.min(wait, this.#renewAt - performance.now());
    } catch (error) {
      if (this.#rounds.isStopped) return 0;
      return Math.min(length / 4, storeBackoff(trouble.report(error)));
    }
  }

  async #look(): Promise<number> {
    const { lanes, share, pauses, standbyInterval } = this.#parts;
    this.#lookedAt = performance.now();
    if (share) return share.look(this);
    await pauses?.look();
    await this.acquire(lanes.filter((lane) => !this.holds(lane)));
    if (this.#held.size < lanes.length) return standbyInterval;
    return pauses ? PAUSE_LOOK_MS : Infinity;
  }

  async #renewIfDue(): Promise<void> {
    const { connection, length, stored } = this.#parts;
    const askedAt = performance.now();
    if (askedAt < this.#renewAt) return;
    for (const [ms, tenures] of groupBy(this.#held.values(), ({ lease }) => stored(lease.lane))) {
      const renewed = await connection.renew(
        tenures.map(({ lease }) => lease),
        ms,
      );
      const kept = new Set(renewed.map(({ lane }) => laneKey(lane)));
      for (const tenure of tenures) {
        // Counted from the question, since the database's count began some time after it.
        if (kept.has(laneKey(tenure.lease.lane))) tenure.endsAt = askedAt + length * SAFE_SHARE;
        else tenure.forfeit();
      }
    }
    this.#renewAt = askedAt + length / 4;
  }

  #letGo(lane: Lane, owed: number): boolean {
    const tenure = this.#held.get(laneKey(lane));
    if (tenure) this.#leaving.set(tenure.lease, Math.ceil(owed));
    return this.#held.delete(laneKey(lane));
  }

  // Never beside a renewal, which would take the lease back if it arrived later.
  async #free(): Promise<void> {
    const leaving = groupBy(this.#leaving.keys(), (lease) => this.#leaving.get(lease)!);
    // If this fails, they run out.
    this.#leaving.clear();
    for (const [wait, leases] of leaving) await this.#parts.connection.renew(leases, wait);
  }

  #dropExpired(): void {
    // There the lock's holder may be the very handler that we await. Starts still end at `endsAt`.
    if (this.#parts.connection.hasOneWriter) return;
    for (const tenure of this.#held.values()) {
      const left = tenure.endsAt - performance.now();
      if (left > 0) this.#expiry.setIn(left);
      else tenure.forfeit();
    }
  }
}
