import * as otel from "@opentelemetry/api";
import { spanContextOf, activeSpan, traceOf } from "../identity/context.js";
import type { Trace } from "../message/message.js";
import { untraced } from "./sdk.js";
import { endSpan, errorTypeOf } from "./spans.js";

/** Fetches in a client span of its own, which takes the place of an instrumentation's. */
export async function tracedFetch(
  url: URL,
  init: RequestInit & { headers: Headers },
  trace: Trace,
): Promise<Response> {
  const method = init.method?.toUpperCase() ?? "GET";
  const attributes = {
    "http.request.method": method,
    "server.address": url.hostname,
    "server.port": Number(url.port) || (url.protocol === "https:" ? 443 : 80),
    // Without the query, which may hold anything.
    "url.full": url.origin + url.pathname,
  };
  const [around, carried] = [otel.context.active(), spanContextOf(trace)];
  const parent = carried && !activeSpan() ? otel.trace.setSpanContext(around, carried) : around;
  const span = otel.trace
    .getTracer("twinbox")
    .startSpan(method, { kind: otel.SpanKind.CLIENT, attributes }, parent);
  const { traceparent } = traceOf(span.spanContext());
  if (traceparent) init.headers.set("traceparent", traceparent);
  try {
    const response = await untraced(() => fetch(url, init));
    span.setAttribute("http.response.status_code", response.status);
    endSpan(span, response.status >= 400 ? String(response.status) : undefined);
    return response;
  } catch (error) {
    endSpan(span, errorTypeOf(error));
    throw error;
  }
}
