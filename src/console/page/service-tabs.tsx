import type { VNode } from "preact";
import type { ServiceReport } from "../protocol.js";
import { number } from "./format.js";
import { useSession } from "./session.js";

interface Props {
  readonly current: string | undefined;
  readonly hasAll?: boolean;
  readonly hrefOf: (service: string | undefined) => string;
  readonly countOf?: (service: ServiceReport) => number;
}

export function ServiceTabs({ current, hasAll, hrefOf, countOf }: Props): VNode | null {
  const { services } = useSession();
  if (services.length < 2) return null;
  return (
    <nav class="tabs" aria-label="Services">
      {hasAll && (
        <a href={hrefOf(undefined)} aria-current={current === undefined}>
          All services
        </a>
      )}
      {services.map((service) => (
        <a key={service.name} href={hrefOf(service.name)} aria-current={current === service.name}>
          {service.name}{" "}
          {!!countOf?.(service) && <span class="count">{number(countOf(service))}</span>}
        </a>
      ))}
    </nav>
  );
}
