import { notCommitted } from "../../contracts/store-errors.js";
import { inTime } from "../../contracts/time-limit.js";
import type { Execute } from "../../orms/orm.js";
import type { Inbox, InboxKey, Turn } from "../../ports/inbox.js";
import { GIVEN_KEY, INBOX_KEY, OF_ID } from "../sql/sql-inbox.js";
import { KEY_LOCK } from "./mysql-dialect.js";
import type { Connection, Pool, Settings } from "./mysql2-types.js";
import { ask, bind, executeOn, NOW, qualified, retryingConflicts, STALL_MS } from "./statements.js";
import { inTransaction } from "./transaction.js";

// A named lock turns a second copy away, since waiting on the first one's row would hold a connection.
// The record begins as a claim that has run out, and counts as handled only from the last statement
// on. So a handler whose DDL commits half-way is not taken to be done.

interface InboxSteps {
  readonly take: (run: Execute) => Promise<Turn>;
  /** The statement before the commit. */
  readonly last: (turn: Turn) => string;
  readonly cleanUp: string;
}

export function inboxSteps(settings: Settings, key: InboxKey): InboxSteps {
  const inbox = qualified(settings, "twinbox_inbox");
  const free = `release_lock(${KEY_LOCK})`;
  const bound = (part: string): string => bind(part, { ...key, database: settings.database });
  const cleanUp = bound(`do ${free}`);

  async function take(run: Execute): Promise<Turn> {
    const values = bound(`${GIVEN_KEY}, '-', 0 from dual where get_lock(${KEY_LOCK}, 0)`);
    const insert = `insert ignore into ${inbox} (${INBOX_KEY}, claim, claimed_until) select ${values}`;
    if (Number(await run(insert, [], "count")) > 0) return "taken";
    const isHolder = bound(`select is_used_lock(${KEY_LOCK}) = connection_id() as value`);
    if (Number(await run(isHolder)) !== 1) return "busy";
    const found = await run(
      `select case when claim is null then 1 when claimed_until <= ${NOW} then 2 end as value
       from ${inbox} where ${bound(OF_ID)} for update`,
    );
    return Number(found) === 1 ? "duplicate" : Number(found) === 2 ? "taken" : "busy";
  }

  const record = `update ${inbox} ${bound(
    `set claim = null, claimed_until = nullif(${free}, 1), recorded_at = ${NOW} where ${OF_ID}`,
  )}`;
  return { take, last: (turn) => (turn === "taken" ? record : cleanUp), cleanUp };
}

export function onceOn(pool: Pool): Inbox<Connection>["once"] {
  return (key, work, { isolation, limit, signal }) => {
    const { take, last, cleanUp } = inboxSteps(pool.config.connectionConfig, key);
    const attempt = (): Promise<Turn> =>
      inTransaction<Turn>(
        pool,
        {
          async work(loan, connection) {
            const turn = await inTime("MySQL", STALL_MS, take(executeOn(connection)));
            if (turn === "taken") await work(loan);
            return turn;
          },
          async beforeCommit(connection, turn) {
            const { affectedRows } = await ask(connection, last(turn));
            // The record is gone if a procedure has rolled back, and begun another transaction.
            if (turn === "taken" && Number(affectedRows) === 0) throw notCommitted();
          },
          cleanUp,
        },
        { isolation, timeout: STALL_MS, limit },
      );
    return retryingConflicts(attempt, { signal });
  };
}
