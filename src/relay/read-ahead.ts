import type { Row } from "../ports/lane.js";
import type { Page, ReadRequest } from "../ports/relay-connection.js";
import { storeBackoff } from "./backoff.js";
import { Alarm, restAfter } from "./timing.js";
import type { Trouble } from "./trouble.js";

const PAGE_ROWS = 1000;
const PAGE_BYTES = 4 * 1024 * 1024;
// Finding a key costs a store many times more than reading on within it.
const FOLLOWERS_PER_KEY = 15;
const FOLLOWERS_PER_QUEUED = 2;
const MOST_FOLLOWERS = 20_000;
const MOST_FOLLOWER_BYTES = 2 * PAGE_BYTES;
// A rewind that is as quick as any read needs no rest, which spares a second read later.
const FREE_REWIND_MS = 1;

export interface ReadAheadParts {
  readonly read: (request: ReadRequest) => Promise<Page>;
  /** The largest payload that must be readable. */
  readonly payloadBytes: number;
  readonly trouble: Trouble;
  /** Called after every read. */
  readonly onRead: () => void;
}

/**
 * A lane's bounded buffer of rows that may start. It holds a row, and the row's order key, from
 * the read until `release`, so no two rows that it has handed out share a key. Rows that follow a held
 * one in its key wait here until that one is settled as delivered.
 */
export class ReadAhead {
  readonly #parts: ReadAheadParts;
  readonly #alarm = new Alarm(() => this.wake());
  /** Order keys by position. */
  readonly #held = new Map<string, string | undefined>();
  /** The rows that wait behind each key's held row. */
  readonly #heldKeys = new Map<string, Row[]>();
  #followers = 0;
  #followerBytes = 0;
  #queue: Row[] = [];
  /** How many of the queue's first rows are gone. Shifting a long array for each is slow. */
  #taken = 0;
  #queuedBytes = 0;
  #cursor: unknown;
  #hasMore = false;
  #isWanted = false;
  #isReading = false;
  #isStopped = false;
  #isSkipping = false;
  #owesRewind = false;
  #rewindAt = 0;
  #retryAt = 0;
  #freshStarts = 0;

  constructor(parts: ReadAheadParts) {
    this.#parts = parts;
  }

  get size(): number {
    return this.#queue.length - this.#taken;
  }

  /** Whether nothing is queued and nothing is on its way. */
  get isDry(): boolean {
    return this.size === 0 && !this.#isReading;
  }

  /** Whether the next rows may be waiting for so many outcomes to free their keys. */
  needsOutcomes(unsettled: number): boolean {
    return this.#heldKeys.size > 0 && this.size <= unsettled;
  }

  /** Says that the store may have rows that earlier reads did not see. */
  wake(): void {
    this.#isWanted = this.#owesRewind = true;
    this.#fill();
  }

  take(count: number): Row[] {
    const rows = this.#queue.slice(this.#taken, this.#taken + count);
    this.#taken += rows.length;
    if (this.#taken >= this.size) this.#forgetTaken();
    return this.#handOut(rows);
  }

  /** Takes the newest row that `fits`, or else the oldest. */
  takeNewest(fits: (row: Row) => boolean): Row[] {
    this.#forgetTaken();
    return this.#handOut(this.#queue.splice(Math.max(0, this.#queue.findLastIndex(fits)), 1));
  }

  /** Call once a row's outcome is stored. True if that freed an order key. */
  release(position: string, isDelivered: boolean): boolean {
    const key = this.#held.get(position);
    this.#held.delete(position);
    if (key === undefined) return false;
    const followers = this.#heldKeys.get(key)!;
    const goesOn = isDelivered && followers.length > 0 && !this.#isStopped;
    const taken = followers.splice(0, goesOn ? 1 : Infinity);
    this.#countFollowers(taken, -1);
    if (goesOn) this.#enqueue(taken[0]!);
    return !goesOn && this.#heldKeys.delete(key);
  }

  /** Lets go of a full queue, and reads on from its end. A rewind finds those rows again. */
  skipAhead(): void {
    if (!this.#isFull) return;
    this.#isSkipping = this.#hasMore;
    this.#isWanted = this.#owesRewind = true;
    for (const { position } of this.take(this.size)) this.release(position, false);
  }

  /**
   * Call when a read or a settle has failed. The next call may reach a standby or a restored copy, of
   * which nothing read so far need be true. Only the rows that have started stay held.
   */
  startAfresh(): void {
    this.#freshStarts++;
    for (const { position } of this.#queue.slice(this.#taken)) this.release(position, false);
    for (const followers of this.#heldKeys.values()) this.#countFollowers(followers.splice(0), -1);
    [this.#queue, this.#taken, this.#queuedBytes] = [[], 0, 0];
    this.#cursor = undefined;
    this.#hasMore = this.#isSkipping = false;
    this.wake();
  }

  stopSkipping(): void {
    this.#isSkipping = false;
  }

  stop(): void {
    this.#isStopped = true;
    [this.#queue, this.#taken] = [[], 0];
    this.#alarm.clear();
  }

  get #isFull(): boolean {
    // Followers count for a little: they will fill the queue, unless their keys are slow.
    const ahead = this.size + Math.min(this.#followers, FOLLOWERS_PER_QUEUED * this.size);
    return ahead > PAGE_ROWS / 2 || this.#queuedBytes > PAGE_BYTES / 2;
  }

  get #hasRoomForFollowers(): boolean {
    return this.#followers < MOST_FOLLOWERS && this.#followerBytes < MOST_FOLLOWER_BYTES;
  }

  #countFollowers(rows: readonly Row[], sign: 1 | -1): void {
    this.#followers += sign * rows.length;
    for (const row of rows) this.#followerBytes += sign * row.payload.length;
  }

  #enqueue(row: Row): void {
    this.#held.set(row.position, row.orderKey);
    this.#queue.push(row);
    this.#queuedBytes += row.payload.length;
  }

  #forgetTaken(): void {
    this.#queue = this.#queue.slice(this.#taken);
    this.#taken = 0;
  }

  #handOut(rows: Row[]): Row[] {
    for (const row of rows) this.#queuedBytes -= row.payload.length;
    this.#fill();
    return rows;
  }

  #fill(): void {
    if (this.#isStopped || this.#isReading || !(this.#isWanted || this.#hasMore)) return;
    if (this.#isFull) return;
    const wait = this.#retryAt - performance.now();
    if (wait > 0) return this.#alarm.setIn(wait);
    void this.#readPage();
  }

  async #readPage(): Promise<void> {
    const { read, payloadBytes, trouble, onRead } = this.#parts;
    const startedAt = performance.now();
    const rewind = startedAt >= this.#rewindAt && !this.#isSkipping;
    // A wake-up in the middle of a run of pages may be for a place that the run has passed.
    if (!this.#hasMore) this.#isWanted = false;
    if (rewind) this.#owesRewind = false;
    // The read may predate a release: what it says about a key that is held now cannot be trusted.
    const busyKeys = new Set(this.#heldKeys.keys());
    const freshStarts = this.#freshStarts;
    this.#isReading = true;
    try {
      const page = await read({
        cursor: this.#cursor,
        rewind,
        skip: [...this.#held.keys()],
        rows: PAGE_ROWS,
        followers: this.#hasRoomForFollowers ? FOLLOWERS_PER_KEY : 0,
        bytes: Math.max(PAGE_BYTES, payloadBytes),
      });
      trouble.clear();
      // Rewinding walks every dead index entry, which is slow while vacuum is held back.
      if (rewind) this.#rewindAt = performance.now() + restAfter(startedAt + FREE_REWIND_MS);
      if (!this.#isStopped && freshStarts === this.#freshStarts) this.#accept(page, busyKeys);
    } catch (error) {
      // Stopping closes the connections under a read, which is no trouble.
      if (this.#isStopped) return;
      this.#retryAt = performance.now() + storeBackoff(trouble.report(error));
      this.startAfresh();
    }
    this.#isReading = false;
    this.#fill();
    onRead();
  }

  #accept(page: Page, busyKeys: ReadonlySet<string>): void {
    for (const row of page.rows) {
      const key = row.orderKey;
      if (this.#held.has(row.position)) continue;
      if (key !== undefined) {
        if (busyKeys.has(key) || this.#heldKeys.has(key)) continue;
        const followers = [...(page.followers?.get(key) ?? [])];
        this.#heldKeys.set(key, followers);
        this.#countFollowers(followers, 1);
      }
      this.#enqueue(row);
    }
    this.#cursor = page.cursor;
    this.#hasMore = page.more;
    this.#isSkipping &&= page.more;
    if (page.nextDueIn !== undefined) this.#alarm.setIn(page.nextDueIn);
    if (this.#owesRewind && !page.more) this.#alarm.setIn(this.#rewindAt - performance.now());
  }
}
