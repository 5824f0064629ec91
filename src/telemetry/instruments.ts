import * as otel from "@opentelemetry/api";

/** In seconds, as the messaging conventions advise. */
export const DURATION_BUCKETS: readonly number[] = [
  0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10,
];
/** In seconds. A message may wait through hours of retries. */
export const LATENCY_BUCKETS: readonly number[] = [
  0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 60, 300, 900, 3600, 21_600, 86_400,
];

export type Instruments = Readonly<
  Record<"sent" | "consumed" | "deadLetters" | "duplicates", otel.Counter> &
    Record<"sendDuration" | "processDuration" | "latency", otel.Histogram>
>;

const byProvider = new WeakMap<otel.MeterProvider, Instruments>();

/** Those of the provider that is registered now: an instrument made before it would stay mute. */
export function instruments(): Instruments {
  const provider = otel.metrics.getMeterProvider();
  if (!byProvider.has(provider)) byProvider.set(provider, create(provider.getMeter("twinbox")));
  return byProvider.get(provider)!;
}

function create(meter: otel.Meter): Instruments {
  const counter = (name: string, description: string): otel.Counter =>
    meter.createCounter(name, { description, unit: "{message}" });
  const seconds = (name: string, description: string, buckets = DURATION_BUCKETS): otel.Histogram =>
    meter.createHistogram(name, {
      description,
      unit: "s",
      advice: { explicitBucketBoundaries: [...buckets] },
    });
  return {
    sent: counter("messaging.client.sent.messages", "Messages written or passed on"),
    consumed: counter("messaging.client.consumed.messages", "Messages that reached a route"),
    deadLetters: counter("twinbox.dead_letters", "Messages that became dead letters"),
    duplicates: counter("twinbox.duplicates", "Copies of messages that were settled already"),
    sendDuration: seconds("messaging.client.operation.duration", "Time to write or pass on"),
    processDuration: seconds("messaging.process.duration", "Time to handle a message"),
    latency: seconds("twinbox.delivery.latency", "Time from send to delivery", LATENCY_BUCKETS),
  };
}
