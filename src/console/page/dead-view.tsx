import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Selection, ServiceReport } from "../protocol.js";
import { go, href, type Query } from "./address.js";
import { useCall } from "./call.js";
import { counted, number, visible } from "./format.js";
import { Message } from "./message.js";
import { Empty, Failure, Heading } from "./parts.js";
import { ServiceTabs } from "./service-tabs.js";
import { useSession } from "./session.js";

const deadIn = ({ lanes }: ServiceReport): number => lanes.reduce((sum, { dead }) => sum + dead, 0);

export function DeadView({ query }: { query: Query }): VNode {
  const { services } = useSession();
  const service =
    services.find(({ name }) => name === query.service) ?? services.find(deadIn) ?? services[0]!;
  // The address names the service, so that the view stays with it when its last letter goes.
  useLayoutEffect(() => {
    if (query.service !== service.name) location.replace(href("dead", { service: service.name }));
  });
  const { lane, error, id } = query;
  const selection = { service: service.name, lane, error, id };

  return (
    <>
      <div class="title">
        <div>
          <Heading>Dead letters</Heading>
          <p class="soft">
            Messages that were given up on. Each holds back later messages of its order key.
          </p>
        </div>
      </div>
      <ServiceTabs
        current={service.name}
        hrefOf={(service) => href("dead", { service })}
        countOf={deadIn}
      />
      <Filters service={service} selection={selection} />
      <Letters service={service} selection={selection} trail={query.after?.split(" ") ?? []} />
    </>
  );
}

function Filters({ service, selection }: { service: ServiceReport; selection: Selection }): VNode {
  const form = useRef<HTMLFormElement>(null);
  const field = (name: string): HTMLInputElement =>
    form.current!.elements.namedItem(name) as HTMLInputElement;
  const { lane = "", error = "", id = "" } = selection;
  // Only when the address changes, so that no update overwrites what is being typed.
  useLayoutEffect(() => {
    for (const [name, value] of Object.entries({ lane, error, message: id }))
      field(name).value = value;
  }, [service.name, lane, error, id]);
  const apply = (event: Event): void => {
    event.preventDefault();
    const [lane, error, id] = [field("lane").value, field("error").value, field("message").value];
    go("dead", { service: service.name, lane, error: error.trim(), id: id.trim() });
  };
  const lanes = new Set([...service.lanes.map(({ name }) => name), lane].filter(Boolean));

  return (
    <form ref={form} class="filters" aria-label="Filter" onSubmit={apply}>
      <label>
        Lane
        <select name="lane" onChange={apply}>
          <option value="">Every lane</option>
          {[...lanes].map((name) => (
            <option key={name} value={name}>
              {visible(name)}
            </option>
          ))}
        </select>
      </label>
      <label class="wide">
        Error contains
        <input name="error" spellcheck={false} autocomplete="off" />
      </label>
      <label>
        Message id
        <input name="message" spellcheck={false} autocomplete="off" />
      </label>
      <button>Filter</button>
    </form>
  );
}

/** `trail` holds the cursor before each page but the first, up to this one. */
function Letters(props: { service: ServiceReport; selection: Selection; trail: string[] }): VNode {
  const { service, selection, trail } = props;
  const { version, confirm } = useSession();
  // A list that is being read stays as it is, but an empty or failed one fills by itself.
  const state = `${version} ${deadIn(service) > 0} ${service.error === null}`;
  const page = useCall("letters", { ...selection, after: trail.at(-1) }, state);
  const matches = useCall("count", selection, state);
  const reload = (): void => (page.reload(), matches.reload());
  const pageAfter = (cursors: string[]): string =>
    href("dead", { ...selection, after: cursors.join(" ") });

  if (page.error) {
    return <Failure title={`${service.name} cannot be read.`} error={page.error} retry={reload} />;
  }
  if (!page.value) return <p class="soft">Reading…</p>;
  const { letters, next } = page.value;
  if (letters.length === 0 && trail.length > 0) {
    return (
      <Empty title="Nothing is left on this page">
        <a href={pageAfter([])}>Go to the first page</a>
      </Empty>
    );
  }
  if (letters.length === 0) {
    return selection.lane || selection.error || selection.id ? (
      <Empty title="No dead letter matches">
        Case counts in the error’s text.{" "}
        <a href={href("dead", { service: service.name })}>Clear the filter</a>
      </Empty>
    ) : (
      <Empty title="No dead letters">
        A message of {service.name} comes here when it has spent its attempts, or its handler gives
        up.
      </Empty>
    );
  }

  return (
    <>
      <div class="toolbar">
        <strong>{matches.value && counted(matches.value.count, "dead letter")}</strong>
        <button class="quiet" onClick={reload}>
          {page.isLoading ? "Reading…" : "Refresh"}
        </button>
        <button class="primary" onClick={() => confirm("replay", selection)}>
          Replay all…
        </button>
        <button onClick={() => confirm("discard", selection)}>Discard all…</button>
      </div>
      <div class="card">
        {letters.map((letter) => (
          <Message key={letter.cursor} service={service.name} trace={letter} />
        ))}
      </div>
      {(next || trail.length > 0) && (
        <nav class="pages" aria-label="Pages" onClick={() => scrollTo(0, 0)}>
          {trail.length > 0 && <a href={pageAfter(trail.slice(0, -1))}>Previous page</a>}
          <span class="soft">Page {number(trail.length + 1)}</span>
          {next && <a href={pageAfter([...trail, next])}>Next page</a>}
        </nav>
      )}
    </>
  );
}
