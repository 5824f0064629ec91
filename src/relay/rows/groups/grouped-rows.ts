import { storeBackoff } from "../../../contracts/backoff.js";
import { groupBy } from "../../../contracts/group-by.js";
import type { Lane, Row } from "../../../contracts/lane.js";
import { upToBytes } from "../../../contracts/up-to-bytes.js";
import type { GroupEntry, GroupReader } from "../../../ports/groups.js";
import type { Outcome, Settled } from "../../../ports/session.js";
import type { Preference } from "../../lane/breaker.js";
import { Alarm } from "../../timing.js";
import type { Trouble } from "../../trouble.js";
import type { ByteShare } from "../byte-budget.js";
import type { RowSupply } from "../row-supply.js";
import { StoredRows, type StoredRowsParts } from "../stored-rows.js";
import { GroupFinder } from "./group-finder.js";
import { type GroupName, GroupQueues, NO_GROUP } from "./group-queues.js";

/** What the groups with work share of the read-ahead. Each gets one row at least. */
const PAGE_ROWS = 500;
const GROUPS_PER_READ = 250;
const MOST_QUEUED = 2000;
const MOST_QUEUED_BYTES = 2 * 1024 * 1024;

export interface Grouping {
  readonly lane: Lane;
  readonly reader: GroupReader;
  /** How many rows of one group may be in flight. */
  readonly cap: number;
  readonly bytes: ByteShare;
  readonly trouble: Trouble;
}

/**
 * Reads a few rows of each group that has work, and hands them out in turn, up to each group's cap.
 * Rows with no group are read as in any lane, and take their turns as one more group.
 */
export class GroupedRows implements RowSupply {
  readonly isPulled = false;
  readonly #parts: StoredRowsParts;
  readonly #grouping: Grouping;
  readonly #queues: GroupQueues;
  readonly #finder: GroupFinder;
  readonly #ungrouped: StoredRows;
  readonly #alarm = new Alarm(() => this.#fill());
  /** Held groups that have more due rows. Each rejoins the line when it runs low. */
  readonly #deferred = new Set<string>();
  #isSuspended = true;
  #isReading = false;
  /** Counts the times at which what was read ahead became void. */
  #forgotten = 0;
  #retryAt = 0;
  #lastWasNewcomer = false;

  constructor(parts: StoredRowsParts, grouping: Grouping) {
    const { table, onChange } = parts;
    this.#parts = parts;
    this.#grouping = grouping;
    this.#queues = new GroupQueues(grouping.cap);
    this.#finder = new GroupFinder({
      ...grouping,
      isHeld: (group) => this.#queues.has(group),
      onFound: (group) => !this.#deferIfSupplied(group),
      // Newcomers are read out of turn. If they all stayed, the line would never move.
      onDisplaced: (group) => this.#dropQueued(this.#hasEnoughGroups ? [group] : []),
    });
    this.#ungrouped = new StoredRows({
      ...parts,
      table: { ...table, read: (request) => table.read({ ...request, ungrouped: true }) },
      isFiltered: true,
      onChange: () => {
        this.#fill();
        onChange();
      },
    });
  }

  get size(): number {
    return this.#queues.size;
  }

  get hasWaiting(): boolean {
    const groups = this.#finder.line.size + this.#deferred.size;
    return this.#queues.queued + groups > 0 || this.#ungrouped.hasWaiting;
  }

  mayHaveMore(): boolean {
    if (this.#isSuspended) return false;
    return this.#isReading || this.#finder.isSearching || this.#ungrouped.mayHaveMore();
  }

  needsOutcomes(unsettled: number): boolean {
    return this.#ungrouped.needsOutcomes(unsettled);
  }

  take(count: number): Row[] {
    const rows: Row[] = [];
    while (rows.length < count && this.size > 0) rows.push(this.#queues.take(this.#nextNewcomer()));
    return this.#taken(rows);
  }

  takeNewest(...by: Preference): Row[] {
    const row = this.#queues.takeBest(by);
    return this.#taken(row ? [row] : []);
  }

  noteEnded({ position }: Row): void {
    const group = this.#queues.groupOf(position);
    this.#queues.end(position);
    this.#reconsider(group);
    this.#fill();
  }

  putBack(row: Row): void {
    const group = this.#queues.groupOf(row.position);
    this.#queues.release(row.position);
    if (group === NO_GROUP) this.#ungrouped.putBack(row);
    else if (group !== undefined) this.#want(group);
    this.#fill();
  }

  async settle(outcomes: readonly Outcome[]): Promise<Settled> {
    const settled = await this.#ungrouped.settle(outcomes).catch((error: unknown) => {
      this.#forget();
      this.#fill();
      throw error;
    });
    if (!settled) return false;
    const locked = new Set(settled === true ? [] : settled.locked);
    for (const { position, kind } of outcomes) {
      if (locked.has(position)) continue;
      const group = this.#queues.groupOf(position);
      this.#queues.release(position);
      this.#reconsider(group);
      if (kind === "retry") this.#finder.wake();
    }
    this.#fill();
    return settled;
  }

  wake(): void {
    this.#isSuspended = false;
    this.#ungrouped.wake();
    this.#finder.wake();
    this.#fill();
  }

  suspend(): void {
    this.#isSuspended = true;
    this.#ungrouped.suspend();
    this.#forget();
    this.#alarm.clear();
  }

  stop(): Promise<void> {
    return Promise.resolve(this.suspend());
  }

  close(): Promise<void> {
    this.suspend();
    for (const group of this.#queues.names())
      for (const position of this.#queues.positionsIn(group)) this.#queues.release(position);
    this.#grouping.bytes.set(0);
    return this.#ungrouped.close();
  }

  /** Newcomers get every other turn at most, so that a stream of them starves nobody. */
  #nextNewcomer(): string | undefined {
    const { newcomers } = this.#finder;
    const index = this.#lastWasNewcomer
      ? -1
      : newcomers.findIndex((group) => this.#queues.hasTakeable(group));
    this.#lastWasNewcomer = index >= 0;
    return index < 0 ? undefined : newcomers.splice(index, 1)[0];
  }

  #taken(rows: Row[]): Row[] {
    for (const { position } of rows) this.#reconsider(this.#queues.groupOf(position));
    this.#fill();
    return rows;
  }

  get #hasEnoughGroups(): boolean {
    return this.#queues.groupsInTurn > GROUPS_PER_READ;
  }

  get #isFull(): boolean {
    const { queued, queuedBytes } = this.#queues;
    return (
      queued > MOST_QUEUED || queuedBytes > MOST_QUEUED_BYTES || !this.#grouping.bytes.allowance
    );
  }

  get #share(): number {
    return Math.ceil(PAGE_ROWS / (1 + this.#finder.line.size + this.#queues.groupCount));
  }

  /** Groups at their cap must leave room for the others, so reading ahead for them has a limit. */
  #needsRows(group: string): boolean {
    const queued = this.#queues.queuedIn(group);
    return this.#isFull ? queued === 0 && !this.#queues.isAtCap(group) : queued < this.#share / 2;
  }

  #deferIfSupplied(group: string): boolean {
    const isSupplied = !this.#needsRows(group);
    this.#deferred[isSupplied ? "add" : "delete"](group);
    return isSupplied;
  }

  /** For a group that may have more due rows. */
  #want(group: string): void {
    if (!this.#deferIfSupplied(group)) this.#finder.enlist(group);
  }

  #reconsider(group: GroupName | undefined): void {
    if (typeof group === "string" && this.#deferred.has(group)) this.#want(group);
  }

  /** After a failed call the database may be another, which never had the rows that were read ahead. */
  #forget(): void {
    this.#forgotten++;
    this.#dropQueued(this.#queues.names());
    for (const row of this.#queues.dropQueued(NO_GROUP)) this.#ungrouped.putBack(row);
    this.#grouping.bytes.set(this.#queues.bytes);
    this.#finder.wake();
  }

  #dropQueued(groups: readonly GroupName[]): void {
    for (const group of groups)
      if (group !== NO_GROUP && this.#queues.dropQueued(group).length > 0) this.#want(group);
    this.#grouping.bytes.set(this.#queues.bytes);
  }

  #fill(): void {
    if (this.#isSuspended) return;
    if (this.#ungrouped.size > 0 && this.#queues.queuedIn(NO_GROUP) === 0)
      for (const row of this.#ungrouped.take(1)) this.#queues.add(NO_GROUP, row);
    if (this.#isReading) return;
    this.#grouping.bytes.set(this.#queues.bytes);
    const at = Math.max(this.#retryAt, this.#mayReadLine() ? 0 : this.#finder.nextSearchAt);
    const wait = at - performance.now();
    if (wait <= 0) void this.#read();
    else if (wait < Infinity) this.#alarm.setIn(wait);
  }

  #mayReadLine(): boolean {
    if (this.#finder.line.size === 0 || this.#hasEnoughGroups) return false;
    if (this.size > 0) return !this.#isFull;
    // With nothing to take, what is queued belongs to groups at their cap, and can give way.
    const { queued } = this.#queues;
    return this.#grouping.bytes.allowance > 0 || queued > this.#queues.queuedIn(NO_GROUP);
  }

  async #read(): Promise<void> {
    const { trouble, bytes } = this.#grouping;
    const forgotten = this.#forgotten;
    this.#isReading = true;
    try {
      const arrived = await this.#finder.search();
      const groups = new Set(arrived);
      if (this.#mayReadLine()) {
        for (const group of this.#finder.next(GROUPS_PER_READ))
          if (!this.#deferIfSupplied(group)) groups.add(group);
      }
      if (groups.size > 0 && bytes.allowance === 0 && this.size === 0)
        this.#dropQueued(this.#queues.names());
      if (groups.size > 0 && !this.#isSuspended) await this.#readGroups([...groups], forgotten);
      trouble.clear();
    } catch (error) {
      // Stopping closes the connections under a read, which is no trouble.
      if (!this.#isSuspended)
        this.#retryAt = performance.now() + storeBackoff(trouble.report(error));
      this.#forget();
    }
    this.#isReading = false;
    this.#fill();
    this.#parts.onChange();
  }

  async #readGroups(groups: readonly string[], forgotten: number): Promise<void> {
    const { lane, reader, bytes } = this.#grouping;
    for (const group of groups) this.#finder.line.delete(group);
    const share = Math.min(this.#share, Math.ceil(PAGE_ROWS / groups.length));
    const mostBytes = Math.min(bytes.allowance, MOST_QUEUED_BYTES);
    bytes.set(this.#queues.bytes, mostBytes);
    const skip = groups.flatMap((group) => this.#queues.positionsIn(group));
    const found = groupBy(await reader.due(lane, groups, share, skip), ({ group }) => group);
    const lists = groups.map((group) => found.get(group) ?? []);
    const chosen = inTurn(lists, mostBytes);
    const rows = chosen.length > 0 ? await reader.load(lane, chosen, this.#parts.payloadBytes) : [];
    if (forgotten !== this.#forgotten) return;
    for (const [index, row] of rows.entries()) if (row) this.#queues.add(chosen[index]!.group, row);
    // Those that got nothing come first.
    const served = groupBy(chosen, ({ group }) => group);
    const countOf = (group: string): number => served.get(group)?.length ?? 0;
    for (const [group, { length }] of [...found].sort(([a], [b]) => countOf(a) - countOf(b)))
      if (length === share || length > countOf(group)) this.#want(group);
  }
}

/** The first entry of each list, then the second of each, and so on, up to the one that reaches `bytes`. */
function inTurn(lists: readonly (readonly GroupEntry[])[], bytes: number): GroupEntry[] {
  const entries = lists
    .flatMap((list) => list.map((entry, turn) => ({ entry, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ entry }) => entry);
  return upToBytes(entries, bytes);
}
