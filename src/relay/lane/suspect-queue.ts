import type { SoloGate } from "./solo-gate.js";
import type { Job } from "./supplies.js";
import type { Suspects } from "./suspects.js";
import { Condition } from "../timing.js";

/** A lane's requests that must wait for their mark to be stored, and perhaps for their turn alone. */
export class SuspectQueue {
  readonly #suspects: Suspects;
  readonly #gate: SoloGate;
  readonly #onReady: () => void;
  readonly #changes = new Condition();
  readonly #waiting = new Set<Job>();
  /** Those of them that are marked. */
  readonly #ready: Job[] = [];
  /** The one whose turn alone it is, until its request has ended. */
  #alone: Job | undefined;
  #isStoring = false;
  #isClosed = false;

  constructor(suspects: Suspects, gate: SoloGate, onReady: () => void) {
    this.#suspects = suspects;
    this.#gate = gate;
    this.#onReady = onReady;
  }

  get size(): number {
    return this.#waiting.size;
  }

  /** While it reads or writes the suspects, the lane takes no row, so that each mark is exact. */
  get isStoring(): boolean {
    return this.#isStoring;
  }

  /** The job that starts before any other. */
  get next(): Job | undefined {
    return this.#ready[0];
  }

  isAlone(job: Job | undefined): boolean {
    return job !== undefined && job === this.#alone;
  }

  shift(): Job | undefined {
    const job = this.#ready.shift();
    if (job) this.#waiting.delete(job);
    return job;
  }

  /** False until the lane's suspects have been read. */
  prepare(): boolean {
    if (!this.#suspects.isLoaded) this.#whileStoring(this.#suspects.load());
    return this.#suspects.isLoaded;
  }

  /** Takes the job if it may not start at once. */
  holds(job: Job, isProbe: boolean): boolean {
    const row = job.rows[0]!;
    if (!this.#suspects.needsMark(row)) return false;
    this.#waiting.add(job);
    if (this.#suspects.goesAlone(row, isProbe)) {
      const isWanted = (): boolean => this.#waiting.has(job);
      this.#gate.runAlone(isWanted, () => this.#runAlone(job));
    } else this.#whileStoring(this.#mark(job));
    return true;
  }

  /** Call when any job has its outcome, or will get none. */
  finish(job: Job): void {
    this.#suspects.unmark(job.rows[0]!);
    if (job !== this.#alone) return;
    this.#alone = undefined;
    this.#changes.check();
  }

  /** Gives the waiting rows back to their supplies. */
  clear(): void {
    for (const job of this.#waiting) {
      job.origin.supply.putBack(job.rows[0]!);
      this.finish(job);
    }
    this.#waiting.clear();
    this.#ready.length = 0;
    this.#gate.review();
  }

  /** Stops holding other lanes back, even if the store hangs. */
  close(): void {
    this.#isClosed = true;
    this.#changes.check();
  }

  async #runAlone(job: Job): Promise<void> {
    let isDone = false;
    const request = async (): Promise<void> => {
      this.#alone = job;
      await this.#mark(job);
      this.#onReady();
      await this.#changes.until(() => this.#alone !== job);
      // While its mark stands, the crash of another request would count against it.
      await this.#suspects.save();
      isDone = true;
      this.#changes.check();
    };
    void request();
    await this.#changes.until(() => isDone || this.#isClosed);
  }

  async #mark(job: Job): Promise<void> {
    const isAlone = this.isAlone(job);
    await this.#suspects.mark(job.rows[0]!, isAlone);
    if (this.#waiting.has(job)) this.#ready[isAlone ? "unshift" : "push"](job);
  }

  #whileStoring(work: Promise<void>): void {
    this.#isStoring = true;
    void work.then(() => {
      this.#isStoring = false;
      this.#onReady();
    });
  }
}
