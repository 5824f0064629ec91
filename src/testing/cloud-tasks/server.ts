import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { grpc as Grpc } from "google-gax";
import { LONGEST_WAIT, parseDuration, type Duration } from "../../contracts/duration.js";
import { show, TwinboxError } from "../../contracts/errors.js";
import type { GoogleIssuer } from "../google-issuer.js";
import { loopbackAgent } from "../loopback.js";
import { betaMethodsOf, methodsOf, type Fields } from "./methods.js";
import { loadPeer } from "./peer.js";
import { readQueue, type QueueResource } from "./queue-settings.js";
import { Queues } from "./queues.js";
import { StatusError } from "./status.js";
import type { QueueCounts } from "./task-queue.js";

export interface CloudTasksOptions {
  /** Signs the tokens that `oidcToken` asks for. Without it, such tasks and queues are refused. */
  readonly issuer?: Pick<GoogleIssuer, "token">;
  /** Added to each CreateTask call. Defaults to none. */
  readonly latency?: Duration;
  /** The limit on a whole encoded task. Defaults to 1 MiB. */
  readonly maxTaskBytes?: number;
  /** Defaults to any free port. */
  readonly port?: number;
}

export interface CreateTaskFault {
  /** A gRPC status code, such as 14 for `UNAVAILABLE`. */
  readonly code: number;
  readonly message?: string;
  /** `"after"` stores the task first, as when a reply is lost. Defaults to `"before"`. */
  readonly when?: "before" | "after";
}

/** Gets full resource names; `task` is empty if the caller chose none. `undefined` lets it pass. */
export type FailCreateTask = (call: {
  readonly queue: string;
  readonly task: string;
}) => CreateTaskFault | undefined | Promise<CreateTaskFault | undefined>;

export interface LocalCloudTasks {
  readonly port: number;
  /** `127.0.0.1:<port>`, for `localTasksClient`. */
  readonly host: string;
  /** Like the client's, but takes `httpTarget` too. Throws errors with a gRPC `code`. */
  createQueue(this: void, queue: QueueResource): void;
  /** Asks `decide` about each CreateTask call, until it is replaced or `undefined`. */
  failCreateTask(this: void, decide: FailCreateTask | undefined): void;
  /** Takes the queue's full name. */
  counts(this: void, queue: string): QueueCounts;
  /** Drops all tasks and cuts off attempts in flight. */
  close(this: void): Promise<void>;
}

interface Protos {
  google: {
    cloud: { tasks: Record<"v2" | "v2beta3", { CloudTasks: Grpc.ServiceClientConstructor }> };
  };
}

/** A strict, in-memory Cloud Tasks v2 server on loopback, for the official gRPC client. */
export async function startCloudTasks(options: CloudTasksOptions = {}): Promise<LocalCloudTasks> {
  const { issuer, maxTaskBytes = 1024 * 1024 } = options;
  const latency = parseDuration(options.latency ?? 0, "latency", { max: LONGEST_WAIT });
  if (!Number.isInteger(maxTaskBytes) || maxTaskBytes < 1) {
    throw new TwinboxError(
      "INVALID_OPTION",
      `maxTaskBytes is ${show(maxTaskBytes)}. Use a whole number above 0.`,
    );
  }
  const { gax, loadProtos } = await loadPeer();
  const { v2, v2beta3 } = (loadProtos() as unknown as Protos).google.cloud.tasks;
  const { service } = v2.CloudTasks;
  const hasIssuer = issuer !== undefined;
  const dispatcher = loopbackAgent();
  const queues = new Queues({ dispatcher, issuer });
  const methods = methodsOf(queues, {
    hasIssuer,
    maxTaskBytes,
    sizeOf: (task) => service.GetTask!.responseSerialize(task).length,
  });
  let decideFault: FailCreateTask | undefined;

  async function createTask(request: Fields) {
    if (latency > 0) await sleep(latency, undefined, { ref: false });
    const fault = await decideFault?.({ queue: request.parent, task: request.task?.name ?? "" });
    if (!fault) return methods.CreateTask(request);
    if (fault.when === "after") methods.CreateTask(request);
    throw new StatusError(fault.code, fault.message ?? "Injected by failCreateTask.");
  }

  // Unlimited, so that a huge task gets INVALID_ARGUMENT and not what looks like a quota error.
  const server = new gax.grpc.Server({ "grpc.max_receive_message_length": -1 });
  // gRPC itself answers UNIMPLEMENTED for the methods left out.
  server.addService(service, handlersOf({ ...methods, CreateTask: createTask }));
  server.addService(v2beta3.CloudTasks.service, handlersOf(betaMethodsOf(queues)));
  const port = await promisify(server.bindAsync.bind(server))(
    `127.0.0.1:${options.port ?? 0}`,
    gax.grpc.ServerCredentials.createInsecure(),
  );

  return {
    port,
    host: `127.0.0.1:${port}`,
    createQueue: (queue) => void queues.create(readQueue(queue, hasIssuer)),
    failCreateTask: (decide) => void (decideFault = decide),
    counts: (queue) => queues.get(queue).counts,
    async close() {
      server.forceShutdown();
      queues.close();
      await dispatcher.destroy();
    },
  };
}

function handlersOf(
  methods: Record<string, (request: Fields) => object>,
): Grpc.UntypedServiceImplementation {
  return Object.fromEntries(Object.entries(methods).map(([name, method]) => [name, unary(method)]));
}

function unary(method: (request: Fields) => object): Grpc.handleUnaryCall<Fields, object> {
  return ({ request }, reply) => {
    Promise.resolve(request)
      .then(method)
      .then((response) => reply(null, response), reply);
  };
}
