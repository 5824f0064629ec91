import { createHash } from "node:crypto";
import type { Lane } from "../../contracts/lane.js";
import { PAUSE_MS, pauseOf, schedulesOf } from "../../contracts/lease-names.js";
import type { RelaySetup } from "../../relay/relay-setup.js";
import type { Schedule } from "./schedule.js";

/** What a service's processes tell each other of its schedules. Times are by the database's clock. */
export interface Ledger {
  /** The id of the release whose schedules are in force. */
  readonly current: string;
  /** The releases that have run lately, in the order in which they were deployed. */
  readonly releases: readonly Release[];
  /** The ids of earlier releases, which have not. */
  readonly ended?: readonly string[] | undefined;
  /** One for each schedule in force. */
  readonly entries: readonly Entry[];
}

/** All processes that declare the same schedules. */
export interface Release {
  readonly id: string;
  readonly seenAt: number;
  /** The milliseconds within which it answers an earlier release, as long as it runs. */
  readonly answersIn: number;
  /** Since when it has asked the later releases whether they still run. They answer by removing this. */
  readonly askedAt?: number | undefined;
}

export interface Entry {
  readonly name: string;
  /** As `timingOf` gives it. */
  readonly timing: string;
  /** Ticks up to this time have been sent, or never will be. */
  readonly doneUntil: number;
  readonly lastTick?: number | undefined;
  /** The due tick that could not be made into a message. */
  readonly refusal?: { readonly tick: number; readonly error: string } | undefined;
}

/** A schedule whose times are the same keeps its place when anything else about it changes. */
export function timingOf({ cron, timeZone }: Schedule): string {
  return digest([cron, timeZone]);
}

export function releaseOf(schedules: readonly Schedule[]): string {
  const described = schedules.map((each) =>
    JSON.stringify([each.name, timingOf(each), each.command.name, each.data?.toString()]),
  );
  return digest(described.sort());
}

export async function readLedger({ service, store }: RelaySetup): Promise<Ledger | undefined> {
  const [note] = await store.rows.leases([schedulesOf(service)]);
  return note && (JSON.parse(note.token) as Ledger);
}

export function writeLedger({ service, store }: RelaySetup, ledger: Ledger): Promise<void> {
  return store.rows.note({ lane: schedulesOf(service), token: JSON.stringify(ledger) }, PAUSE_MS);
}

/** Whether the lane of the schedule's command is paused. */
export async function isPaused({ binding }: RelaySetup, { command }: Schedule): Promise<boolean> {
  const isOwn = ({ kind, name }: Lane): boolean => kind === "command" && name === command.name;
  const { lane, leaseStore } = binding.lanes.find(({ lane }) => isOwn(lane))!;
  return (await leaseStore.rows.leases([pauseOf(lane)])).length > 0;
}

function digest(parts: readonly string[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 16);
}
