import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export type BreakableProxy = Awaited<ReturnType<typeof startBreakableProxy>>;

/** A loopback proxy. `target` gives each new connection's port, or nothing to turn it away. */
export async function startBreakableProxy(target: () => number | undefined) {
  const sockets = new Set<Socket>();
  const upstreams = new WeakSet<Socket>();
  const silent = new WeakSet<Socket>();
  let refusals = 0;
  let awake: Promise<void> | undefined;

  function join(from: Socket, to: Socket) {
    sockets.add(from);
    from.on("close", () => sockets.delete(from));
    from.on("error", () => silent.has(from) || to.destroy());
    from.pipe(to);
  }
  function silence(socket: Socket) {
    silent.add(socket);
    socket.unpipe().resume();
  }
  function reset() {
    for (const socket of sockets) {
      if (socket.readyState === "open") socket.resetAndDestroy();
      else socket.destroy();
    }
  }

  const server = createServer({ allowHalfOpen: true, noDelay: true }, async (client) => {
    if (awake) await awake;
    const port = refusals > 0 ? undefined : target();
    if (port === undefined) return void client.on("error", () => {}).resetAndDestroy();
    const upstream = connect({ port, host: "127.0.0.1", noDelay: true });
    upstreams.add(upstream);
    join(client, upstream);
    join(upstream, client);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  return {
    port: (server.address() as AddressInfo).port,
    /** Breaks the present connections with a TCP reset. */
    reset,
    /** Makes the present connections drop all they get, and say nothing. New ones work. */
    stall: () => sockets.forEach(silence),
    /** Like `stall`, but the server still gets the requests. */
    loseReplies: () => sockets.forEach((socket) => upstreams.has(socket) && silence(socket)),
    /** Resets present and new connections, until the function that it gives is called. */
    refuse() {
      refusals++;
      reset();
      return () => void refusals--;
    },
    /** Holds back new connections for `ms` from now. */
    fallAsleep: (ms: number) => void (awake = sleep(ms)),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
