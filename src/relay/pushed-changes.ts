import type { Feed, RelayConnection } from "../ports/relay-connection.js";
import { allEnded, handOverRows, outboundLanes } from "./hand-over.js";
import { Pauses } from "./pauses.js";
import type { RelaySetup } from "./relay-setup.js";

/** Hands the rows at the spots to a managed broker, and gives the spots that are worth another try. */
export async function relaySpots(
  setup: RelaySetup,
  connection: RelayConnection & { readonly feed: Feed },
  spots: readonly string[],
  deadline: number,
): Promise<Set<string>> {
  const unfinished = new Set<string>();
  const outbound = outboundLanes(setup);
  let open = new Set(spots);
  while (open.size > 0 && performance.now() < deadline) {
    const found = await connection.feed.read(setup.service, [...open]);
    const waiting = outbound.filter((plan) => found.some(({ lane }) => lane === plan.lane.name));
    const pauses = new Pauses(
      connection,
      waiting.map(({ lane }) => lane),
    );
    await pauses.look();
    const next = new Set<string>();
    // Rows of a lane that this release does not know wait for one that does.
    // Those of a paused lane are left to the sweep, so that they hold up no other changes.
    const relaying = waiting
      .filter(({ lane }) => !pauses.has(lane))
      .map(async (plan) => {
        const own = found.filter(({ lane }) => lane === plan.lane.name);
        const results = await handOverRows(
          setup,
          connection,
          plan,
          own.map(({ row }) => row),
          deadline,
        );
        for (const { row, spot, hasNext } of own) {
          const kind = results.get(row)?.kind ?? "outage";
          // A row's own fault is left to the sweep, so that it never holds up the changes behind it.
          if (kind === "outage") unfinished.add(spot);
          else if (kind === "delivered" && hasNext) next.add(spot);
        }
      });
    await allEnded(relaying);
    open = next;
  }
  return new Set([...unfinished, ...open]);
}
