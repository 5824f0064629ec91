const CONTROLS = "a, button, select, summary";
// The usual limit of a double click, and longer than it takes to notice that the page has changed.
const SETTLE_MS = 500;
// The taps of a double tap land this far apart at most.
const SPOT_PX = 64;

interface Place {
  readonly meaning: string;
  readonly box: DOMRect;
  readonly since: number;
}

interface Press {
  readonly event: MouseEvent;
  readonly at: number;
}

/**
 * Keeps a second press from acting on what the first one brought about. A press on the same spot, or
 * of Enter or Space with no other key between, counts only once the page has held still for a moment.
 */
export function guardSecondPresses(): void {
  const places = new WeakMap<Element, Place>();
  /** Unset once the user has aimed anew. */
  let last: Press | undefined;

  function survey(): void {
    if (!last) return;
    const now = performance.now();
    for (const control of document.querySelectorAll(CONTROLS)) {
      const box = control.getBoundingClientRect();
      const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
      const meaning = `${control.contains(document.elementFromPoint(x, y))} ${meaningOf(control)}`;
      const old = places.get(control);
      if (old?.meaning !== meaning || !covers(old.box, x, y)) {
        places.set(control, { meaning, box, since: now });
      }
    }
  }

  function isTooSoon(event: MouseEvent, control: Element): boolean {
    if (!last || !repeats(event, last.event)) return false;
    // The system's own limit of a double click may be longer.
    if (event.detail > 1 && (event as PointerEvent).pointerType === "mouse") return true;
    return performance.now() - Math.max(last.at, places.get(control)?.since ?? 0) < SETTLE_MS;
  }

  function onClick(event: MouseEvent): void {
    if (!event.isTrusted) return;
    const control = (event.target as Element).closest(CONTROLS);
    if (control && isTooSoon(event, control)) {
      event.preventDefault();
      event.stopPropagation();
    }
    last = { event, at: performance.now() };
    survey();
  }

  // This is what opens a select and moves the focus. On a summary it only selects text.
  function onMouseDown(event: MouseEvent): void {
    const control = (event.target as Element).closest(CONTROLS);
    if (control && !control.matches("summary") && isTooSoon(event, control)) event.preventDefault();
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Enter" && event.key !== " ") last = undefined;
    else if (event.key === "Enter" && event.repeat) event.preventDefault();
  }

  const early = { capture: true };
  addEventListener("click", onClick, early);
  addEventListener("mousedown", onMouseDown, early);
  addEventListener("keydown", onKeyDown, early);
  // Entering text or scrolling. A browser cancels a touch when it begins to scroll.
  for (const type of ["input", "wheel", "pointercancel"]) {
    addEventListener(type, () => (last = undefined), { passive: true });
  }
  new MutationObserver(survey).observe(document.body, {
    subtree: true,
    childList: true,
    attributes: true,
    characterData: true,
  });
}

function repeats(press: MouseEvent, earlier: MouseEvent): boolean {
  const isByKey = ({ detail }: MouseEvent): boolean => detail === 0;
  if (isByKey(press) || isByKey(earlier)) return isByKey(press) && isByKey(earlier);
  return Math.hypot(press.clientX - earlier.clientX, press.clientY - earlier.clientY) <= SPOT_PX;
}

// Not the text of a link or a summary, which may hold a count or an age that keeps changing.
function meaningOf(control: Element): string | null {
  if (!control.matches("button")) return control.getAttribute("href");
  return control.getAttribute("aria-label") ?? control.textContent;
}

function covers({ left, right, top, bottom }: DOMRect, x: number, y: number): boolean {
  return left <= x && x <= right && top <= y && y <= bottom;
}
