import { once } from "node:events";
import { createServer } from "node:http";
import type { Registry } from "prom-client";

/**
 * Serves `/metrics`, and answers a GET of any other path with 200 while the relay runs. An outage
 * does not fail it: the relay resumes by itself, and a restart would only cost its leases.
 */
export async function serveHealth(
  port: number,
  host: string,
  isRunning: () => boolean,
  metrics: Registry,
): Promise<void> {
  const server = createServer(({ method, url = "" }, response) => {
    const isRead = method === "GET" || method === "HEAD";
    if (isRead && /^\/metrics\/?(?:\?|$)/.test(url)) {
      return void metrics.metrics().then(
        (text) => response.writeHead(200, { "content-type": metrics.contentType }).end(text),
        () => response.writeHead(500).end(),
      );
    }
    // A 2xx to a POST would acknowledge a message that was meant for an application on this port.
    const state = !isRead ? "not a receiver" : isRunning() ? "ok" : "stopping";
    response.writeHead(state === "ok" ? 200 : 503, { "content-type": "application/json" });
    response.end(JSON.stringify({ status: state }));
  });
  await once(server.listen(port, host).unref(), "listening");
}
