const RELAY_BYTES = 16 * 1024 * 1024;
const LARGEST_READ = 4 * 1024 * 1024;
const SMALLEST_READ = 64 * 1024;
const NOTHING = { inRows: 0, forRead: 0 };

/** The payload bytes that one relay keeps in memory, shared evenly by the lanes that hold any. */
export class ByteBudget {
  readonly #held = new Map<object, { inRows: number; forRead: number }>();
  #inRows = 0;
  #forReads = 0;

  /** Notes what `holder` has now, in rows and set aside for a read under way. */
  set(holder: object, inRows: number, forRead = 0): void {
    const before = this.#held.get(holder) ?? NOTHING;
    this.#inRows += inRows - before.inRows;
    this.#forReads += forRead - before.forRead;
    if (inRows + forRead > 0) this.#held.set(holder, { inRows, forRead });
    else this.#held.delete(holder);
  }

  /** How many bytes `holder` may read next. Whatever the others hold, one with nothing may read a little. */
  allowance(holder: object): number {
    const { inRows, forRead } = this.#held.get(holder) ?? NOTHING;
    const held = inRows + forRead;
    const room = RELAY_BYTES / (this.#held.size + (held ? 0 : 1)) - held;
    // One large, slow message can fill a share. It must not stop its lane while there is plenty left.
    if (room <= 0 && this.#inRows > RELAY_BYTES / 2) return 0;
    const free = Math.min(room, RELAY_BYTES - this.#inRows - this.#forReads, LARGEST_READ);
    return Math.floor(Math.max(SMALLEST_READ, free));
  }
}
