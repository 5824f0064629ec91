import * as otel from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  type ReadableSpan,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-base";
import { onTestFinished } from "vitest";

class Reader extends MetricReader {
  protected override async onShutdown() {}
  protected override async onForceFlush() {}
}

/** Registers the real SDK until the test ends. */
export function startSdk({ hasContextManager = true } = {}) {
  const [exporter, reader] = [new InMemorySpanExporter(), new Reader()];
  const spanProcessors = [new SimpleSpanProcessor(exporter)];
  otel.trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors }));
  otel.metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  otel.propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  if (hasContextManager)
    otel.context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  onTestFinished(() => {
    for (const api of [otel.trace, otel.metrics, otel.propagation, otel.context]) api.disable();
  });

  const spans = () => exporter.getFinishedSpans();
  function pathOf(span: ReadableSpan): string {
    const { parentSpanContext: above, attributes, name } = span;
    const parent = spans().find((other) => {
      const { spanId, traceId } = other.spanContext();
      return spanId === above?.spanId && traceId === span.spanContext().traceId;
    });
    const label = attributes["error.type"] ? `${name} (${attributes["error.type"]})` : name;
    return parent ? `${pathOf(parent)} > ${label}` : label;
  }
  async function metric(name: string) {
    const { scopeMetrics } = (await reader.collect()).resourceMetrics;
    return scopeMetrics.flatMap(({ metrics }) => metrics).find((m) => m.descriptor.name === name);
  }
  return {
    spans,
    metric,
    named: (name: string) => spans().filter((span) => span.name === name),
    /** Each span with its ancestors, as "request > send job". */
    paths: () => spans().map(pathOf).sort(),
  };
}

/** Runs `work` in a span, as an application's own instrumentation would. */
export function inSpan<T>(name: string, work: () => Promise<T>) {
  return otel.trace
    .getTracer("test")
    .startActiveSpan(name, (span) => work().finally(() => span.end()));
}
