export const EPOCH = Date.UTC(2030, 0);
const MOST_SKEW_MS = 240_000;

/** A process. Its timers and replies wait while it is frozen, and never come once it has crashed. */
export class Host {
  readonly name: string;
  readonly timers = new Set<Task>();
  frozenUntil = 0;
  hasCrashed = false;

  constructor(name: string) {
    this.name = name;
  }
}

interface Task {
  at: number;
  readonly host: Host | undefined;
  run: (() => void) | undefined;
}

/** Virtual time and seeded chance. It runs one task at a time, with all the promises that follow from it. */
export class Scheduler {
  now = 0;
  readonly history: string[] = [];
  /** The next one is last. */
  readonly #tasks: Task[] = [];
  #host: Host | undefined;
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  random = () => (this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0) / 2 ** 32;

  note(text: string) {
    this.history.push(`${String(Math.floor(this.now)).padStart(6)} ms  ${text}`);
  }

  /** Without a host, it happens in the outside world. */
  after(ms: number, run: () => void, host?: Host) {
    return this.#insert({ at: this.now + ms, host, run });
  }

  /** Gives the code under test this clock and this chance, for as long as `work` takes. */
  async inControl(work: () => Promise<void>) {
    const { setTimeout, clearTimeout, performance } = globalThis;
    const { random } = Math;
    const { now } = Date;
    Math.random = this.random;
    // A process's wall clock is wrong, and jumps every second.
    const skew = () => Math.round(MOST_SKEW_MS * Math.sin(Math.floor(this.now / 1000) ** 2));
    Date.now = () => EPOCH + Math.floor(this.now) + (this.#host ? skew() : 0);
    Object.assign(globalThis, {
      performance: { now: () => this.now },
      setTimeout: (ring: () => void, ms: number) => this.#setTimer(ring, ms),
      clearTimeout(timer?: Task) {
        if (timer?.host!.timers.delete(timer)) timer.run = undefined;
      },
    });
    try {
      await work();
    } finally {
      Math.random = random;
      Date.now = now;
      Object.assign(globalThis, { setTimeout, clearTimeout, performance });
    }
  }

  /** False if `ms` passed first. */
  async runUntil(isDone: () => boolean, ms: number) {
    const end = this.now + ms;
    while (!isDone()) {
      if ((this.#tasks.at(-1)?.at ?? Infinity) > end) {
        this.now = end;
        return false;
      }
      const task = this.#tasks.pop()!;
      const { host, run } = task;
      if (!run || host?.hasCrashed) continue;
      this.now = task.at;
      if (host && host.frozenUntil > this.now) {
        // A process that wakes finds its timers and replies in any order.
        task.at = host.frozenUntil + this.random();
        this.#insert(task);
        continue;
      }
      this.#host = host;
      host?.timers.delete(task);
      run();
      // A tick that a promise's callback asks for comes after every other such callback.
      if (host) await new Promise((resolve) => process.nextTick(resolve));
    }
    return true;
  }

  // Node's timers ring up to a millisecond early by `performance.now()`, and often late.
  #setTimer(ring: () => void, ms: number) {
    const timer = this.after(Math.max(1, ms) - 1 + 3 * this.random(), ring, this.#host);
    this.#host!.timers.add(timer);
    return timer;
  }

  #insert(task: Task) {
    let index = this.#tasks.length;
    while (index > 0 && this.#tasks[index - 1]!.at <= task.at) index--;
    this.#tasks.splice(index, 0, task);
    return task;
  }
}
