export interface OrderedError {
  readonly error: string | undefined;
  readonly errorOrder?: number | undefined;
}

/** The error with the highest order. One that has no order counts as the earliest. */
export function latestError(candidates: readonly (OrderedError | undefined)[]): OrderedError {
  let latest: OrderedError = { error: undefined };
  for (const candidate of candidates) {
    if (candidate?.error === undefined) continue;
    const { error, errorOrder } = candidate;
    if (latest.error === undefined || (errorOrder ?? -Infinity) > (latest.errorOrder ?? -Infinity))
      latest = { error, errorOrder };
  }
  return latest;
}
