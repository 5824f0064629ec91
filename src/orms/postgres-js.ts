import { codeOf } from "../contracts/errors.js";
import { endedTransaction, hasMethods, type Orm } from "./orm.js";

interface Query extends Promise<(Buffer | null)[][]> {
  raw(): Query;
  execute(): Query;
  transform?(isOn: false): unknown;
}

export interface Sql {
  (...args: unknown[]): unknown;
  readonly options: {
    readonly max: number;
    readonly host: readonly string[];
    readonly port: readonly number[];
    readonly database: string;
  };
  unsafe(text: string, values: readonly unknown[]): Query;
  begin(work: (tx: Sql) => Promise<unknown>): Promise<unknown>;
  begin(mode: string, work: (tx: Sql) => Promise<void>): Promise<unknown>;
  end(options: { timeout: number }): Promise<void>;
}

const OWN_REFUSALS = new Set<unknown>(["UNSAFE_TRANSACTION", "TRANSACTION_ROLLED_BACK"]);
const RUNS_SQL = new Set<PropertyKey>(["unsafe", "file", "notify", "savepoint"]);

export const postgresJs: Orm<Sql, Sql> = {
  name: "postgres.js",
  knows: (value) => hasMethods(value, "unsafe", "json"),
  isTransaction: (sql) => hasMethods(sql, "savepoint") || hasMethods(sql, "release"),

  join: (tx) => ({
    run: (text, values = []) => textRows(tx, text, values).then(([row]) => row?.[0], refuseIfEnded),
    isUnsure: true,
    // A reserved connection serves one transaction after another.
    scope: hasMethods(tx, "savepoint") ? tx : undefined,
  }),

  begin: (sql, work, isolation) => sql.begin(isolation ? `isolation level ${isolation}` : "", work),
  // Version 4, which has this method, refuses an ended transaction itself.
  lend: (tx, isLive) => (hasMethods(tx, "rollback") ? tx : whileLive(tx, isLive)),
};

/** Starts a statement, and gives rows of text that no parser or transform has touched. */
export async function textRows(
  sql: Sql,
  text: string,
  values: readonly unknown[],
): Promise<(string | null)[][]> {
  const query = sql.unsafe(text, values).raw();
  query.transform?.(false);
  const result = await query.execute();
  // A script gives a list of results, which has no command of its own.
  const rows = "command" in result ? result : (result.at(-1) as unknown as typeof result);
  return Array.from(rows, (row) => row.map((cell) => cell?.toString() ?? null));
}

function refuseIfEnded(error: unknown): never {
  throw OWN_REFUSALS.has(codeOf(error)) ? endedTransaction() : error;
}

function whileLive(tx: Sql, isLive: () => boolean): Sql {
  function call(method: Sql, args: unknown[]): unknown {
    if (!isLive()) throw endedTransaction();
    const lendOn = (arg: unknown): unknown =>
      typeof arg === "function" ? (inner: Sql) => (arg as Sql)(whileLive(inner, isLive)) : arg;
    return method(...args.map(lendOn));
  }
  return new Proxy(tx, {
    apply: (_tx, _this, args: unknown[]) => call(tx, args),
    get: (_tx, name): unknown =>
      RUNS_SQL.has(name)
        ? (...args: unknown[]) => call(Reflect.get(tx, name) as Sql, args)
        : Reflect.get(tx, name),
  });
}
