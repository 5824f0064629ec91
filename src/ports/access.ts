/** A dispatcher of any release of undici, such as an `Agent` or a `ProxyAgent`. */
export interface Dispatcher {
  readonly dispatch: (options: never, handler: never) => unknown;
}

/** What every request to a service takes besides its URL. The headers' names are in lower case. */
export interface Access {
  readonly headers: Readonly<Record<string, string>>;
  readonly dispatcher: Dispatcher | undefined;
}
