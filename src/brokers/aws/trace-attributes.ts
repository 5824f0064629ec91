// What OpenTelemetry's propagators and the common agents add. The message's own trace is in its body.
const TRACE_ATTRIBUTE =
  /^(?:traceparent|tracestate|baggage|b3|x-b3-.+|uber-trace-id|x-amzn-trace-id|_datadog|newrelic|sentry-trace)$/i;

interface Attribute {
  readonly DataType?: string;
  readonly StringValue?: string;
  readonly BinaryValue?: Uint8Array;
}

interface SentEntry {
  readonly Message?: string;
  readonly MessageBody?: string;
  MessageAttributes?: Record<string, Attribute>;
}

interface Call {
  readonly input: { Entries?: SentEntry[]; PublishBatchRequestEntries?: SentEntry[] };
}

interface BatchCommand {
  readonly middlewareStack: { add(middleware: never, options: never): void };
}

/**
 * Tracing adds attributes to a batch after it was filled, and they count towards its size. This makes
 * the command leave them out where they do not fit. Other attributes stay: a filter may need them.
 */
export function tracedOnlyWithin<Command extends BatchCommand>(
  maxBytes: number,
  command: Command,
): Command {
  const middleware = (next: (call: Call) => unknown) => (call: Call) => {
    const entries = call.input.Entries ?? call.input.PublishBatchRequestEntries ?? [];
    const traced = entries.filter(({ MessageAttributes }) => MessageAttributes);
    if (traced.length > 0 && bytesOf(entries) > maxBytes) traced.forEach(dropTrace);
    return next(call);
  };
  // The last moment at which the input can change.
  command.middlewareStack.add(
    middleware as never,
    { step: "serialize", priority: "high" } as never,
  );
  return command;
}

function dropTrace(entry: SentEntry): void {
  entry.MessageAttributes = Object.fromEntries(
    Object.entries(entry.MessageAttributes ?? {}).filter(([name]) => !TRACE_ATTRIBUTE.test(name)),
  );
}

function bytesOf(entries: readonly SentEntry[]): number {
  const parts = entries.flatMap(({ Message, MessageBody, MessageAttributes = {} }) => [
    Message ?? MessageBody,
    ...Object.entries(MessageAttributes).flatMap(([name, value]) => [
      name,
      value.DataType,
      value.StringValue ?? value.BinaryValue,
    ]),
  ]);
  return parts.reduce((sum, part) => sum + Buffer.byteLength(part ?? ""), 0);
}
