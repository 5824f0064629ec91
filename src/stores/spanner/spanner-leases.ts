import { type Lane, laneKey, type Lease } from "../../contracts/lane.js";
import type { Rows } from "../../ports/rows.js";
import type { Session } from "../../ports/session.js";
import { LEASE_STALL_MS } from "../kit/time-limits.js";
import { NOW, query } from "./query.js";
import type { Database, Queryable, Transaction } from "./spanner-types.js";
import { change } from "./transaction.js";

/**
 * Whether `@token` holds `@lease`. In a transaction, this locks the token until the commit. Spanner
 * locks single cells, so a renewal, which writes only the expiry, does not wait for it.
 */
export const IS_HELD =
  "EXISTS (SELECT 1 FROM twinboxLeases WHERE lane = @lease AND token = @token)";

/** A lane's last lease, if it has had one, and the database's time. */
interface LeaseState extends Lease {
  readonly isHeld: boolean;
  readonly now: number;
}

export function spannerLeases(
  database: Database,
): Pick<Session, "acquire" | "renew"> & Pick<Rows, "leases" | "note"> {
  function inChange<T>(lanes: readonly Lane[], work: (tx: Transaction, states: LeaseState[]) => T) {
    return change(database, async (tx) => work(tx, await statesOf(tx, lanes)), LEASE_STALL_MS);
  }

  return {
    leases: async (lanes) =>
      (await statesOf(database, lanes)).flatMap(({ lane, token, isHeld }) =>
        isHeld ? { lane, token } : [],
      ),

    note: ({ lane, token }, ms) =>
      change(database, async (tx) => {
        const [state] = await statesOf(tx, [lane]);
        tx.upsert("twinboxLeases", [{ ...expiring(state!, ms), token }]);
      }),

    async acquire(lanes, token, ms) {
      // A relay that stands by takes no locks, which would hold up the owner's renewals.
      const wanted = (await statesOf(database, lanes)).filter(({ isHeld }) => !isHeld);
      if (wanted.length === 0) return [];
      return inChange(lanesOf(wanted), (tx, states) => {
        const won = states.filter(({ isHeld }) => !isHeld);
        for (const state of won) tx.upsert("twinboxLeases", [{ ...expiring(state, ms), token }]);
        return lanesOf(won);
      });
    },

    renew: (leases, ms) =>
      inChange(lanesOf(leases), (tx, states) => {
        const isKept = (_: unknown, index: number): boolean =>
          states[index]!.token === leases[index]!.token;
        for (const state of states.filter(isKept))
          tx.update("twinboxLeases", [expiring(state, ms)]);
        return leases.filter(isKept);
      }),
  };
}

async function statesOf(on: Queryable, lanes: readonly Lane[]): Promise<LeaseState[]> {
  const found = await query<Omit<LeaseState, "lane">>(
    on,
    `SELECT token, IFNULL(expiresAt > CURRENT_TIMESTAMP(), FALSE) AS isHeld, ${NOW} AS now
     FROM UNNEST(@lanes) AS wanted WITH OFFSET AS place LEFT JOIN (
       SELECT lane, token, expiresAt FROM twinboxLeases WHERE lane IN UNNEST(@lanes)
     ) ON lane = wanted ORDER BY place`,
    { lanes: lanes.map(laneKey) },
    LEASE_STALL_MS,
  );
  return found.map((state, place) => ({ ...state, lane: lanes[place]! }));
}

function expiring({ lane, now }: LeaseState, ms: number): object {
  return { lane: laneKey(lane), expiresAt: new Date(now + ms) };
}

function lanesOf(leases: readonly Lease[]): Lane[] {
  return leases.map(({ lane }) => lane);
}
