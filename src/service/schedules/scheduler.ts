import { newToken, schedulingOf } from "../../contracts/lease-names.js";
import type { Session } from "../../ports/session.js";
import type { RelaySetup } from "../../relay/relay-setup.js";
import { readClock } from "../../relay/store-clock.js";
import { latestTick, nextTick } from "./cron.js";
import {
  type Entry,
  isPaused,
  type Ledger,
  readLedger,
  releaseOf,
  timingOf,
  writeLedger,
} from "./ledger.js";
import type { Schedule } from "./schedule.js";
import { logRefusal, RefusedTick, sendTick } from "./send-tick.js";
import { hasRivals, visited, type Visitor } from "./succession.js";

/** The longest time between two looks of a relay at the ledger. */
const LONGEST_REST_MS = 60_000;
const LOCK_MS = 10_000;
/** How soon a process that found the ledger locked looks again. */
export const LOCKED_REST_MS = 250;
/** How soon a tick that is due, but paused or refused, is looked at again. */
const HELD_REST_MS = 2500;
const SHORTEST_ANSWER_MS = 2000;
const ERROR_KEPT = 200;

interface Due {
  readonly schedule: Schedule;
  readonly tick: number;
}

/** One relay's or one drain's part in keeping a service's schedules. */
export class Scheduler {
  readonly #setup: RelaySetup;
  readonly #session: Session;
  #visitor: Visitor;
  /** The database's time less `performance.now()`, and when that was read. */
  #clock = { offset: 0, readAt: -Infinity };
  /** When the last look ended that neither failed nor was locked out. */
  #lookedAt = Infinity;
  #isLockedOut = false;

  /** `answersIn` is how long this process may be silent before earlier releases take it to be gone. */
  constructor(setup: RelaySetup, session: Session, answersIn: number) {
    this.#setup = setup;
    this.#session = session;
    this.#visitor = {
      id: releaseOf(setup.schedules),
      answersIn: Math.max(answersIn, SHORTEST_ANSWER_MS),
      schedules: setup.schedules.map((each) => ({ name: each.name, timing: timingOf(each) })),
      isStarting: true,
      watchingSince: -Infinity,
    };
  }

  /** Whether the last look had to leave its work, since another process was changing the ledger. */
  get isLockedOut(): boolean {
    return this.#isLockedOut;
  }

  /** Sends the ticks that are due, and gives the milliseconds until the next look. */
  async look(): Promise<number> {
    this.#isLockedOut = false;
    const ledger = await readLedger(this.#setup);
    const isAlone = ledger?.current === this.#visitor.id && !hasRivals(ledger);
    const rest =
      isAlone && this.#setup.schedules.length === 0 ? LONGEST_REST_MS : await this.#visit(ledger);
    if (this.#isLockedOut) return rest;
    this.#visitor = { ...this.#visitor, isStarting: false };
    this.#lookedAt = performance.now();
    return rest;
  }

  async #visit(stored: Ledger | undefined): Promise<number> {
    if (performance.now() - this.#clock.readAt > LONGEST_REST_MS / 2) await this.#readClock();
    const now = this.#now();
    // Most looks end here, having only read.
    const ledger = this.#visited(stored, now);
    if (ledger === stored && (await this.#due(ledger, now)).length === 0)
      return this.#restAfter(ledger, now);

    const lock = { lane: schedulingOf(this.#setup.service), token: newToken() };
    const ms = Math.min(LOCK_MS, this.#visitor.answersIn / 2);
    this.#isLockedOut = (await this.#session.acquire([lock.lane], lock.token, ms)).length === 0;
    if (this.#isLockedOut) return LOCKED_REST_MS;
    try {
      return await this.#update();
    } finally {
      // If this fails, the lock runs out by itself.
      await this.#session.renew([lock], 0).catch(() => {});
    }
  }

  // The lock only keeps updates of the ledger apart. A tick is sent once even by a process that outlasts it.
  async #update(): Promise<number> {
    const stored = await readLedger(this.#setup);
    const now = await this.#readClock();
    let ledger = this.#visited(stored, now);
    if (ledger !== stored) await writeLedger(this.#setup, ledger);
    for (const due of await this.#due(ledger, now)) {
      const entry = entryOf(ledger, due.schedule);
      const changed = await this.#send(due, entry);
      if (changed === entry) continue;
      const entries = ledger.entries.map((each) => (each === entry ? changed : each));
      await writeLedger(this.#setup, (ledger = { ...ledger, entries }));
    }
    return this.#restAfter(ledger, now);
  }

  #visited(stored: Ledger | undefined, now: number): Ledger {
    if (performance.now() - this.#lookedAt > this.#visitor.answersIn / 2)
      this.#visitor = { ...this.#visitor, watchingSince: now };
    return visited(stored, this.#visitor, now);
  }

  /** A pause counts as downtime, or its end would release every tick that it had gathered. */
  async #due(ledger: Ledger, now: number): Promise<Due[]> {
    const due: Due[] = [];
    for (const schedule of this.#inForce(ledger)) {
      const tick = latestTick(schedule, entryOf(ledger, schedule).doneUntil, now);
      if (tick !== undefined && !(await isPaused(this.#setup, schedule)))
        due.push({ schedule, tick });
    }
    return due;
  }

  async #send({ schedule, tick }: Due, entry: Entry): Promise<Entry> {
    try {
      if ((await sendTick(this.#setup, schedule, tick)) === "busy") return entry;
      return { name: entry.name, timing: entry.timing, doneUntil: tick, lastTick: tick };
    } catch (error) {
      if (!(error instanceof RefusedTick)) throw error;
      if (entry.refusal?.tick === tick) return entry;
      logRefusal(this.#setup, schedule, tick, error);
      const kept = error.message.slice(0, ERROR_KEPT).toWellFormed();
      return { ...entry, refusal: { tick, error: kept } };
    }
  }

  /** `decidedAt` is when the due ticks were chosen: one that was due by then has been held back. */
  #restAfter(ledger: Ledger, decidedAt: number): number {
    const rests = this.#inForce(ledger).map((schedule) => {
      const next = nextTick(schedule, decidedAt) - this.#now();
      const isHeld = nextTick(schedule, entryOf(ledger, schedule).doneUntil) <= decidedAt;
      return isHeld ? Math.min(next, HELD_REST_MS) : next;
    });
    if (hasRivals(ledger)) rests.push(this.#visitor.answersIn / 4);
    return Math.max(0, Math.min(LONGEST_REST_MS, ...rests));
  }

  #inForce({ current }: Ledger): readonly Schedule[] {
    return current === this.#visitor.id ? this.#setup.schedules : [];
  }

  async #readClock(): Promise<number> {
    const now = await readClock(this.#setup.store.rows, this.#setup.service);
    const readAt = performance.now();
    this.#clock = { offset: now - readAt, readAt };
    return now;
  }

  /** It decides only when to look. What is written goes by a new reading. */
  #now(): number {
    return Math.floor(performance.now() + this.#clock.offset);
  }
}

function entryOf({ entries }: Ledger, { name }: Schedule): Entry {
  return entries.find((entry) => entry.name === name)!;
}
