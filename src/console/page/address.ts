import { useEffect, useState } from "preact/hooks";

export const VIEWS = { lanes: "Lanes", dead: "Dead letters", map: "Map", find: "Search" } as const;

export type View = keyof typeof VIEWS;
export type Query = Readonly<Record<string, string | undefined>>;

export function href(view: View, query: Query = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]);
  return `#/${view}${given.length > 0 ? "?" : ""}${new URLSearchParams(given).toString()}`;
}

export function go(view: View, query: Query): void {
  location.hash = href(view, query);
}

export function useAddress(): { view: View; query: Query } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [, view = "", search] = /^#\/(\w+)\??(.*)/.exec(hash) ?? [];
  return {
    view: Object.hasOwn(VIEWS, view) ? (view as View) : "lanes",
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}
