// Not a cookie, which every other port of localhost would be sent too.
const KEY = "twinbox-token";
const ASKING_MS = 200;

export function token(): string | null {
  return sessionStorage.getItem(KEY);
}

/** Takes the token itself, or the link that holds it. */
export function setToken(pasted: string): void {
  sessionStorage.setItem(KEY, pasted.replace(/^.*#token=/s, "").trim());
  dispatchEvent(new Event("twinbox-token"));
}

/** Takes the token out of the address bar. A tab that was opened without one asks the others. */
export async function watchForToken(): Promise<void> {
  const takeFromLink = (): void => {
    const { hash } = location;
    if (!hash.startsWith("#token=")) return;
    history.replaceState(null, "", "#/lanes");
    setToken(hash);
  };
  takeFromLink();
  addEventListener("hashchange", takeFromLink);

  const tabs = new BroadcastChannel(KEY);
  await new Promise<void>((resolve) => {
    tabs.onmessage = ({ data }: MessageEvent<string | null>) => {
      if (data === null && token()) tabs.postMessage(token());
      if (data === null || token()) return;
      setToken(data);
      resolve();
    };
    if (token()) return resolve();
    tabs.postMessage(null);
    setTimeout(resolve, ASKING_MS);
  });
}
