import { notCommitted } from "../../contracts/store-errors.js";
import { within } from "../../contracts/time-limit.js";
import { Loan } from "../../orms/loan.js";
import type { Execute, Orm } from "../../orms/orm.js";
import type { Inbox } from "../../ports/inbox.js";
import type { Isolation } from "../../ports/store.js";
import { followRollbacks } from "./command-queue.js";
import type { Connection, Settings } from "./mysql2-types.js";
import { inboxSteps } from "./once.js";
import {
  ALLOW_LATER_WRITES,
  explained,
  inTurn,
  IS_LENT,
  REFUSE_LATER_WRITES,
  WRITE_REFUSED,
} from "./orm-statements.js";
import { aborted, driverConnection } from "./orm-writer.js";
import {
  drop,
  executeOn,
  hasErrno,
  ignore,
  qualified,
  retryingConflicts,
  STALL_MS,
} from "./statements.js";
import { limitSilence, READ_ONLY, RESTORE_SILENCE } from "./transaction.js";

/** The client that the user named, with its tool, and the settings of the store's pool. */
export interface Named {
  readonly orm: Orm;
  readonly db: object;
  readonly settings: Settings;
}

interface Steps<T> {
  work(tx: object, run: Execute): T | Promise<T>;
  /** The statement that runs last in a transaction that is still open. */
  last?(result: T): string;
  /** A statement that precedes a rollback. */
  readonly cleanUp?: string;
}

/** Runs `steps` in the tool's own transaction. `limit` is how long their work may take. */
export async function inOrmTransaction<T>(
  { orm, db, settings }: Named,
  steps: Steps<T>,
  isolation?: Isolation,
  limit?: number,
): Promise<T> {
  const loan = new Loan(orm);
  let connection: Connection | undefined;
  let done: { result: T } | undefined;
  let failure: { error: unknown } | undefined;
  const [alsoLimit, alsoRestore] = limit
    ? [`, ${limitSilence(limit)}`, `, ${RESTORE_SILENCE}`]
    : ["", ""];
  let restore: (() => Promise<unknown>) | undefined;

  async function inside(own: object): Promise<void> {
    if (!loan.isLive()) throw notCommitted();
    const way = orm.join(own);
    const earlierWrites = async (): Promise<unknown> => "run" in way && inTurn(way, async () => {});
    await earlierWrites();
    const bare =
      "run" in way ? way.run : executeOn((connection = driverConnection(await way.connection)));
    const run: Execute = (...statement) =>
      bare(...statement).catch((error: unknown) => {
        throw hasErrno(error, [WRITE_REFUSED]) ? notCommitted(error) : explained(error);
      });
    const command = (text: string): Promise<unknown> => run(text, [], "count");
    const stopFollowing =
      "run" in way
        ? await way.followFailures!(REFUSE_LATER_WRITES)
        : followRollbacks(connection!, REFUSE_LATER_WRITES);
    const allowWrites = (): Promise<unknown> => {
      restore = undefined;
      stopFollowing();
      return Promise.all([
        command(`set ${IS_LENT} = null${alsoRestore}`),
        command(ALLOW_LATER_WRITES),
      ]);
    };

    try {
      restore = allowWrites;
      await Promise.all([command(`set ${IS_LENT} = 1${alsoLimit}`), command(REFUSE_LATER_WRITES)]);
      const tx = orm.lend?.(own, () => loan.isLive(), db) ?? own;
      const result = await loan.during(tx, () => steps.work(tx, run));
      await earlierWrites();
      // It changes nothing, and is refused unless the transaction is still the one that began.
      await command(`update ${qualified(settings, "twinbox_inbox")} set claim = null where false`);
      if (steps.last) await command(steps.last(result));
      await allowWrites();
      loan.stage = "committing";
      done = { result };
    } catch (error) {
      await earlierWrites().catch(ignore);
      if (steps.cleanUp) await command(steps.cleanUp).catch(ignore);
      await restore?.().catch(ignore);
      // The tool's pool then connects to the new primary.
      const isDemoted = hasErrno(error, READ_ONLY) && !hasErrno(error, [WRITE_REFUSED]);
      if (isDemoted && connection) drop(connection);
      else if (isDemoted) await command("kill connection_id()").catch(ignore);
      failure = { error };
      throw error;
    }
  }

  // The tool would wait on a hung socket for ever, and its pool would be one connection short.
  function stalled(): Error {
    if (connection) drop(connection);
    return new Error("The ORM gave no connection, or did not end its transaction, in time.");
  }

  try {
    const ended = Promise.resolve(orm.begin(db, inside, isolation));
    await (limit ? within(limit + STALL_MS, ended, stalled) : ended);
  } catch (error) {
    // Some tools report a ROLLBACK that failed in place of its reason.
    throw failure ? failure.error : error;
  } finally {
    loan.stage = "over";
    // The application has ended the transaction through the tool, which lends the connection again.
    await restore?.().catch(ignore);
  }
  if (!done || aborted.has(loan)) throw notCommitted();
  for (const action of loan.afterCommit) action();
  return done.result;
}

export function onceThrough(named: Named): Inbox<object>["once"] {
  return (key, work, { isolation, limit, signal }) => {
    const { take, last, cleanUp } = inboxSteps(named.settings, key);
    async function takeAndWork(tx: object, run: Execute): ReturnType<typeof take> {
      const turn = await take(run);
      if (turn === "taken") await work(tx);
      return turn;
    }
    const steps = { work: takeAndWork, last, cleanUp };
    return retryingConflicts(() => inOrmTransaction(named, steps, isolation, limit), { signal });
  };
}
