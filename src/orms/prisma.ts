import { codeOf } from "../contracts/errors.js";
import { notInTransaction } from "../contracts/store-errors.js";
import type { Isolation } from "../ports/store.js";
import {
  type Aborting,
  endedTransaction,
  type Execute,
  hasMethods,
  type Orm,
  unknownInternals,
  type Value,
} from "./orm.js";

/** Prisma 8. */
interface Prisma {
  readonly invalidated?: boolean;
  readonly raw: {
    sql(parts: string[], ...values: Value[]): { returnsRow(row: object): { build(): object } };
  };
  query(plan: object): { toArray(): Promise<{ value: unknown }[]> };
  execute(plan: object, options: object): Promise<unknown>;
  transaction<T>(work: (tx: Prisma) => Promise<T>, options?: object): Promise<T>;
}

export const LEVELS: Readonly<Record<Isolation, string>> = {
  "read committed": "ReadCommitted",
  "repeatable read": "RepeatableRead",
  serializable: "Serializable",
};

const lastWrites = new WeakMap<Prisma, Promise<unknown>>();

export const prisma: Orm<Prisma, Prisma> = {
  name: "Prisma",
  knows: (value) => hasMethods(value, "toSql", "transaction") && "orm" in value,
  isTransaction: (value) => "invalidated" in value,

  join(tx) {
    if (tx.invalidated) throw endedTransaction();
    if (!lastWrites.has(tx)) refuseIfSuspended(tx);
    return { run: runOn(tx), write: (work, aborting) => inSavepoint(tx, work, aborting) };
  },

  begin: (db, work, isolation) =>
    db.transaction(work, { timeout: null, isolationLevel: isolation && LEVELS[isolation] }),
};

function runOn(tx: Prisma): Execute {
  return async (text, values = []) => {
    const valueAt = (place: string): Value => values[Number(place) - 1] ?? null;
    // Its templates take no null, and give each use of a parameter its own number.
    const filled = text.replace(/\$(\d+)/g, (mark, place: string) =>
      valueAt(place) === null ? "null" : `${mark}::text`,
    );
    const given = [...filled.matchAll(/\$(\d+)/g)].map(([, place]) => valueAt(place!));
    const template = tx.raw.sql(filled.split(/\$\d+/), ...given);
    const [row] = await tx.query(template.returnsRow({ value: "pg/text@1" }).build()).toArray();
    return row?.value;
  };
}

// Prisma would commit ahead of a statement that nobody awaits, and then drop the statement. It does
// not commit over an open savepoint, which it notes at the call. It allows one at a time.
function inSavepoint<T>(
  tx: Prisma,
  work: (run: Execute) => Promise<T>,
  aborting: Aborting,
): Promise<T> {
  const start = (): Promise<T> =>
    tx
      .transaction((inner) => work(runOn(inner)))
      .catch(async (error: unknown) => {
        // The savepoint has undone the failure, and the data must not commit alone.
        await aborting.abort(runOn(tx)).catch(() => {});
        throw codeOf(error) === "RUNTIME.TRANSACTION_CLOSED" ? endedTransaction() : error;
      });
  const written = lastWrites.get(tx)?.then(start) ?? start();
  const forget = (): void => void (lastWrites.get(tx) === over && lastWrites.delete(tx));
  const over: Promise<void> = written.then(forget, forget);
  lastWrites.set(tx, over);
  return written;
}

// A suspended `tx` takes no statement, not even one that would stop its commit, and Prisma says so
// only in a promise, which a forgotten `await` misses. But it looks at a statement's parent at the
// call: once before that check, and once after. This parent stops the statement at the second look.
function refuseIfSuspended(tx: Prisma): void {
  const looks = new Set<"before" | "after">();
  const activityParent = {
    acceptsChildren: () => Boolean(looks.add("before")),
    get ctx(): never {
      looks.add("after");
      throw new Error("twinbox only asked whether the transaction takes statements.");
    },
  };
  tx.execute({}, { activityParent }).catch(() => {});
  if ([...looks][0] !== "before") throw unknownInternals("Prisma");
  if (!looks.has("after")) {
    throw notInTransaction("Prisma's tx while a nested transaction or write is open on it");
  }
}
