import type { RefObject } from "preact";
import { useRef, useState } from "preact/hooks";

export interface SteadyOrder<Row> {
  readonly rows: readonly Row[];
  /** Set while the order is out of date. */
  readonly sortAgain: (() => void) | undefined;
}

/**
 * Keeps rows in their places while the pointer, the focus or a selection is in `area`.
 * A row that moved would lose its focus, or put another lane's button under a click.
 */
export function useSteadyOrder<Row extends { key: string }>(
  sorted: readonly Row[],
  area: RefObject<HTMLElement | null>,
): SteadyOrder<Row> {
  const places = useRef(new Map<string, number>());
  const [, setSorts] = useState(0);
  const selection = getSelection();
  const isInUse =
    area.current?.matches(":hover, :focus-within") ||
    (selection?.isCollapsed === false && area.current?.contains(selection.anchorNode)) ||
    document.querySelector("dialog") !== null;

  const placeOf = ({ key }: Row): number => places.current.get(key) ?? places.current.size;
  const rows = isInUse ? sorted.toSorted((a, b) => placeOf(a) - placeOf(b)) : sorted;
  places.current = new Map(rows.map(({ key }, place) => [key, place]));

  function sortAgain(): void {
    places.current.clear();
    setSorts((count) => count + 1);
  }
  const isSorted = rows.every((row, place) => row === sorted[place]);
  return { rows, sortAgain: isSorted ? undefined : sortAgain };
}
