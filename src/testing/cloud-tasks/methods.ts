import { checkName, parentOf } from "./names.js";
import { readQueue, toProtoQueue, type QueueResource } from "./queue-settings.js";
import type { Queues } from "./queues.js";
import { checkArgument, refuseUnmodelled } from "./status.js";
import type { TaskQueue } from "./task-queue.js";
import { readTask, toProtoTask, type ProtoTask } from "./task.js";
import type { ProtoTime } from "./time.js";

/** The fields of all requests together. Each method reads those that its own message has. */
export interface Fields {
  readonly name: string;
  readonly parent: string;
  readonly queue: QueueResource<ProtoTime> | null;
  readonly task: ProtoTask | null;
  readonly responseView: string;
  readonly filter: string;
  readonly pageSize: number;
  readonly pageToken: string;
  readonly readMask?: { readonly paths: readonly string[] } | null;
}

type Method = (request: Fields) => object;
export type Methods = Record<string, Method> & { readonly CreateTask: Method };

export interface Rules {
  readonly hasIssuer: boolean;
  readonly maxTaskBytes: number;
  sizeOf(task: ProtoTask): number;
}

/** The part of the Cloud Tasks v2 service that is modelled. */
export function methodsOf(queues: Queues, rules: Rules): Methods {
  const describe = (queue: TaskQueue) => toProtoQueue(queue.settings, queue.paused);

  function setPaused(name: string, paused: boolean) {
    const queue = queues.get(name);
    queue.paused = paused;
    return describe(queue);
  }

  function queueOfTask(name: string) {
    checkName("task", name);
    return queues.get(parentOf(name));
  }

  return {
    CreateQueue({ parent, queue }) {
      checkArgument(queue, "queue is required.");
      const settings = readQueue(queue, rules.hasIssuer);
      checkArgument(parentOf(queue.name) === parent, "The queue's name must begin with parent.");
      return describe(queues.create(settings));
    },
    ...readingMethods(queues, describe),
    DeleteQueue({ name }) {
      queues.delete(name);
      return {};
    },
    PauseQueue: ({ name }) => setPaused(name, true),
    ResumeQueue: ({ name }) => setPaused(name, false),

    CreateTask({ parent, task: given, responseView }) {
      const queue = queues.get(parent);
      checkArgument(given, "task is required.");
      const task = readTask(parent, given, rules.hasIssuer);
      const size = rules.sizeOf(given);
      checkArgument(
        size <= rules.maxTaskBytes,
        `Task size too large: it has ${size} bytes, and the limit is ${rules.maxTaskBytes}.`,
      );
      // Described first, since adding it may start its first attempt.
      const created = toProtoTask(task, responseView);
      queue.add(task);
      return created;
    },
    GetTask: ({ name, responseView }) => toProtoTask(queueOfTask(name).get(name), responseView),
    ListTasks(request) {
      const all = queues.get(request.parent).list();
      const { items, nextPageToken } = page(all, (task) => task.name, request, 1000);
      return { tasks: items.map((task) => toProtoTask(task, request.responseView)), nextPageToken };
    },
    DeleteTask({ name }) {
      const queue = queueOfTask(name);
      queue.delete(queue.get(name));
      return {};
    },
  };
}

/** The part of v2beta3 that is modelled. Its queues show their target, and on request their backlog. */
export function betaMethodsOf(queues: Queues): Record<string, Method> {
  return readingMethods(queues, ({ settings, paused, counts }, { readMask }) => {
    const queue = { ...toProtoQueue(settings, paused), httpTarget: settings.httpTarget };
    if (!readMask) return queue;
    const fields = Object.entries({ ...queue, stats: { tasksCount: counts.pending } });
    const paths = readMask.paths.map((path) =>
      path.replace(/_(.)/g, (_, c: string) => c.toUpperCase()),
    );
    return Object.fromEntries(fields.filter(([field]) => paths.includes(field)));
  });
}

function readingMethods(
  queues: Queues,
  describe: (queue: TaskQueue, request: Fields) => object,
): Record<string, Method> {
  return {
    GetQueue: (request) => describe(queues.get(request.name), request),
    ListQueues(request) {
      refuseUnmodelled(request.filter, "filters");
      const all = queues.list(request.parent);
      const { items, nextPageToken } = page(all, (queue) => queue.settings.name, request, 9800);
      return { queues: items.map((queue) => describe(queue, request)), nextPageToken };
    },
  };
}

/** Pages by name, so that items which go in the meantime make it skip no others. */
function page<Item>(all: Item[], nameOf: (item: Item) => string, request: Fields, limit: number) {
  checkArgument(request.pageSize >= 0, "pageSize must not be negative.");
  const rest = all
    .filter((item) => nameOf(item) > request.pageToken)
    .sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  const items = rest.slice(0, Math.min(request.pageSize || limit, limit));
  return { items, nextPageToken: items.length < rest.length ? nameOf(items.at(-1)!) : "" };
}
