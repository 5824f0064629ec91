/** Where `aws()` was told that the service's queues and topics are. */
export interface Place {
  readonly region: string;
  readonly account: string;
}

/**
 * Why a queue's URL or ARN is not in `place`, if it shows that. A client finds queues in its own
 * region, and lists those of its credentials' account.
 */
export function whyElsewhere(place: Place, address: string): string | undefined {
  const [, region = place.region] = /\bsqs[.:]([a-z]+(?:-[a-z]+)+-\d+)[.:]/.exec(address) ?? [];
  const [, account = place.account] = /[/:](\d{12})[/:][^/:]+$/.exec(address) ?? [];
  if (region === place.region && account === place.account) return undefined;
  return (
    `the client reaches account ${account} in ${region}, but aws() names account ` +
    `${place.account} in ${place.region}: correct the credentials, the client or aws()`
  );
}
