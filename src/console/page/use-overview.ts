import { useEffect, useState } from "preact/hooks";
import type { Overview } from "../protocol.js";
import { call } from "./call.js";

const EVERY_MS = 1000;
const WHILE_BUSY_MS = 250;
const PATIENCE_MS = 10_000;

export interface Live {
  /** The last one that came, so that a lost connection leaves the page as it was. */
  readonly overview?: Overview;
  readonly failure?: Error;
  readonly refresh: () => void;
}

/** Keeps asking while the tab is visible. */
export function useOverview(): Live {
  const [state, setState] = useState<Omit<Live, "refresh">>({});
  const [round, setRound] = useState(0);
  const refresh = (): void => setRound((count) => count + 1);

  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    async function ask(): Promise<void> {
      if (document.hidden) return;
      const next = await call("overview", {}, AbortSignal.timeout(PATIENCE_MS)).then(
        (overview) => ({ overview, failure: undefined }),
        (failure: Error) => ({ failure }),
      );
      if (!isCurrent) return;
      setState((last) => ({ ...last, ...next }));
      const wait = "overview" in next && isBusy(next.overview) ? WHILE_BUSY_MS : EVERY_MS;
      timer = setTimeout(() => void ask(), wait);
    }
    void ask();
    addEventListener("visibilitychange", refresh);
    addEventListener("twinbox-token", refresh);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
      removeEventListener("visibilitychange", refresh);
      removeEventListener("twinbox-token", refresh);
    };
  }, [round]);
  return { ...state, refresh };
}

function isBusy({ services, changes }: Overview): boolean {
  return (
    services.some(({ readAt, error }) => readAt === null && error === null) ||
    changes.some(({ state }) => state === "running")
  );
}
