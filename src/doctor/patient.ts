import type { Handler } from "../receiver/handler-types.js";
import type { Service } from "../service/service-types.js";
import type { Wiring } from "../service/wiring.js";

/** A service that the doctor examines. */
export interface Patient {
  readonly service: Service;
  readonly wiring: Wiring;
  /** Those that `twinbox relay` calls in its own process. */
  readonly handlers?: readonly Handler[];
}

/** What a check is given. */
export interface Visit extends Patient {
  /** Every service in this run, this one included. */
  readonly peers: readonly Wiring[];
  /** Milliseconds that a check may take. */
  readonly timeout: number;
  /** Milliseconds for which a due message or an open transaction may wait unreported. */
  readonly stuckAfter: number;
}

export function peerNamed({ peers, wiring }: Visit, name: string): Wiring | undefined {
  return name === wiring.service ? wiring : peers.find(({ service }) => service === name);
}
