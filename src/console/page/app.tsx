import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { Action, Overview, Selection } from "../protocol.js";
import { Activity, useActivity } from "./activity.js";
import { useAddress, VIEWS } from "./address.js";
import { WrongToken } from "./call.js";
import { Confirm } from "./confirm.js";
import { DeadView } from "./dead-view.js";
import { FindView } from "./find-view.js";
import { timestamp } from "./format.js";
import { Header } from "./header.js";
import { LanesView } from "./lanes-view.js";
import { MapView } from "./map-view.js";
import { Failure, focusHeading, Heading } from "./parts.js";
import { type Session, SessionContext } from "./session.js";
import { SignIn } from "./sign-in.js";
import { useOverview } from "./use-overview.js";

const COMPONENTS = { lanes: LanesView, dead: DeadView, map: MapView, find: FindView };

export function App(): VNode {
  const { overview, failure, refresh } = useOverview();
  if (failure instanceof WrongToken) return <SignIn />;
  if (overview) return <Console overview={overview} failure={failure} refresh={refresh} />;
  return (
    <main class="alone">
      <Heading>{failure ? "No connection" : "Connecting…"}</Heading>
      {failure && <Lost failure={failure} />}
    </main>
  );
}

function Console(props: { overview: Overview; failure?: Error; refresh: () => void }): VNode {
  const { overview, failure, refresh } = props;
  const { view, query } = useAddress();
  const activity = useActivity(overview.changes, refresh);
  const [question, setQuestion] = useState<{ action: Action; selection: Selection }>();
  const session: Session = {
    ...overview,
    version: overview.changes.flatMap(({ id, state }) => (state === "running" ? [] : id)).join(),
    confirm: (action, selection) => setQuestion({ action, selection }),
    change: activity.change,
    setPaused: activity.setPaused,
  };

  const address = JSON.stringify([view, query]);
  useLayoutEffect(() => {
    document.title = `${VIEWS[view]} · twinbox`;
    setQuestion(undefined);
  }, [address]);
  useEffect(() => {
    if (document.activeElement === document.body) focusHeading();
  }, [address]);

  const View = COMPONENTS[view];
  return (
    <SessionContext.Provider value={session}>
      <Header view={view} id={view === "find" ? query.id : undefined} isConnected={!failure} />
      <main class={failure && "stale"}>
        {failure && <Lost failure={failure} since={overview.now} />}
        <View query={query} />
      </main>
      <Activity {...activity} />
      {question && <Confirm {...question} onClose={() => setQuestion(undefined)} />}
    </SessionContext.Provider>
  );
}

function Lost({ failure, since }: { failure: Error; since?: number }): VNode {
  return (
    <Failure title="Not connected:" error={failure.message}>
      {since && `What you see is from ${timestamp(since)}. `}
      This page keeps trying. If <code>twinbox console</code> has stopped, start it again and open
      the link that it prints. Delivery does not depend on it.
    </Failure>
  );
}
