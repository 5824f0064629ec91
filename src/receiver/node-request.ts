import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import type { Readable } from "node:stream";
import { parseJson, stringifyKeepingSigns } from "../message/json.js";
import type { HeaderSource, Incoming } from "./incoming.js";

/** Node's request, with what a body parser may have left on it. */
export type ParsedRequest = IncomingMessage & { body?: unknown; rawBody?: unknown };

export function fromNode(request: ParsedRequest, stream: Readable): Incoming {
  const isRead = stream.readableEnded;
  const kept = isRead ? keptBody(request) : undefined;
  return {
    method: request.method ?? "POST",
    headers: new NodeHeaders(request.headers),
    isBodyLost: isRead && kept === undefined,
    isBodyParsed: kept !== undefined,
    pour(sink) {
      // An empty body may end while the token is checked, though its stream is paused.
      if (stream.readableEnded) {
        if (kept) sink.take(typeof kept === "string" ? Buffer.from(kept) : kept);
        sink.end();
        return () => {};
      }
      // Middleware may have set an encoding.
      const take = (chunk: Buffer | string): void =>
        sink.take(typeof chunk === "string" ? Buffer.from(chunk) : chunk);
      stream.on("data", take).on("end", sink.end).on("error", sink.fail).resume();
      return () => void stream.off("data", take);
    },
  };
}

/** For a fetch handler that is not twinbox's own, such as one that wraps it. */
export function toRequest(request: ParsedRequest, stream: Readable, signal: AbortSignal): Request {
  const { method = "POST", url = "/" } = request;
  const hasBody = method !== "GET" && method !== "HEAD";
  const body = !hasBody ? null : stream.readableEnded ? keptBody(request) : streamOf(stream);
  const converted = new Request(`http://localhost${url.startsWith("/") ? url : "/"}`, {
    method,
    headers: [...new NodeHeaders(request.headers)],
    signal,
    body: body === undefined ? "" : body,
    duplex: "half",
  });
  // A body that middleware has lost is marked as used, so the handler names the real cause.
  if (body === undefined) void converted.body?.cancel();
  return converted;
}

class NodeHeaders implements HeaderSource {
  readonly #headers: IncomingHttpHeaders;

  constructor(headers: IncomingHttpHeaders) {
    this.#headers = headers;
  }

  get(name: string): string | null {
    return this.#headers[name]?.toString() ?? null;
  }

  *[Symbol.iterator](): Iterator<[string, string]> {
    for (const [name, value] of Object.entries(this.#headers)) {
      // HTTP/2's pseudo-headers start with a colon.
      if (value !== undefined && !name.startsWith(":")) yield [name, String(value)];
    }
  }
}

function keptBody({ body, rawBody, headers }: ParsedRequest): Uint8Array | string | undefined {
  if (rawBody instanceof Uint8Array) return rawBody;
  if (body instanceof Uint8Array) return body;
  // express.json() makes {} of an empty body.
  if (headers["content-length"] === "0") return "";
  if (body === undefined) return undefined;
  if (typeof body === "string" && isUnparsed(body, headers["content-length"])) return body;
  // A form parser makes an object of any text, which must not pass for the payload.
  if (/^application\/x-www-form-urlencoded/i.test(headers["content-type"] ?? "")) return "";
  const text = stringifyKeepingSigns(body);
  // Nor must the {} that Express 4's parsers leave on a request which something else then read.
  const length = Number(headers["content-length"] ?? text.length);
  return text === "{}" && length > "{ }".length ? undefined : text;
}

// A text parser leaves the body at its length; a JSON string has lost at least its quotes.
function isUnparsed(body: string, length: string | undefined): boolean {
  if (length === undefined) return parseJson(body) !== undefined;
  return Buffer.byteLength(body) === Number(length);
}

// Readable.toWeb() would read before the token is checked, and destroy the socket on a refusal.
function streamOf(incoming: Readable): ReadableStream<Uint8Array> {
  const chunks = incoming.iterator({ destroyOnReturn: false }) as AsyncIterator<Uint8Array, void>;
  return new ReadableStream(
    {
      async pull(controller) {
        const next = await chunks.next();
        if (next.done) controller.close();
        else controller.enqueue(next.value);
      },
      cancel: () => void chunks.return?.().then(() => incoming.resume()),
    },
    { highWaterMark: 0 },
  );
}
