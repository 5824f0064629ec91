import { randomUUID } from "node:crypto";
import { codeOf } from "../../contracts/errors.js";
import { storeBusy } from "../../contracts/store-errors.js";
import type { Inbox, Turn } from "../../ports/inbox.js";
import { type Calls, DUPLICATE_KEY } from "./calls.js";
import { claims, take } from "./claims.js";
import type { Session } from "./mongodb-types.js";
import { inTransaction } from "./transaction.js";

const WRITE_CONFLICT = 112;

/** Ends a transaction that has nothing to commit. */
class Busy extends Error {}

export function mongodbInbox(
  calls: Calls,
  checkServer: () => Promise<void>,
): ReturnType<typeof claims> & Pick<Inbox<Session>, "once"> {
  return {
    ...claims(calls),

    once: (key, work, { signal, queueing }) =>
      new Promise((resolve, reject) => {
        let hasGivenUp = false;
        function giveUp(): void {
          hasGivenUp = true;
          reject(storeBusy("A connection of the MongoDB client"));
        }
        async function takeAndWork(session: Session): Promise<Turn> {
          const { turn } = await take(calls.inside(session), key, randomUUID(), {
            isHandled: true,
          }).catch((error: unknown) => {
            // Another copy's transaction has written the record.
            const code = codeOf(error);
            throw code === WRITE_CONFLICT || code === DUPLICATE_KEY ? new Busy() : error;
          });
          // Cutting the call short instead would leave the record locked on the server.
          if (hasGivenUp) throw new Busy();
          queueing.removeEventListener("abort", giveUp);
          if (turn === "taken") await work(session);
          return turn;
        }

        if (queueing.aborted) return giveUp();
        queueing.addEventListener("abort", giveUp);
        void checkServer()
          .then(() => inTransaction(calls, takeAndWork, signal))
          .then(resolve, (error: Error) =>
            error instanceof Busy ? resolve("busy") : reject(error),
          )
          .finally(() => queueing.removeEventListener("abort", giveUp));
      }),
  };
}
