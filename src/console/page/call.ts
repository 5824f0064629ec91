import { useEffect, useState } from "preact/hooks";
import type { Calls } from "../protocol.js";
import { token } from "./token.js";

export type Answer<Name extends keyof Calls> = Awaited<ReturnType<Calls[Name]>>;

export class WrongToken extends Error {}

export async function call<Name extends keyof Calls>(
  name: Name,
  request: Parameters<Calls[Name]>[0],
  signal?: AbortSignal,
): Promise<Answer<Name>> {
  const bearer = token() ?? "";
  // fetch() would throw for what a header cannot hold, as if the console had stopped.
  if (!/^[!-~]+$/.test(bearer)) throw new WrongToken("The token is missing.");
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { authorization: `Bearer ${bearer}`, "content-type": "application/json" },
    body: JSON.stringify(request),
    signal,
  }).catch(() => {
    throw new Error("The console does not answer.");
  });
  if (response.ok) return (await response.json()) as Answer<Name>;
  throw new (response.status === 401 ? WrongToken : Error)(await response.text());
}

export interface Loaded<T> {
  readonly value?: T;
  readonly error?: string;
  readonly isLoading: boolean;
  /** Does nothing while an answer is awaited: the database goes on with a call that the page drops. */
  readonly reload: () => void;
}

/** Calls again when the request or `version` changes. Only a new request drops the old answer. */
export function useCall<Name extends keyof Calls>(
  name: Name,
  request: Parameters<Calls[Name]>[0],
  version?: string,
): Loaded<Answer<Name>> {
  const key = JSON.stringify(request);
  const [tries, setTries] = useState(0);
  const round = `${key} ${version} ${tries}`;
  const [result, setResult] = useState<{
    key: string;
    round: string;
    value?: Answer<Name>;
    error?: string;
  }>();
  useEffect(() => {
    const left = new AbortController();
    call(name, request, left.signal).then(
      (value) => left.signal.aborted || setResult({ key, round, value }),
      ({ message }: Error) => left.signal.aborted || setResult({ key, round, error: message }),
    );
    return () => left.abort();
  }, [round]);
  const isLoading = result?.round !== round;
  return {
    ...(result?.key === key && result),
    isLoading,
    reload: () => isLoading || setTries(tries + 1),
  };
}
