import { setTimeout as sleep } from "node:timers/promises";
import { describeError } from "../contracts/errors.js";
import type { Service } from "../service/service-types.js";
import type { LaneStatus } from "../service/status.js";
import type { LaneReport, ServiceReport } from "./protocol.js";

const LEAST_REST_MS = 900;
/** So that reading takes a tenth of the time at most. */
const REST_PER_COST = 9;
/** A failure's cost is mostly waiting, and the end of an outage should show soon. */
const MOST_REST_AFTER_FAILURE_MS = 10_000;
/** How long a request waits for a reading before it takes the last one. */
const WAIT_MS = 300;
const SILENT_MS = 10_000;
const ERROR_SHOWN = 400;

/** One service's lanes, read once for all tabs. It has no timer: only a request starts a reading. */
export class LaneWatch {
  readonly service: Service;
  #last: ServiceReport;
  #reading: { readonly startedAt: number; readonly done: Promise<void> } | undefined;
  #restsUntil = 0;
  #isExpired = false;

  constructor(service: Service) {
    this.service = service;
    this.#last = { name: service.name, lanes: [], readAt: null, error: null };
  }

  /** Ends the rest, since an action has changed the figures. */
  expire(): void {
    this.#isExpired = true;
  }

  async report(): Promise<ServiceReport> {
    const now = performance.now();
    if (!this.#reading && (this.#isExpired || now >= this.#restsUntil)) {
      this.#isExpired = false;
      this.#reading = { startedAt: now, done: this.#read(now) };
    }
    if (!this.#reading) return this.#last;
    const waited = now - this.#reading.startedAt;
    if (waited < WAIT_MS) await Promise.race([this.#reading.done, sleep(WAIT_MS - waited)]);
    if (waited < SILENT_MS) return this.#last;
    return { ...this.#last, error: `No answer for over ${SILENT_MS / 1000} seconds.` };
  }

  async #read(startedAt: number): Promise<void> {
    this.#last = await this.#lanes().then(
      (lanes) => ({ ...this.#last, lanes, readAt: Date.now(), error: null }),
      (error: unknown) => ({ ...this.#last, error: describeError(error) }),
    );
    const now = performance.now();
    const most = this.#last.error === null ? Infinity : MOST_REST_AFTER_FAILURE_MS;
    const rest = Math.max(LEAST_REST_MS, REST_PER_COST * (now - startedAt));
    this.#restsUntil = now + Math.min(rest, most);
    this.#reading = undefined;
  }

  async #lanes(): Promise<LaneReport[]> {
    const reports: LaneReport[] = [];
    for (const lane of (await this.service.status()).lanes) {
      reports.push({
        ...lane,
        oldestAt: lane.oldestAt?.getTime() ?? null,
        overdue: lane.dueSince && Date.now() - lane.dueSince.getTime(),
        lastError: cut(lane.lastError),
        deadError: await this.#deadError(lane),
      });
    }
    return reports;
  }

  async #deadError({ name, dead }: LaneStatus): Promise<string | null> {
    if (dead === 0) return null;
    const known = this.#last.lanes.find((lane) => lane.name === name && lane.dead === dead);
    if (known?.deadError) return known.deadError;
    const [first] = await this.service.dead.list({ lane: name, limit: 1 });
    return cut(first?.error ?? null);
  }
}

function cut(error: string | null): string | null {
  return error && error.length > ERROR_SHOWN ? `${error.slice(0, ERROR_SHOWN)}…` : error;
}
