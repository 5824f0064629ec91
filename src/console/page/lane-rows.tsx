import type { ComponentChildren, VNode } from "preact";
import type { LaneReport } from "../protocol.js";
import { href } from "./address.js";
import type { Condition } from "./condition.js";
import { counted, duration, number, visible } from "./format.js";
import { Badge, Text } from "./parts.js";
import { useSession } from "./session.js";

export interface Lane extends LaneReport {
  readonly key: string;
  readonly service: string;
  /** Its service cannot be read now. */
  readonly isStale: boolean;
  readonly condition: Condition;
}

/** A lane's figures, and under them why it is in trouble. */
export function LaneRows({ lane }: { lane: Lane }): VNode {
  const { confirm, setPaused } = useSession();
  const { service, name, condition, pending, brokerPending, dead, oldest, isStale } = lane;
  const isPaused = lane.state === "paused";
  const toggle = isPaused ? "Resume" : "Pause";
  const which = `${visible(name)} of ${service}`;
  const letters = href("dead", { service, lane: name });

  return (
    <tbody class={condition.rank > 0 ? `troubled ${condition.tone}` : undefined}>
      <tr>
        <th scope="row">
          <Text of={name} />{" "}
          <span class="soft">
            {service}
            {lane.kind !== "unknown" && ` · ${lane.kind}`}
          </span>
        </th>
        <td class="state">
          {!isStale ? (
            <Badge tone={condition.tone}>{condition.label}</Badge>
          ) : (
            <Badge tone="idle">Unknown</Badge>
          )}
        </td>
        <Figure label="Pending" isZero={pending === 0 && !brokerPending}>
          {number(pending)}
          {brokerPending !== 0 && (
            <small>
              {brokerPending === null ? "broker unseen" : `+${number(brokerPending)} in broker`}
            </small>
          )}
        </Figure>
        <Figure label="Oldest" isZero={oldest === null}>
          {oldest === null ? "–" : duration(oldest)}
        </Figure>
        <Figure label="Per second" isZero={!lane.perSecond}>
          {lane.perSecond === null ? "–" : number(lane.perSecond)}
        </Figure>
        <Figure label="Dead" isZero={dead === 0}>
          {dead === 0 ? (
            "0"
          ) : (
            <a href={letters} aria-label={`${counted(dead, "dead letter")} in ${which}`}>
              {number(dead)}
            </a>
          )}
        </Figure>
        <td class="owner soft">{lane.owner && <Text of={lane.owner} />}</td>
        <td class="actions">
          {dead > 0 && lane.state !== "orphaned" && (
            <button
              class="primary"
              aria-label={`Replay the dead letters in ${which}`}
              onClick={() => confirm("replay", { service, lane: name })}
            >
              Replay…
            </button>
          )}
          {lane.state !== "orphaned" && (
            <button
              class={isPaused ? "primary" : "quiet"}
              aria-label={`${toggle} ${which}`}
              onClick={() => setPaused(service, name, !isPaused)}
            >
              {toggle}
            </button>
          )}
        </td>
      </tr>
      {condition.rank > 0 && (
        <tr class="why">
          <td colSpan={8}>
            {condition.advice && <p>{condition.advice}</p>}
            {lane.problem && (
              <p>
                <Text of={lane.problem} />
              </p>
            )}
            <Reason label="Last error" text={lane.lastError} />
            {lane.lastError !== null && (
              <p>
                <a
                  href={href("find", { service, lane: name })}
                  aria-label={`Which messages are retrying in ${which}`}
                >
                  Which messages
                </a>
              </p>
            )}
            <Reason label="First dead letter" text={lane.deadError} />
          </td>
        </tr>
      )}
    </tbody>
  );
}

function Figure(props: { label: string; isZero: boolean; children: ComponentChildren }): VNode {
  return (
    <td class={props.isZero ? "figure soft" : "figure"} data-label={props.label}>
      {props.children}
    </td>
  );
}

function Reason({ label, text }: { label: string; text: string | null }): VNode | null {
  if (text === null) return null;
  return (
    <p>
      {label}:{" "}
      <span class="mono reason">
        <Text of={text} />
      </span>
    </p>
  );
}
