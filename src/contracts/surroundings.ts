/** Runs synchronous work with one config's working directory and variables. */
export type Enter = <T>(work: () => T) => T;

// On the global object, since each config may load its own copy of the package.
const LOADING = Symbol.for("twinbox.surroundings");
const shared = globalThis as { [LOADING]?: Enter | undefined };

/** The CLI says which config is loading, if any. */
export function setSurroundings(enter: Enter | undefined): void {
  shared[LOADING] = enter;
}

/** For what is called after the config has loaded, and may read a relative path or a variable. */
export function keepSurroundings<Args extends unknown[], T>(
  call: (...args: Args) => T,
): (...args: Args) => T {
  const enter = shared[LOADING];
  return enter ? (...args) => enter(() => call(...args)) : call;
}
