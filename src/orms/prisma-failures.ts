import { hasMethods, unknownInternals } from "./orm.js";

type Request = (query: unknown, options: Options) => Promise<unknown>;

/** The engine of Prisma 6 and 7. It is not public. */
export type Requesting = Record<(typeof METHODS)[number], Request>;

interface Options {
  readonly interactiveTransaction?: { readonly id: string } | undefined;
  /** Of a batch. */
  readonly transaction?: { readonly options?: { readonly id: string } };
}

interface Followed {
  readonly statement: string;
  /** Unset until a request of the transaction has come. */
  last?: Promise<unknown>;
}

interface Watch {
  /** By transaction id. */
  readonly followed: Map<string, Followed>;
  release(): void;
}

const METHODS = ["request", "requestBatch"] as const;
const watches = new WeakMap<Requesting, Watch>();

/**
 * Has a transaction's requests take turns, and runs `statement` after each that fails. Gives the call
 * that stops this. The engine is left as it was once no transaction is followed.
 */
export function followFailures(engine: Requesting, id: string, statement: string): () => void {
  if (!hasMethods(engine, ...METHODS)) throw unknownInternals("Prisma");
  const watch = watches.get(engine) ?? watchOn(engine);
  if (watch.followed.has(id)) return () => {};
  watch.followed.set(id, { statement });
  return () => {
    if (watch.followed.delete(id) && watch.followed.size === 0) watch.release();
  };
}

/** Call it after a statement of a followed transaction. If that went unseen, so would a failure. */
export function checkFollowed(engine: Requesting, id: string): void {
  const followed = watches.get(engine)?.followed.get(id);
  if (followed && !followed.last) throw unknownInternals("Prisma");
}

function watchOn(engine: Requesting): Watch {
  const followed = new Map<string, Followed>();
  const own = METHODS.map((name) => Object.getOwnPropertyDescriptor(engine, name));
  const request = engine.request.bind(engine);
  for (const name of METHODS) {
    const original = engine[name].bind(engine);
    engine[name] = (query, options) => {
      const interactiveTransaction = options.interactiveTransaction ?? options.transaction?.options;
      const id = interactiveTransaction?.id ?? "";
      const turns = followed.get(id);
      if (!turns) return original(query, options);
      const follow = (): unknown =>
        followed.has(id) && request(rawQuery(turns.statement), { interactiveTransaction });
      const answer = Promise.resolve(turns.last).then(() => original(query, options));
      const hasFailed = (all: unknown): boolean =>
        Array.isArray(all) && all.some((each) => each instanceof Error);
      turns.last = answer.then((all) => hasFailed(all) && follow(), follow).catch(() => {});
      return turns.last.then(() => answer);
    };
  }
  function release(): void {
    watches.delete(engine);
    for (const [index, name] of METHODS.entries()) {
      if (own[index]) Object.defineProperty(engine, name, own[index]);
      else Reflect.deleteProperty(engine, name);
    }
  }
  const watch = { followed, release };
  watches.set(engine, watch);
  return watch;
}

function rawQuery(query: string): object {
  return { action: "executeRaw", query: { arguments: { query, parameters: "[]" }, selection: {} } };
}
