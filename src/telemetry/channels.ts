import { type Channel, channel } from "node:diagnostics_channel";
import type { Result } from "../ports/broker.js";
import type { Place } from "./spans.js";

/** One try to pass one message on. */
export interface Attempt {
  readonly lane: Place;
  readonly kind: Result["kind"];
  readonly seconds: number;
  /** Seconds since the message was sent. */
  readonly age: number;
}

// Channels go by name, so the command line hears a service from another copy of the package.

/** Carries each `Attempt`. */
export const attempts: Channel = channel("twinbox:attempt");
/** Carries the `Place` of each new dead letter. */
export const deaths: Channel = channel("twinbox:dead-letter");
