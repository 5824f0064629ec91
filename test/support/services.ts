import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { builtinIdentity, generateKeys, type Handler, type Logger, service } from "twinbox";
import { toNodeHandler } from "twinbox/node";
import { onTestFinished, vi } from "vitest";

const keys = new Map<string, ReturnType<typeof generateKeys>>();

/** One key pair for each service name, for the life of the test file. */
export function keysOf(name: string) {
  if (!keys.has(name)) keys.set(name, generateKeys(name));
  return keys.get(name)!;
}

/** An identity that signs for `name` and trusts `trusted`. */
export function identityOf(name: string, ...trusted: string[]) {
  return builtinIdentity({
    signingKey: keysOf(name).signingKey,
    trustedKeys: trusted.map((other) => keysOf(other).trustedKey).join(),
  });
}

/** A logger that keeps its lines. */
export function recordingLogger() {
  const lines: { level: string; message: string; fields: Record<string, unknown> }[] = [];
  const record = (level: string) => (fields: object, message: string) =>
    void lines.push({ level, message, fields: { ...fields } });
  const logger: Logger = {
    debug: record("debug"),
    info: record("info"),
    warn: record("warn"),
    error: record("error"),
  };
  return Object.assign(logger, { lines });
}

/** `service()` with its own key and a quiet logger, closed after the test. */
export const testService: typeof service = (options) => {
  const made = service({
    identity: identityOf(options.name),
    logger: recordingLogger(),
    ...options,
  });
  onTestFinished(() => made.close());
  return made;
};

/** A loopback server that is closed after the test. */
export async function listen(listener: RequestListener, port = 0) {
  const server = createServer(listener).listen(port, "127.0.0.1");
  await once(server, "listening");
  const close = async () => {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

/** A server whose URL is known before its handlers are, as `urls` needs. */
export async function routeServer(port = 0) {
  const routes = new Map<string, RequestListener>();
  const server = await listen((request, response) => {
    const route = routes.get(request.url ?? "");
    if (route) route(request, response);
    else response.writeHead(404).end();
  }, port);
  const mount = (...handlers: Handler[]) => {
    for (const handler of handlers) routes.set(handler.path, toNodeHandler(handler));
  };
  return { ...server, mount };
}

const LONGEST_REST_MS = 500;

/** Waits until `check` stops throwing. It asks less often as it waits, to leave the cores to what it waits for. */
export function eventually<T>(check: () => T | Promise<T>, timeout = 90_000) {
  const startedAt = performance.now();
  async function checkOrRest() {
    const askedAt = performance.now();
    try {
      return await check();
    } catch (error) {
      const now = performance.now();
      await sleep(Math.min(now - askedAt + (now - startedAt) / 10, LONGEST_REST_MS));
      throw error;
    }
  }
  return vi.waitFor(checkOrRest, { timeout, interval: 10 });
}

/** A promise that the test resolves by hand. */
export function latch() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
