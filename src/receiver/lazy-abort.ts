/** An `AbortController` that makes its signal only for a reader: few handlers ask, and it is costly. */
export class LazyAbort {
  /** Its one listener, which needs no signal. */
  onAbort: (() => void) | undefined;
  readonly #controller = new AbortController();
  #isAborted = false;

  get isAborted(): boolean {
    return this.#isAborted;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  abort(reason?: unknown): void {
    this.#isAborted = true;
    this.#controller.abort(reason);
    this.onAbort?.();
  }

  /** Aborts after `ms`, right after calling `before`, unless the timer is cleared. */
  timeOutIn(ms: number, before?: () => void): NodeJS.Timeout {
    return setTimeout(() => {
      before?.();
      this.abort(new DOMException(`The timeout of ${ms} ms has passed.`, "TimeoutError"));
    }, ms);
  }
}
