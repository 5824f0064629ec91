import type { Dispatcher } from "../../ports/access.js";

// Where every copy of undici, Node's own included, keeps the dispatcher of `fetch`.
const GLOBAL = Symbol.for("undici.globalDispatcher.1");
const GLOBAL_SINCE_8 = Symbol.for("undici.globalDispatcher.2");
const globals = globalThis as Record<symbol, Dispatcher | undefined>;

let last: { readonly seen: unknown; readonly isDefault: boolean } | undefined;

/** The global dispatcher, if the application or NODE_USE_ENV_PROXY has set one. It may change at any time. */
export function applicationDispatcher(): Dispatcher | undefined {
  const dispatcher = globals[GLOBAL];
  if (!dispatcher) return undefined;
  if (last?.seen !== dispatcher) {
    const isWrapper = dispatcher.constructor?.name === "Dispatcher1Wrapper";
    const isDefault = isPlainAgent(isWrapper ? globals[GLOBAL_SINCE_8] : dispatcher);
    last = { seen: dispatcher, isDefault };
  }
  return last.isDefault ? undefined : dispatcher;
}

/**
 * undici installs `new Agent()` as it loads, and has no call that tells it from the application's,
 * so this reads the agent's fields. Whatever it does not recognise counts as the application's:
 * that costs a lane its own connections, and never sends a request the wrong way.
 */
function isPlainAgent(agent: Dispatcher | undefined): boolean {
  if (agent?.constructor?.name !== "Agent") return false;
  const fields = new Map(
    Object.getOwnPropertySymbols(agent).map((key) => [key.description, Reflect.get(agent, key)]),
  );
  const base = Object.getPrototypeOf(agent.constructor) as { name: string; prototype?: Dispatcher };
  const options = fields.get("options") as object | undefined;
  return (
    base.name === "DispatcherBase" &&
    // `compose()` gives the same agent with another `dispatch`.
    agent.dispatch === base.prototype?.dispatch &&
    (fields.get("factory") as { name?: string } | undefined)?.name === "defaultFactory" &&
    options !== undefined &&
    Object.entries(options).every(
      ([name, value]) => value === undefined || (name === "maxOrigins" && value === Infinity),
    )
  );
}
