const MOST_READS = 200;

/**
 * The fields that an order key reads, found by running it on a stand-in for the payload.
 * Its source text would not do: that changes with the compiler, the formatter and a parameter's name.
 */
export function orderKeyFields(orderKey: (data: unknown) => unknown): string[] {
  const fields = new Set<string>();
  let reads = 0;
  const standIn = (path: string): unknown =>
    new Proxy(() => {}, {
      apply: () => standIn(path),
      get(_, key) {
        if (key === Symbol.toPrimitive) return () => "1";
        if (typeof key === "symbol") return undefined;
        // A stand-in has no end, so a walk up its parents would have none.
        if (++reads > MOST_READS) throw new RangeError("Too many reads.");
        // Calling a method of a field reads no further field.
        if (path && key !== "length" && (key in String.prototype || key in Array.prototype)) {
          return standIn(path);
        }
        const field = path ? `${path}.${key}` : key;
        fields.delete(path);
        fields.add(field);
        return standIn(field);
      },
    });
  try {
    orderKey(standIn(""));
  } catch {
    // It wanted a real value, as a hash does. What it read until then still tells keys apart.
  }
  return [...fields];
}
