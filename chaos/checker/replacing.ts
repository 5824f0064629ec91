import { type Delivery, groupBy } from "./deliveries.js";
import { isLost, mayBeUndone } from "./disturbances.js";
import type { History, Order, Request, Violation } from "./history.js";
import { isSuccess, startsOf } from "./requests.js";

/** A committed transaction's one call with a replace key: a send, or else a `cancel`. */
interface Call {
  readonly order: Order;
  readonly replaceKey: string;
  readonly delivery?: Delivery;
  /** By when it had committed; `Infinity` if its producer never heard. */
  readonly committedAt: number;
}

interface Seen {
  hasRun(call: Call): boolean;
  hasDied(call: Call): boolean;
  /** Whether the last relay that tried its row was told of a success. An earlier one may have stored none. */
  isConfirmed(call: Call): boolean;
  startsAfter(call: Call, time: number): Request[];
}

/** What a send with a `replaceKey` and `cancel` promise. A key has few calls, so each pair is compared. */
export function* judgeReplacing(history: History, deliveries: Delivery[]): Iterable<Violation> {
  const sends = deliveries.filter(({ sent }) => sent.replaceKey !== undefined);
  const names = new Set(sends.map(({ message }) => message));
  const starts = startsOf(history, names);
  const ran = new Set(history.runs.flatMap(({ message }) => (names.has(message) ? message : [])));
  const dead = new Set(history.deadLetters.map(({ message }) => message));
  const seen: Seen = {
    hasRun: (call) => isDone(call) || ran.has(nameOf(call)) || starts.has(nameOf(call)),
    hasDied: (call) => dead.has(nameOf(call)),
    isConfirmed(call) {
      const last = starts.get(nameOf(call))?.reduce((a, b) => (b.from > a.from ? b : a));
      return history.rules.broker === "none" && last !== undefined && isSuccess(last);
    },
    startsAfter: (call, time) => (starts.get(nameOf(call)) ?? []).filter(({ from }) => from > time),
  };
  const lostKeys = new Set(
    history.orders
      .flatMap(({ messages }) => messages.filter(({ replaceKey }) => replaceKey))
      .filter(({ name, declaration }) => isLost(history, { message: name, route: declaration }))
      .map(({ replaceKey }) => replaceKey),
  );
  for (const [key, calls] of groupBy(callsOf(history, sends), (call) => call.replaceKey)) {
    if (lostKeys.has(key)) continue;
    const times = calls.flatMap(({ order, committedAt }) => [order.sentAt, committedAt]);
    const known = times.filter((time) => time < Infinity);
    if (mayBeUndone(history, { from: Math.min(...known), to: Math.max(...known) })) continue;
    yield* judgeSurvivors(calls);
    yield* judgeReplaced(history, calls, seen);
    yield* judgeCancels(calls, seen);
  }
}

function callsOf({ orders, endings }: History, sends: Delivery[]): Call[] {
  const commits = new Map(
    endings.flatMap(({ transaction, result, at }) =>
      result === "committed" ? [[transaction, at]] : [],
    ),
  );
  return [
    ...sends.map((delivery) => {
      return { order: delivery.order, replaceKey: delivery.sent.replaceKey!, delivery };
    }),
    ...orders.flatMap((order) =>
      order.cancel ? { order, replaceKey: order.cancel.replaceKey } : [],
    ),
  ].map((call) => ({ ...call, committedAt: commits.get(call.order.transaction) ?? Infinity }));
}

/** A message goes only for a later send or a `cancel` that says so, and one of the last calls stands. */
function* judgeSurvivors(calls: Call[]): Iterable<Violation> {
  const changes = calls.filter(isChange);
  const last = changes.filter((call) => !changes.some((other) => isBefore(call, other)));
  if (last.length > 0 && last.every((call) => call.delivery && !isDone(call))) {
    yield broken(last, "never took effect, though nothing replaced or cancelled it");
  }
}

function* judgeReplaced({ rules }: History, calls: Call[], seen: Seen): Iterable<Violation> {
  const sends = calls.filter(({ delivery }) => delivery);
  for (const old of sends.filter((call) => seen.hasRun(call) && !seen.hasDied(call))) {
    for (const next of sends.filter((call) => call !== old)) {
      const bothAt = Math.max(old.committedAt, next.committedAt);
      const retries = isBefore(old, next) ? seen.startsAfter(old, next.committedAt) : [];
      if (isBefore(old, next) && bothAt < dueOf(old)) {
        yield broken([old, next], "ran, though it was replaced before it was due");
      } else if (seen.hasRun(next) && bothAt < Math.min(dueOf(old), dueOf(next))) {
        yield broken([old, next], "ran, and so did one that waited beside it with its key");
      } else if (rules.broker === "none" && retries.length > 1) {
        // One may have been about to start. A broker keeps what it has been given.
        yield broken([old, next], "was tried again after it had been replaced");
      }
    }
  }
}

function* judgeCancels(calls: Call[], seen: Seen): Iterable<Violation> {
  for (const cancel of calls.filter(({ delivery }) => !delivery)) {
    const { wasStopped } = cancel.order.cancel!;
    const earlier = calls.filter(
      (call) => call !== cancel && isChange(call) && !isBefore(cancel, call),
    );
    if (wasStopped && !earlier.some(({ delivery }) => delivery)) {
      const what = `${cancel.order.transaction} cancelled a message, though its key had none.`;
      yield { promise: "replacing", what, messages: [] };
    }
    // Where calls raced, it is not known which message the key had.
    const latest = earlier.find((call) =>
      earlier.every((one) => one === call || isBefore(one, call)),
    );
    if (!latest?.delivery || (earlier.length > 1 && !isBefore(latest, cancel))) continue;
    if (wasStopped && seen.startsAfter(latest, cancel.committedAt).length > 0) {
      yield broken([latest], "was tried after cancel() had answered true");
    } else if (wasStopped && seen.isConfirmed(latest)) {
      yield broken([latest], "was delivered, though cancel() answered true");
    } else if (!wasStopped && isBefore(latest, cancel) && cancel.committedAt < dueOf(latest)) {
      yield broken([latest], "was not yet due, but cancel() answered false");
    }
  }
}

const isChange = ({ order, delivery }: Call): boolean =>
  Boolean(delivery ?? order.cancel?.wasStopped);
const isBefore = (a: Call, b: Call): boolean => a.committedAt < b.order.sentAt;
const isDone = ({ delivery }: Call): boolean => delivery!.doneAt < Infinity;
const dueOf = ({ delivery }: Call): number => delivery!.sent.dueAt ?? -Infinity;
const nameOf = ({ delivery }: Call): string => delivery!.message;

function broken(calls: Call[], what: string): Violation {
  const messages = calls.map(nameOf);
  return { promise: "replacing", what: `${messages[0]} ${what}.`, messages };
}
