import { LRUCache } from "lru-cache";
import { isRecord, parseJson } from "../../message/json.js";
import type { Lane, Lease, Row } from "../../contracts/lane.js";
import { PAUSE_MS, suspectsOf, WORKING_TOKEN, workingOn } from "../../contracts/lease-names.js";
import type { Rows } from "../../ports/rows.js";
import type { Session } from "../../ports/session.js";
import { StoreClock } from "../store-clock.js";

/** A message that was in flight at so many crashes goes alone. */
const ALONE_AFTER = 2;
/** A probe mostly meets the outage, so it holds up other lanes only after one more. */
const PROBE_ALONE_AFTER = 3;
export const CRASHES_ALONE = 3;
// The message behind a crash is among the oldest that are left: those in flight, and those not yet settled.
const MARKED_BEYOND_CONCURRENCY = 500;
const STORED_MS = 7 * 86_400_000;
const REMEMBERED_MS = 86_400_000;
// A lease's token holds 100 KiB.
const MOST_BYTES = 90_000;
const BYTES_PER_ENTRY = 120;

interface Entry {
  /** Its requests that ended with no answer. */
  readonly breaks: number;
  /** Those that count against it: the first two, and then each that was surely its own doing. */
  readonly crashes: number;
  /** When an earlier owner first heard that a copy was still running, by the database's clock. */
  readonly runningSince?: number | undefined;
  /** When this owner first did, by `performance.now()`. It is not stored. */
  readonly heardRunningAt?: number | undefined;
  /** By the host's clock, which is near enough to forget it after a day. */
  readonly changedAt: number;
}

const INNOCENT: Entry = { breaks: 0, crashes: 0, changedAt: 0 };

/** Where the lane's lease is. */
export interface SuspectsStore {
  readonly connection: Pick<Session, "acquire">;
  readonly rows: Pick<Rows, "leases" | "note" | "tally">;
}

/**
 * The messages of one lane that were in flight at a crash, or whose handler may hang, by id.
 *
 * A relay that dies stores no outcome. So it holds a `working` lease from its first request until it
 * leaves in good order. An owner that finds that lease still held *marks* its first requests: it stores
 * one more crash for each before it starts, and takes that back after the answer.
 */
export class Suspects {
  readonly #lane: Lane;
  readonly #store: SuspectsStore | undefined;
  readonly #clock: StoreClock | undefined;
  readonly #entries = new LRUCache<string, Entry>({
    maxSize: MOST_BYTES,
    sizeCalculation: (_, id) => Buffer.byteLength(JSON.stringify(id)) + BYTES_PER_ENTRY,
  });
  /** The marked rows, each with the entry that it had before. */
  readonly #marks = new Map<Row, Entry | undefined>();
  /** The start of the lane's last break, until a later request is handled. Whether it is set outlasts a `drain()`. */
  #brokeAt: number | undefined;
  #marksLeft = 0;
  #isLoaded: boolean;
  #isChanged = false;
  #saving: Promise<void> = Promise.resolve();

  /** Without a store, nothing outlasts this object. */
  constructor(lane: Lane, store: SuspectsStore | undefined) {
    this.#lane = lane;
    this.#store = store;
    this.#clock = store && new StoreClock(store.rows);
    this.#isLoaded = !store;
  }

  get isLoaded(): boolean {
    return this.#isLoaded;
  }

  /** What the owner frees when it leaves in good order. */
  leases(isHandOver: boolean): Lease[] {
    // A crashed relay's lane often goes straight back to its replacement, which must mark too.
    if (!this.#store || !this.#isLoaded || (isHandOver && this.#marksLeft > 0)) return [];
    return [{ lane: workingOn(this.#lane), token: WORKING_TOKEN }];
  }

  /** Call it before the first request. It never rejects: a lane delivers without its past too. */
  async load(concurrency: number): Promise<void> {
    // A `save` waits for it, so that an owner that leaves meanwhile frees its `working` lease.
    await (this.#saving = this.#load(concurrency).catch(() => {}));
    this.#isLoaded = true;
  }

  isGuilty(row: Row): boolean {
    return this.#entryOf(row).crashes >= ALONE_AFTER + CRASHES_ALONE;
  }

  goesAlone(row: Row, isProbe: boolean): boolean {
    return this.#entryOf(row).breaks >= (isProbe ? PROBE_ALONE_AFTER : ALONE_AFTER);
  }

  /** Of a row that is about to start: whether it has met a crash, apart from its own mark. */
  isSuspect(row: Row): boolean {
    return this.#marks.size > 0 && (this.#marks.get(row)?.breaks ?? 0) > 0;
  }

  lacksMark(row: Row): boolean {
    return (this.#marksLeft > 0 || this.#entryOf(row).breaks > 0) && !this.#marks.has(row);
  }

  mark(row: Row, isAlone: boolean): Promise<void> {
    this.#marksLeft--;
    this.#marks.set(row, this.#entries.peek(row.id));
    this.addBreak(row, isAlone);
    return this.save();
  }

  unmark(row: Row): void {
    if (this.#marks.size === 0 || !this.#marks.has(row)) return;
    this.#set(row, this.#marks.get(row));
    this.#marks.delete(row);
  }

  unmarkAll(): void {
    for (const row of [...this.#marks.keys()].reverse()) this.unmark(row);
  }

  /** Gives how many breaks it has surely had alone. One that is no proof only casts suspicion. */
  addBreak(row: Row, isProof: boolean): number {
    const entry = this.#entryOf(row);
    const crashes = entry.crashes + (isProof || entry.crashes < ALONE_AFTER ? 1 : 0);
    this.#set(row, { ...entry, breaks: entry.breaks + 1, crashes, changedAt: Date.now() });
    return Math.max(0, entry.breaks + 1 - PROBE_ALONE_AFTER);
  }

  /** `start` is the request's number, from the breaker. Gives whether one was handled since the last break. */
  noteBroken(start: number): boolean {
    const wasAnswered = this.#brokeAt === undefined;
    this.#brokeAt = Math.max(start, this.#brokeAt ?? start);
    this.#isChanged ||= wasAnswered;
    return wasAnswered;
  }

  noteHandled(start: number): void {
    if (this.#brokeAt === undefined || start < this.#brokeAt) return;
    this.#brokeAt = undefined;
    this.#isChanged = true;
  }

  /** For how many milliseconds the receiver has been saying that a copy still runs. */
  runningFor(row: Row): number {
    const [entry, now] = [this.#entryOf(row), performance.now()];
    const { runningSince = Infinity, heardRunningAt = now } = entry;
    this.#set(row, { ...entry, heardRunningAt, changedAt: Date.now() });
    const storeNow = now + (this.#clock?.ahead?.least ?? -Infinity);
    return Math.max(now - heardRunningAt, storeNow - runningSince);
  }

  clear(row: Row): void {
    if (this.#entryOf(row) !== INNOCENT) this.#set(row, undefined);
  }

  /** Stores what has changed. It never rejects. */
  save(): Promise<void> {
    return (this.#saving = this.#saving.then(() => this.#write()));
  }

  #entryOf({ id }: Row): Entry {
    return (this.#entries.size > 0 && this.#entries.peek(id)) || INNOCENT;
  }

  #set({ id }: Row, entry: Entry | undefined): void {
    this.#entries.set(id, entry);
    this.#isChanged = true;
  }

  async #load(concurrency: number): Promise<void> {
    const { connection, rows } = this.#store!;
    const working = workingOn(this.#lane);
    // Read first: all owners use one token, so `acquire` need not tell of a crashed owner's lease.
    const found = await rows.leases([working, suspectsOf(this.#lane)]);
    // Nothing renews it, and a relay may run for years.
    await connection.acquire([working], WORKING_TOKEN, PAUSE_MS);
    const lease = found.find(({ lane }) => lane.name !== working.name);
    if (found.some(({ lane }) => lane.name === working.name))
      this.#marksLeft = concurrency + MARKED_BEYOND_CONCURRENCY;
    const entries = parseJson(lease?.token ?? "{}");
    for (const [id, entry] of Object.entries(isRecord(entries) ? entries : {})) {
      if (!isRecord(entry) || !(Number(entry.changedAt) > Date.now() - REMEMBERED_MS)) continue;
      // Some releases count only the crashes.
      const { crashes, breaks = 0, runningSince, changedAt } = entry as unknown as Entry;
      if (!entry.isAnswered) this.#brokeAt = -1;
      this.#entries.set(id, {
        crashes,
        breaks: Math.max(breaks, crashes),
        runningSince,
        changedAt,
      });
    }
    // Also for an entry with no time: its owner's reading may have come too late, and this one's must not.
    if (this.#entries.size > 0) await this.#clock!.refresh(this.#lane.service);
  }

  async #write(): Promise<void> {
    if (!this.#store || !this.#isChanged) return;
    if (this.#entries.find(({ heardRunningAt }) => heardRunningAt !== undefined))
      await this.#clock!.refresh(this.#lane.service);
    this.#isChanged = false;
    const [isAnswered, ahead] = [this.#brokeAt === undefined, this.#clock!.ahead];
    const stored = [...this.#entries].map(([id, { heardRunningAt, ...entry }]) => {
      const heardAt = ahead && heardRunningAt && Math.ceil(heardRunningAt + ahead.most);
      return [id, { ...entry, runningSince: entry.runningSince ?? heardAt, isAnswered }] as const;
    });
    const token = JSON.stringify(Object.fromEntries(stored));
    // Without marks a crash counts for nothing, which is better than a lane that waits for them.
    await this.#store.rows
      .note({ lane: suspectsOf(this.#lane), token }, this.#entries.size > 0 ? STORED_MS : 0)
      .catch(() => (this.#marksLeft = 0));
  }
}
