/** A probe asks a route what it takes, and is no message. Producers cannot set this header. */
export const PROBE_HEADER = "twinbox-probe";
/** How a probe's `ce-type` starts. */
export const PROBE_TYPE = "twinbox.probe";

/** The JSON body of the 200 that answers a verified caller's probe. */
export interface ProbeAnswer {
  /** The `ce-type` that the route takes. */
  readonly takes: string;
  /** The command's or the subscription's name. */
  readonly route?: string | undefined;
  /** What a message from the probe's `ce-source` would be refused with. */
  readonly refusal?: { readonly code: string; readonly detail: string } | undefined;
  /** Whether a body parser, with a size limit of its own, reads requests first. */
  readonly parsed?: boolean | undefined;
}
