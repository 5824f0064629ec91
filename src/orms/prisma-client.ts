import { LONGEST_WAIT } from "../contracts/duration.js";
import { codeOf } from "../contracts/errors.js";
import { endedTransaction, type Execute, hasMethods, type Orm, unknownInternals } from "./orm.js";
import { checkFollowed, followFailures, type Requesting } from "./prisma-failures.js";
import { LEVELS } from "./prisma.js";

/** Prisma 6 and 7, whose package is @prisma/client. Members with an underscore are not public. */
interface PrismaClient {
  $queryRawUnsafe(text: string, ...values: unknown[]): Promise<{ value?: unknown }[]>;
  $executeRawUnsafe(text: string, ...values: unknown[]): Promise<number>;
  $transaction(work: (tx: PrismaClient) => Promise<void>, options: object): Promise<unknown>;
  readonly _engine: Engine;
  _createPrismaPromise?(start: (tx?: { id?: string }) => Promise<void>): Promise<void>;
}

interface Engine extends Requesting {
  transaction: (
    action: string,
    headers: unknown,
    about?: { id?: string; newTxId?: string },
  ) => Promise<unknown>;
}

/** An engine's writes that are on their way, each with its transaction's id. */
interface Hold {
  readonly writes: Map<Promise<unknown>, string>;
  release(): void;
}

const holds = new WeakMap<Engine, Hold>();

export const prismaClient: Orm<PrismaClient, PrismaClient> = {
  name: "Prisma",
  knows: (value) => hasMethods(value, "$queryRawUnsafe"),
  isTransaction: (value) => !hasMethods(value, "$connect"),

  join(tx) {
    const run: Execute = async (text, values = [], wanted) => {
      // On PostgreSQL, its native engine takes a string only for a parameter of that type.
      const typed = values.length > 0 ? text.replace(/\$\d+/g, "$&::text") : text;
      if (wanted) return tx.$executeRawUnsafe(typed, ...values).catch(refuseIfEnded);
      return (await tx.$queryRawUnsafe(typed, ...values).catch(refuseIfEnded))[0]?.value;
    };
    const follow = (statement: string): (() => void) =>
      followFailures(tx._engine, idOf(tx), statement);
    return {
      run,
      followFailures: follow,
      write: (work, { afterFailure }) =>
        beforeItsEnd(tx, async (earlier) => {
          if (!afterFailure) return work(run);
          // Such a write takes several statements, which must not mix with another's.
          await Promise.allSettled(earlier);
          const stop = follow(afterFailure);
          const id = idOf(tx);
          const checked: Execute = async (...statement) => {
            const answer = await run(...statement);
            checkFollowed(tx._engine, id);
            return answer;
          };
          return work(checked).finally(stop);
        }),
    };
  },

  begin: (db, work, isolation) =>
    db.$transaction(work, {
      timeout: LONGEST_WAIT,
      maxWait: LONGEST_WAIT,
      ...(isolation && { isolationLevel: LEVELS[isolation] }),
    }),
  // Version 6 does, so a few conflicts at the commit would empty the pool.
  mayKeepConnection: true,
};

function refuseIfEnded(error: unknown): never {
  throw codeOf(error) === "P2028" ? endedTransaction() : error;
}

function idOf(tx: PrismaClient): string {
  let id: string | undefined;
  void tx._createPrismaPromise?.(async (own) => void (id = own?.id)).then(() => {});
  if (!id || !hasMethods(tx._engine, "transaction")) throw unknownInternals("Prisma");
  return id;
}

// Prisma would commit ahead of a statement that nobody awaits, and then drop the statement. Nothing
// on `tx` leads to that commit. So while a write is on its way, and only then, the engine waits for
// it before it ends that transaction, or starts or ends one of its savepoints.
function beforeItsEnd<T>(
  tx: PrismaClient,
  write: (earlier: Promise<unknown>[]) => Promise<T>,
): Promise<T> {
  const id = idOf(tx);
  const hold = holds.get(tx._engine) ?? holdOn(tx._engine);
  const earlier = [...hold.writes].flatMap(([other, of]) => (of === id ? other : []));
  const written = write(earlier).finally(() => {
    hold.writes.delete(written);
    if (hold.writes.size === 0) hold.release();
  });
  hold.writes.set(written, id);
  return written;
}

function holdOn(engine: Engine): Hold {
  const { transaction } = engine;
  const isOwn = Object.hasOwn(engine, "transaction");
  const hold: Hold = {
    writes: new Map(),
    release() {
      holds.delete(engine);
      if (isOwn) engine.transaction = transaction;
      else Reflect.deleteProperty(engine, "transaction");
    },
  };
  engine.transaction = async (action, headers, about) => {
    const id = about?.id ?? about?.newTxId;
    // An ending that names no transaction waits for all.
    const waitsFor = (other: string): boolean => (id ? other === id : action !== "start");
    await Promise.allSettled(
      [...hold.writes].flatMap(([write, of]) => (waitsFor(of) ? write : [])),
    );
    return transaction.call(engine, action, headers, about);
  };
  holds.set(engine, hold);
  return hold;
}
