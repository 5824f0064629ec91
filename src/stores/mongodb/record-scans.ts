import type { Lane } from "../../ports/lane.js";
import type { Calls } from "./calls.js";
import {
  BY_SLOT,
  BY_TURN,
  lastSequence,
  MESSAGES,
  RANKS,
  sequenceOf,
  turnsOf,
} from "./record-format.js";
import type { Entry, KeyEntry } from "./shelf.js";
import { SIZE } from "./stored-message.js";

// A scan of an index over an array meets each record once, at its lowest entry in the range. The
// first n records therefore hold the first n entries.

const LEAST_WINDOW = 100;

export interface Range {
  readonly $gt: string;
  readonly $lt: string;
}

export interface Slotted extends Entry {
  readonly slot: string;
}

export interface SlotScan {
  readonly range: Range;
  readonly limit: number;
  readonly skip?: readonly string[];
}

interface Candidate extends Entry {
  readonly turn: string;
}

interface Window {
  readonly heads: readonly Candidate[];
  /** In a full window, the turn up to which every message has been seen. */
  readonly end: readonly { readonly turn: string }[];
}

/** Turns records into their messages. */
export const UNPACK: readonly object[] = [
  { $unwind: `$${MESSAGES}` },
  { $replaceWith: `$${MESSAGES}` },
];

export function startingWith(prefix: string): Range {
  return { $gt: prefix, $lt: `${prefix}~` };
}

/** Only under `$elemMatch` does MongoDB see that the partial indexes cover the filter. */
export function withMessage(message: object): object {
  return { [MESSAGES]: { $elemMatch: message } };
}

export function holding(message: object): object {
  return { $match: withMessage(message) };
}

/** Runs a pipeline on each collection in turn, and joins the results. */
export async function inEach<Found>(
  calls: Calls,
  names: readonly string[],
  hint: string,
  pipeline: readonly object[],
): Promise<Found[]> {
  const found: Found[][] = [];
  for (const name of names) found.push(await calls.aggregate<Found>(name, pipeline, hint));
  return found.flat();
}

/** The first messages of a range of slots, in order. */
export async function scanSlots(
  calls: Calls,
  names: readonly string[],
  { range, limit, skip = [] }: SlotScan,
): Promise<Slotted[]> {
  const found = await inEach<Slotted>(calls, names, BY_SLOT, [
    holding({ slot: range }),
    { $limit: limit + skip.length },
    ...UNPACK,
    { $match: { slot: range, _id: { $nin: skip } } },
    { $project: { _id: 0, position: "$_id", slot: 1, size: SIZE } },
    { $sort: { slot: 1 } },
    { $limit: limit },
  ]);
  return found.sort((a, b) => (a.slot < b.slot ? -1 : 1)).slice(0, limit);
}

/**
 * Finds the heads of the next keys, in a window of records. However many records a key has, it costs
 * one window.
 *
 * Racing writers may reach a record in another order than that of their sequence numbers. So each
 * record offers its first message of a key, and the lowest number among those is the head.
 */
export async function scanTurns(
  calls: Calls,
  names: readonly string[],
  lane: Lane,
  { from, limit, now }: { from: string; limit: number; now: number },
): Promise<KeyEntry[]> {
  // The scan is no snapshot: it may miss a write and see a later one. A message that was numbered
  // before it began has no such unseen forerunner, and a newer one brings a wake-up of its own.
  const newest = await lastSequence(calls, now);
  const prefix = turnsOf(lane);
  const range = { ...startingWith(prefix), $gt: prefix + from };

  for (let size = Math.max(limit, LEAST_WINDOW); ; size *= 2) {
    const windows = await inEach<Window>(calls, names, BY_TURN, window(range, size, limit));
    const [end] = windows.flatMap((each) => each.end.map(({ turn }) => turn)).sort();
    const heads = windows.flatMap((each) => each.heads).sort((a, b) => (a.turn < b.turn ? -1 : 1));

    const keys: KeyEntry[] = [];
    for (const head of heads) {
      if (keys.length === limit || (end !== undefined && head.turn > end)) break;
      const key = head.turn.slice(prefix.length, head.turn.indexOf("#"));
      if (key === keys.at(-1)?.key) continue;
      const isReady = head.turn.includes(RANKS.waiting) && sequenceOf(head.position) <= newest;
      keys.push({ key, head: isReady ? head : "blocked" });
    }
    if (end === undefined || keys.length === limit) return keys;
    // "$" sorts after the "#" of each of the key's turns, and before the next key.
    if (keys.length > 0) return [...keys, { key: `${keys.at(-1)!.key}$`, head: "late" }];
  }
}

function window(range: Range, size: number, keys: number): object[] {
  const inRange = [
    { $unwind: { path: "$messages", includeArrayIndex: "place" } },
    { $match: { "messages.turn": range } },
  ];
  const outline = { position: "$$this._id", turn: "$$this.turn" };
  const sized = { ...outline, size: { $strLenBytes: "$$this.payload" } };
  const split = { $indexOfBytes: ["$messages.turn", "#"] };
  const key = { $substrBytes: ["$messages.turn", 0, split] };
  const rank = { $substrBytes: ["$messages.turn", split, 2] };
  const heads = [
    ...inRange,
    {
      $group: {
        _id: { record: "$_id", key },
        first: { $min: { rank, place: "$place", message: "$messages" } },
      },
    },
    { $sort: { "first.message.turn": 1 } },
    { $group: { _id: "$_id.key", head: { $first: "$first.message" } } },
    { $sort: { _id: 1 } },
    { $limit: keys },
    { $replaceWith: "$head" },
  ];
  const end = [
    { $skip: size - 1 },
    ...inRange,
    { $group: { _id: null, turn: { $min: "$messages.turn" } } },
  ];
  return [
    holding({ turn: range }),
    { $limit: size },
    { $project: { messages: { $map: { input: `$${MESSAGES}`, in: sized } } } },
    { $facet: { heads, end } },
  ];
}
