import { groupBy, idOf } from "./deliveries.js";
import { faultsIn, mayBeUndone, overlaps, upgradedAt } from "./disturbances.js";
import type { DeadLetter, Fault, History, Request, Run, Span, Violation } from "./history.js";
import { byCopy, isBreak, isSuccess, isTimeOut } from "./requests.js";

/** For how long past its time-out a copy that still runs costs no attempt. */
const OVERTIME_MS = 30_000;
const LONGEST_BACKOFF_MS = 1000;
const CRASHES_BEFORE_ALONE = 2;
const CRASHES_ALONE = 3;
const CRASHES_TO_DIE = CRASHES_BEFORE_ALONE + CRASHES_ALONE;
// Twice what the docs promise, for each fault that may have cost a relay its count.
const MOST_CRASHES = 12;
/** The answers that a fault gives, or causes, with no handler run. */
const ANSWERS_OF: Readonly<Record<string, readonly number[]>> = {
  "gateway-errors": [302, 429, 500, 502, 503, 504],
  refusals: [403, 404, 429, 503],
  skew: [401],
  deploy: [404],
  upgrade: [404, 503],
};
// After these a relay may be gone, or have lost its lanes, with no word of its requests.
const ENDS_A_RELAY = /relay|crashing|database|failover|stall|lost-replies|reset/;

/** All that one message met at one route. */
interface Tries {
  readonly failed: readonly Request[];
  readonly runs: readonly Run[];
}

/** No attempt is spent without a failure, and no message dies but of the workload's or a fault's. */
export function* judgeAttempts(history: History): Iterable<Violation> {
  const failed = byCopy(history.requests.filter((request) => !isSuccess(request)));
  const runs = groupBy(history.runs, idOf);
  const triesOf = (id: string): Tries => ({
    failed: failed.get(id) ?? [],
    runs: runs.get(id) ?? [],
  });

  for (const run of history.runs.filter(({ attempt }) => attempt > 1)) {
    const { message, route, attempt } = run;
    const failures = failuresIn(history, triesOf(idOf(run))).filter(({ from }) => from < run.from);
    if (attempt <= failures.length + 1) continue;
    yield broken(
      message,
      `was on attempt ${attempt} at ${route} after ${failures.length} failures`,
    );
  }

  const deaths = groupBy(history.deadLetters, ({ message, lane }) =>
    idOf({ message, route: lane }),
  );
  for (const [id, letters] of deaths) {
    const tries = triesOf(id);
    const firstTriedAt = Math.min(...[...tries.failed, ...tries.runs].map(({ from }) => from));
    for (const [earlier, letter] of letters.entries()) {
      const life = { from: firstTriedAt, to: letter.listedAt };
      // A failover may take back a death or its replay, and the attempts then count on.
      const count = mayBeUndone(history, life) ? 1 : earlier + 1;
      if (deathsExplained(history, letter, tries) >= count) continue;
      const why = `with too few failures that the workload or a fault caused (${letter.error})`;
      yield broken(letter.message, `became a dead letter in ${letter.lane} ${why}`);
    }
  }

  const { broker, attempts, timeout } = history.rules;
  // A broker that pushes retries by itself, until the message's attempts could have run out.
  const pushedFor = broker === "pushing" ? attempts * (timeout + LONGEST_BACKOFF_MS) : 0;
  for (const [id, crashes] of groupBy(history.crashes, idOf)) {
    const { message, at } = crashes[0]!;
    const span = { from: at, to: crashes.at(-1)!.at };
    const crashed = `crashed its process ${crashes.length} times`;
    const counted = crashes.filter((crash) => crash.at >= at + pushedFor);
    if (counted.length > MOST_CRASHES * Math.max(1, relayFaultsIn(history, span).length))
      yield broken(message, crashed);
    else if (!deaths.has(id) && !mayBeUndone(history, span))
      yield broken(message, `${crashed}, and became no dead letter`);
  }
}

/** The tries that may have spent an attempt: those whose handler may have started, and did not succeed. */
function failuresIn({ rules, faults }: History, { failed, runs }: Tries): (Request | Run)[] {
  const runningSince = failed.find(({ answer }) => answer === 409)?.from ?? Infinity;
  const costly = failed.filter((request) => {
    if (request.from < upgradedAt(faults)) return true;
    if (typeof request.answer === "string") return isTimeOut(request);
    if (request.answer === 409) return request.to - runningSince > rules.timeout + OVERTIME_MS;
    return !request.isUnavailable;
  });
  // Behind a broker that pushes, the receiver counts, and a run may have no recorded request.
  if (rules.broker !== "pushing") return costly;
  return [...costly, ...runs.filter((run) => !costly.some((request) => overlaps(request, run)))];
}

/**
 * How many deaths a message's failures account for, up to this one. They are not told apart, since a
 * fan-out or a broker may have made several copies, which fail side by side.
 */
function deathsExplained(history: History, letter: DeadLetter, tries: Tries): number {
  const life = { from: -Infinity, to: letter.listedAt };
  const failed = tries.failed.filter((request) => overlaps(request, life));
  const fated = tries.runs.filter((run) => run.fate && overlaps(run, life));
  const upgraded = upgradedAt(history.faults);
  const hasRun = (span: Span): boolean => tries.runs.some((run) => overlaps(run, span));
  const givenUp = [
    ...fated.filter(({ fate }) => fate === "gives up"),
    // The last release's programs record no fate.
    ...failed.filter((each) => each.answer === 422 && each.from < upgraded && hasRun(each)),
  ];

  function isOfAFault(failure: Request | Run): boolean {
    const kinds = faultsIn(history, failure).map(({ kind }) => kind);
    if (failure.from < upgraded) kinds.push("upgrade");
    const answer = "answer" in failure ? failure.answer : "none";
    const isSlow = answer === 409 || failure.to - failure.from >= history.rules.timeout;
    if (typeof answer === "string" || isSlow || hasRun(failure)) return kinds.length > 0;
    return kinds.some((kind) => ANSWERS_OF[kind]?.includes(answer));
  }
  const caused = failuresIn(history, tries).filter(
    (failure) =>
      overlaps(failure, life) &&
      (fated.some((run) => overlaps(run, failure)) || isOfAFault(failure)),
  );
  const ofCrashes = deathsOfCrashes(history, letter, failed, life);
  return givenUp.length + Math.floor(caused.length / history.rules.attempts) + ofCrashes;
}

/** Each takes two crashes among others, and three alone. A fault may be what broke the connection. */
function deathsOfCrashes(
  history: History,
  letter: DeadLetter,
  failed: Request[],
  life: Span,
): number {
  const own = history.crashes.filter(
    ({ message, at }) => message === letter.message && overlaps({ from: at, to: at }, life),
  );
  // Before its first death, others' crashes may have cast the suspicion.
  const ofOwn = Math.floor((own.length + CRASHES_BEFORE_ALONE) / CRASHES_TO_DIE);
  const breaks = failed.filter((each) => isBreak(each) && faultsIn(history, each).length > 0);
  if (breaks.length + own.length === 0) return 0;
  const from = Math.min(...breaks.map((each) => each.from), ...own.map(({ at }) => at));
  const others = own.length + relayFaultsIn(history, { from, to: life.to }).length;
  const most = Math.floor((breaks.length + others) / CRASHES_TO_DIE);
  if (most <= ofOwn) return ofOwn;
  // This scan is for the rare message that has come so far.
  const neighbours = history.requests.filter(
    ({ route, message, to }) => route === letter.lane && message !== letter.message && to > from,
  );
  const alone = breaks.filter(
    (each) => !neighbours.some((other) => other.process === each.process && overlaps(other, each)),
  );
  return Math.min(most, Math.floor((alone.length + others) / CRASHES_ALONE));
}

function relayFaultsIn({ faults }: History, span: Span): Fault[] {
  return faults.filter((fault) => ENDS_A_RELAY.test(fault.kind) && overlaps(fault, span));
}

function broken(message: string, what: string): Violation {
  return { promise: "attempts", what: `${message} ${what}.`, messages: [message] };
}
