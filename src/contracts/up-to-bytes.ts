/** The first entries, up to the one that reaches `bytes`. So a page always has one, however large. */
export function upToBytes<T extends { readonly size: number }>(
  entries: readonly T[],
  bytes: number,
): T[] {
  let sum = 0;
  return entries.filter(({ size }) => (sum += size) - size < bytes);
}
