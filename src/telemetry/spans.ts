import * as otel from "@opentelemetry/api";
import { activeSpan, spanContextOf } from "../identity/context.js";
import type { Trace } from "../message/message.js";

/** A service's command, event or subscription. */
export interface Place {
  readonly service: string;
  readonly name: string;
}

export interface Operation {
  readonly name: string;
  readonly type: "send" | "process" | "settle";
  readonly kind: otel.SpanKind;
}

/** What spans and metrics share. All of it comes from declarations, so the series are few. */
export function attributesOf({ name, type }: Operation, place: Place): otel.Attributes {
  return {
    "messaging.system": "twinbox",
    "messaging.operation.name": name,
    "messaging.operation.type": type,
    "messaging.destination.name": place.name,
    "twinbox.service": place.service,
    "twinbox.lane": place.name,
  };
}

/** Starts a span in a message's trace. `around` is the context of the work that met the message. */
export function startSpan(
  { name, kind }: Operation,
  attributes: otel.Attributes,
  trace: Trace,
  around: otel.Context,
): otel.Span {
  const [carried, ambient] = [spanContextOf(trace), activeSpan(around)];
  // A server span in the same trace is a nearer parent than the producer's.
  const isAmbientParent = !carried || carried.traceId === ambient?.traceId;
  const linked = kind === otel.SpanKind.PRODUCER ? [] : [carried, !isAmbientParent && ambient];
  return otel.trace
    .getTracer("twinbox")
    .startSpan(
      `${name} ${attributes["messaging.destination.name"] as string}`,
      { kind, attributes, links: linked.flatMap((context) => (context ? { context } : [])) },
      isAmbientParent ? around : otel.trace.setSpanContext(around, carried),
    );
}

/** Ends a span, as failed if `errorType` is set. */
export function endSpan(span: otel.Span, errorType: string | undefined): void {
  if (errorType !== undefined) {
    span.setAttribute("error.type", errorType).setStatus({ code: otel.SpanStatusCode.ERROR });
  }
  try {
    span.end();
  } catch (error) {
    // An exporter's fault must not fail a commit or stall a lane.
    otel.diag.error("A span processor threw", error);
  }
}

export function withError(shared: otel.Attributes, type: string | undefined): otel.Attributes {
  return type === undefined ? shared : { ...shared, "error.type": type };
}

/** An error's code, or else its class. Never its message, which may quote a payload. */
export function errorTypeOf(error: unknown): string {
  const { code, name } = (error ?? {}) as { code?: unknown; name?: unknown };
  const isType = (text: unknown): text is string =>
    typeof text === "string" && /^\w{1,50}$/.test(text);
  return [code, name].find(isType) ?? "_OTHER";
}

export function secondsSince(startedAt: number): number {
  return (performance.now() - startedAt) / 1000;
}
