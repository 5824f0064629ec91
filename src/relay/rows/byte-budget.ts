const RELAY_BYTES = 16 * 1024 * 1024;
const LARGEST_READ = 4 * 1024 * 1024;
const SMALLEST_READ = 64 * 1024;

/** The payload bytes that one relay keeps in memory, shared evenly by the lanes that hold any. */
export class ByteBudget {
  readonly #held = new Map<object, number>();
  #total = 0;

  /** Notes what `holder` has now, in rows and in reads under way. */
  set(holder: object, bytes: number): void {
    this.#total += bytes - (this.#held.get(holder) ?? 0);
    if (bytes > 0) this.#held.set(holder, bytes);
    else this.#held.delete(holder);
  }

  /** How many bytes `holder` may read next. Whatever the others hold, one with nothing may read a little. */
  allowance(holder: object): number {
    const held = this.#held.get(holder) ?? 0;
    const room = RELAY_BYTES / (this.#held.size + (held ? 0 : 1)) - held;
    if (room <= 0) return 0;
    const free = Math.min(room, RELAY_BYTES - this.#total, LARGEST_READ);
    return Math.floor(Math.max(SMALLEST_READ, free));
  }
}
