import { Fragment, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Payload, Trace } from "../protocol.js";
import { href } from "./address.js";
import { call } from "./call.js";
import { counted, indented, size, timestamp } from "./format.js";
import { Badge, Block, Failure, focusHeading, Text, Time, type Tone } from "./parts.js";
import { useSession } from "./session.js";

const TONES: Record<string, Tone> = {
  dead: "bad",
  retrying: "warn",
  blocked: "warn",
  published: "good",
  handled: "good",
};

interface Props {
  readonly service: string;
  readonly trace: Trace;
}

/** One line that opens to all that is known. A search result starts open, and leads with its state. */
export function Message({ service, trace, isResult }: Props & { isResult?: boolean }): VNode {
  const { now } = useSession();
  const { id, lane, state, error, attempts } = trace;
  const time = trace.endedAt ?? trace.sentAt;
  const [isOpen, setOpen] = useState(isResult ?? false);
  return (
    <details class="message" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="id">
          {isResult ? (
            <Badge tone={TONES[state] ?? "idle"}>{state}</Badge>
          ) : (
            <span class="mono">
              <Text of={id} />
            </span>
          )}
        </span>
        <strong>
          <Text of={lane} />
        </strong>
        <span class="mono gist">{error && <Text of={error} />}</span>
        <span class="soft figure">{attempts > 0 && counted(attempts, "attempt")}</span>
        <span class="soft figure">{time !== null && <Time at={time} now={now} />}</span>
      </summary>
      {isOpen && <Details service={service} trace={trace} />}
    </details>
  );
}

function Details({ service, trace }: Props): VNode {
  const { now, services, change, confirm } = useSession();
  const { id, lane, state, cursor, error, payload, blockedBy, sentAt, dueAt, endedAt } = trace;
  const laneState = services
    .find(({ name }) => name === service)
    ?.lanes.find(({ name }) => name === lane)?.state;
  const facts = {
    Message: (
      <a class="mono" href={href("find", { id })}>
        <Text of={id} />
      </a>
    ),
    Lane: laneState && (
      <a href={href("lanes", { service })}>
        <Text of={`${lane} (${laneState})`} />
      </a>
    ),
    From: <Text of={trace.producer} />,
    "Order key": trace.orderKey !== null && <Text of={trace.orderKey} />,
    "Waits for": blockedBy && (
      <>
        <a class="mono" href={href("find", { id: blockedBy.id })}>
          <Text of={blockedBy.id} />
        </a>{" "}
        ({blockedBy.state})
      </>
    ),
    Sent: sentAt !== null && timestamp(sentAt),
    Due: dueAt !== null && <Time at={dueAt} now={now} />,
    [state === "dead" ? "Died" : "Finished"]: endedAt !== null && timestamp(endedAt),
  };
  const letter = cursor !== null && { service, lane, id, cursor };

  return (
    <div class="details">
      <div>
        <dl>
          {Object.entries(facts).map(
            ([name, value]) =>
              value && (
                <Fragment key={name}>
                  <dt>{name}</dt>
                  <dd>{value}</dd>
                </Fragment>
              ),
          )}
        </dl>
        {letter && (
          <div class="buttons">
            <button
              class="primary"
              onClick={() => (focusHeading(), change("replay", letter, { count: 1 }))}
            >
              Replay
            </button>
            <button onClick={() => confirm("discard", letter)}>Discard…</button>
          </div>
        )}
      </div>
      <div>
        {error !== null && (
          <>
            <p class="caption">Last error</p>
            <Block of={error} label="Last error" />
          </>
        )}
        {payload && <PayloadText service={service} trace={trace} payload={payload} />}
      </div>
    </div>
  );
}

function PayloadText({ service, trace, payload }: Props & { payload: Payload }): VNode {
  const [whole, setWhole] = useState(payload.digest ? undefined : payload.text);
  const [error, setError] = useState<string>();
  const text = useMemo(() => (whole === undefined ? `${payload.text}…` : indented(whole)), [whole]);
  async function load(button: HTMLElement): Promise<void> {
    const { id, cursor } = trace;
    const request = { service, id, cursor: cursor ?? undefined, digest: payload.digest! };
    const found = await call("payload", request);
    if (found === null) throw new Error("The message is no longer there.");
    (button.previousElementSibling as HTMLElement).focus();
    setError(undefined);
    setWhole(found);
  }
  return (
    <>
      <p class="caption">Payload, {size(payload.bytes)}</p>
      <Block of={text} label="Payload" />
      {whole === undefined && (
        <button
          onClick={({ currentTarget }) =>
            void load(currentTarget).catch(({ message }: Error) => setError(message))
          }
        >
          Show all {size(payload.bytes)}
        </button>
      )}
      {error && <Failure title="The rest cannot be read." error={error} />}
    </>
  );
}
