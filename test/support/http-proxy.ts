import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { type AddressInfo, connect, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/** A forward proxy on loopback. Whatever it is asked for, it goes to the server at `target`. */
export async function httpProxy(target: string) {
  const to = { host: "127.0.0.1", port: Number(new URL(target).port) };
  const sockets = new Set<Socket>();
  const server = createServer((request, response) => {
    const { pathname: path } = new URL(request.url!);

    const { method, headers } = request;
    const onward = forward({ ...to, method, path, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connection", (socket) => sockets.add(socket));
  server.on("connect", (_, client: Socket) => {
    let isOpen = false;
    const upstream = connect(to, () => {
      isOpen = true;
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(upstream).pipe(client);
    });
    upstream.on("error", () => (isOpen ? client.destroy() : client.end("HTTP/1.1 502 No\r\n\r\n")));
    client.on("error", () => {}).on("close", () => upstream.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}
