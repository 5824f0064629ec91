import { invalidOption } from "../../contracts/options.js";

// A SQL store's position is "NUMBER.FINGERPRINT". The number finds and orders the row, but a
// failover or a restore gives it out again. The fingerprint tells those two rows apart. It is a hash
// of the number, lane, message id and creation time: a batch shares its time, an event's deliveries
// share its id too, and an id that the caller took from a counter comes back like the number.

export function numberIn(position: string): string {
  return position.split(".", 1)[0]!;
}

export function fingerprintIn(position: string): string {
  return position.slice(position.indexOf(".") + 1);
}

/** A position that came from outside to name one row. */
export function checkPosition(position: string): string {
  if (/^\d{1,18}\.\d{1,18}$/.test(position)) return position;
  throw badCursor(position);
}

/** The number after which a list goes on. It names no row, so it needs no fingerprint. */
export function checkAfter(after: string): string {
  if (/^\d{1,18}(\.\d{1,18})?$/.test(after)) return numberIn(after);
  throw badCursor(after);
}

function badCursor(position: string): Error {
  return invalidOption(
    "The cursor's position",
    position,
    "List the dead letters again, and pass the cursor of one.",
  );
}
