// On the global object, since each config may load its own copy of the package.
const FLAG = Symbol.for("twinbox.declarationsOnly");
const shared = globalThis as { [FLAG]?: boolean };

/** While `load` runs, `service()` does without the URLs that it lacks. For commands that send nothing. */
export async function forDeclarationsOnly<T>(load: () => Promise<T>): Promise<T> {
  shared[FLAG] = true;
  try {
    return await load();
  } finally {
    delete shared[FLAG];
  }
}

export function isDeclarationsOnly(): boolean {
  return shared[FLAG] === true;
}
