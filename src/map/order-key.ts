const MOST_READS = 200;
const RESULT = "()";

/**
 * The fields that an order key reads, found by running it on a stand-in for the payload.
 * Its source text would not do: that changes with the compiler, the formatter and a parameter's name.
 */
export function orderKeyFields(orderKey: (data: unknown) => unknown): string[] {
  const fields = new Set<string>();
  let reads = 0;
  // What is called was a method of its owner. Neither it nor its result is a field.
  const standIn = (path: string, owner?: string): unknown =>
    new Proxy(() => {}, {
      apply() {
        if (owner !== undefined && fields.delete(path) && owner) fields.add(owner);
        return standIn(RESULT);
      },
      get(_, key) {
        if (key === Symbol.toPrimitive) return () => "1";
        if (typeof key === "symbol") return undefined;
        // A stand-in has no end, so a walk up its parents would have none.
        if (++reads > MOST_READS) throw new RangeError("Too many reads.");
        if (path === RESULT) return standIn(RESULT);
        const field = path ? `${path}.${key}` : key;
        fields.delete(path);
        fields.add(field);
        return standIn(field, path);
      },
    });
  try {
    orderKey(standIn(""));
  } catch (error) {
    // It wanted a real value, as a hash does. Node reads the argument's name for its complaint.
    if ((error as NodeJS.ErrnoException | undefined)?.code === "ERR_INVALID_ARG_TYPE") {
      return [...fields].map((field, at) =>
        at === fields.size - 1 ? field.replace(/\.name$/, "") : field,
      );
    }
  }
  return [...fields];
}
