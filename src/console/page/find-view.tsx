import type { VNode } from "preact";
import type { Calls } from "../protocol.js";
import type { Query } from "./address.js";
import { useCall } from "./call.js";
import { Message } from "./message.js";
import { Empty, Failure, Heading, Text } from "./parts.js";
import { useSession } from "./session.js";

export function FindView({ query: { id, service, lane } }: { query: Query }): VNode {
  return service && lane ? <Retrying service={service} lane={lane} /> : <ById id={id} />;
}

function Retrying({ service, lane }: { service: string; lane: string }): VNode {
  return (
    <>
      <div class="title">
        <Heading>
          Retrying in <Text of={lane} />
        </Heading>
      </div>
      <div class="results">
        <Traces request={{ service, lane }} />
        <p class="soft">The first 100 messages that have failed and will be tried again.</p>
      </div>
    </>
  );
}

function ById({ id }: { id: string | undefined }): VNode {
  const { services } = useSession();
  return (
    <>
      <div class="title">
        <Heading>
          {id ? "Message " : "Search"}
          {id && (
            <span class="mono">
              <Text of={id} />
            </span>
          )}
        </Heading>
      </div>
      {id ? (
        <div key={id} class="results">
          {services.map(({ name }) => (
            <Traces key={name} request={{ service: name, id }} />
          ))}
          <p class="soft">
            The whole id must match. A delivered message leaves its sender’s outbox, so only the
            inbox of the service that handled it remembers it. A discarded message leaves no trace,
            and one inside a managed broker cannot be seen.
          </p>
        </div>
      ) : (
        <Empty title="Which message?">
          Type its id above. It is what <code>send()</code> gave, and the <code>ce-id</code> header.
        </Empty>
      )}
    </>
  );
}

// One call for each service, so that a database that hangs delays no other's answer.
function Traces({ request }: { request: Parameters<Calls["find"]>[0] }): VNode {
  const { service } = request;
  const {
    value: traces,
    error,
    isLoading,
    reload,
  } = useCall("find", request, useSession().version);
  if (error)
    return <Failure title={`${service} cannot be searched.`} error={error} retry={reload} />;
  return (
    <section class={traces?.length ? "found" : undefined} aria-label={service}>
      <div class="toolbar">
        <h2>
          {service}{" "}
          <span class="soft" aria-live="polite">
            {isLoading ? "Searching…" : traces?.length === 0 && "Nothing found"}
          </span>
        </h2>
        <button class="quiet" aria-label={`Refresh ${service}`} onClick={reload}>
          Refresh
        </button>
      </div>
      {!!traces?.length && (
        <div class="card">
          {traces.map((trace, index) => (
            <Message
              key={`${index} ${trace.lane} ${trace.sentAt} ${trace.cursor}`}
              service={service}
              trace={trace}
              isResult={"id" in request}
            />
          ))}
        </div>
      )}
    </section>
  );
}
