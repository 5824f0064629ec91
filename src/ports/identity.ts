/** How services prove who they are. It is bound once for each service that uses it. */
export interface Identity {
  bind(service: IdentityUser): Credentials;
}

export interface IdentityUser {
  readonly name: string;
  /** Base URLs by service name. */
  readonly urls: ReadonlyMap<string, string>;
  /** Set by `twinbox doctor`: a key that is missing must not be made. */
  readonly isReadOnly?: boolean;
}

export interface Credentials {
  /** Where tokens name cloud accounts: this service's, in lower case. */
  readonly accounts?: readonly string[];
  /** Whether the key is a folder's development key, which nothing outside that folder may trust. */
  readonly isDevelopment?: boolean;
  /**
   * An ID token that names this service as the caller of `audience`. Cache it: it may be asked for
   * with every request, and a lane starts nothing while it waits.
   */
  token(audience: string): Promise<string>;
  /**
   * The service that a token meant for this one speaks for. Rejects with `UNAUTHENTICATED` where
   * the token is at fault; any other rejection means that it could not be checked.
   */
  verify(token: string): Promise<string>;
}
