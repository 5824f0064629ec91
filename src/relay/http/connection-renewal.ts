// A layer-4 balancer, or a changed DNS record, gives work to a new receiver only on a new connection.
const LIFETIME_MS = 15_000;
// Connections that have only just been opened have nothing to gain.
const FIRST_RENEWAL_MS = 5000;

/** By URL. Connections outlast a `drain()`, and so must this. */
const renewals = new Map<string, ConnectionRenewal>();

/** Chooses the requests that close their connection, so that each lasts about `LIFETIME_MS`. */
export class ConnectionRenewal {
  /** Up to this time, enough connections have been closed. */
  #doneUntil = performance.now() + FIRST_RENEWAL_MS;
  /** The most requests that were open at once of late, which is about how many connections there are. */
  #connections = 1;

  static of(url: string): ConnectionRenewal {
    const renewal = renewals.get(url) ?? new ConnectionRenewal();
    renewals.set(url, renewal);
    return renewal;
  }

  /** Of a request that starts now, and is one of `open`. */
  isLast(now: number, open: number): boolean {
    this.#connections = Math.max(this.#connections, open);
    const [behind, turn] = [now - this.#doneUntil, LIFETIME_MS / this.#connections];
    // By chance, since requests come in waves, and the first in each has the same connection.
    if (behind < turn || Math.random() * LIFETIME_MS > behind) return false;
    this.#doneUntil = Math.max(this.#doneUntil, now - LIFETIME_MS) + turn;
    this.#connections--;
    return true;
  }
}
