import type { VNode } from "preact";
import type { MappedRoute } from "../protocol.js";

/** One row of the map: an arrow between the columns of two services, and a square on the owner. */
export function RouteLine({ route, columns }: { route: MappedRoute; columns: string[] }): VNode {
  const { kind, owner, from, to } = route;
  const place = (service: string): number =>
    (100 * (columns.indexOf(service) + 0.5)) / columns.length;
  const at = (x: number, shape: VNode): VNode => (
    <svg x={`${x}%`} y="50%">
      {shape}
    </svg>
  );
  // What comes from a service that is not loaded enters from the edge.
  const starts = from.length > 0 ? from.map(place) : [0];
  const sender = from.join(" and ") || "a service that is not loaded";

  const arrow = (start: number, end: number): VNode =>
    start === end ? (
      at(
        end,
        <>
          <path class="line" d="M0 0V-4a7 7 0 0 1 7 -7H15a5.5 5.5 0 0 1 0 11H14" />
          <path d="M6 0l10 -5v10z" />
        </>,
      )
    ) : (
      <>
        <line class="line" x1={`${start}%`} x2={`${end}%`} y1="50%" y2="50%" />
        {at(end, <path d={start < end ? "M-6 0l-10 -5v10z" : "M6 0l10 -5v10z"} />)}
      </>
    );

  return (
    <svg role="img" aria-label={to === null ? `Published by ${sender}` : `From ${sender} to ${to}`}>
      {columns.map((name) => (
        <line key={name} class="rail" x1={`${place(name)}%`} x2={`${place(name)}%`} y2="100%" />
      ))}
      {to !== null && starts.map((start) => arrow(start, place(to)))}
      {[...from, ...(to === null ? [] : [to])].map((name) =>
        name === owner ? null : at(place(name), <circle class="end" r={4} />),
      )}
      {owner !== null && at(place(owner), <rect x={-6} y={-6} width={12} height={12} rx={2} />)}
      {kind === "event" &&
        owner !== null &&
        at(
          place(owner),
          <path
            class="waves"
            d="M11 -5a8 8 0 0 1 0 10M15 -8a13 13 0 0 1 0 16M-11 -5a8 8 0 0 0 0 10M-15 -8a13 13 0 0 0 0 16"
          />,
        )}
    </svg>
  );
}
