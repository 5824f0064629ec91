import { peerError } from "../../contracts/optional-peer.js";
import { LazyClient } from "../shared/lazy-client.js";

interface GoogleClient {
  initialize(): Promise<unknown>;
  close(): Promise<void>;
}

/** The part of `@google-cloud/tasks`' `CloudTasksClient` that twinbox calls. */
export interface TasksClient extends GoogleClient {
  createTask(request: object, options: object): Promise<unknown>;
}

/** The part of `@google-cloud/pubsub`'s `v1.PublisherClient` that twinbox calls. */
export interface PublisherClient extends GoogleClient {
  publish(
    request: object,
    options: object,
  ): Promise<readonly [{ messageIds?: string[] | null }, ...unknown[]]>;
  listTopicSubscriptions(
    request: object,
    options: object,
  ): Promise<readonly [string[], ...unknown[]]>;
  getTopic(request: object, options: object): Promise<unknown>;
}

export interface Named {
  readonly name?: string | null;
}

/** The request for a list's next page, if it has one. */
export type NextPage = { readonly pageToken?: string | null } | null | undefined;

/** The part of `v2beta3.CloudTasksClient` that twinbox calls. Only that version shows a queue's target and backlog. */
export interface TasksBetaClient extends GoogleClient {
  getQueue(
    request: object,
    options: object,
  ): Promise<readonly [{ stats?: { tasksCount?: unknown } | null }, ...unknown[]]>;
  listQueues(request: object, options: object): Promise<readonly [Named[], NextPage, ...unknown[]]>;
}

/** The part of `v1.SubscriberClient` that twinbox calls. */
export interface SubscriberClient extends GoogleClient {
  getSubscription(request: object, options: object): Promise<readonly [Named, ...unknown[]]>;
  listSubscriptions(
    request: object,
    options: object,
  ): Promise<readonly [Named[], NextPage, ...unknown[]]>;
}

// gRPC would otherwise wait up to two minutes to reconnect, and never notice a stalled socket.
const CHANNEL = {
  "grpc.max_reconnect_backoff_ms": 5000,
  "grpc.keepalive_time_ms": 30_000,
  "grpc.keepalive_timeout_ms": 10_000,
};

/** The relay retries, in order and with its own back-off. The client writes to these, so each call needs new ones. */
export function callOptions(): object {
  return { timeout: 8000, retry: null };
}

/** The client would merge a topic's calls, and Pub/Sub refuses a request with several ordering keys. */
export function publishOptions(): object {
  return { ...callOptions(), isBundling: false };
}

/**
 * A call on a client that could not find its credentials ends the process with an unhandled
 * rejection, and the client never tries again. So it is initialised first, and made anew if that fails.
 */
export function lazyGoogleClient<Client extends GoogleClient>(
  given: Client | undefined,
  create: () => Promise<Client>,
): LazyClient<Client> {
  async function open(): Promise<Client> {
    const client = await (given ?? create());
    await client.initialize();
    return client;
  }
  return new LazyClient(open, (client) => (given ? undefined : client.close()));
}

export async function createTasksClient(projectId: string): Promise<TasksClient> {
  const { CloudTasksClient } = await importTasks();
  return new CloudTasksClient({ projectId, ...CHANNEL });
}

export async function createTasksBetaClient(projectId: string): Promise<TasksBetaClient> {
  const { v2beta3 } = await importTasks();
  return new v2beta3.CloudTasksClient({ projectId, ...CHANNEL });
}

export async function createPublisher(
  projectId: string,
  location: string,
): Promise<PublisherClient> {
  const { v1 } = await importPubSub();
  return new v1.PublisherClient(await pubsubConfig(projectId, location));
}

export async function createSubscriber(
  projectId: string,
  location: string,
): Promise<SubscriberClient> {
  const { v1 } = await importPubSub();
  return new v1.SubscriberClient(await pubsubConfig(projectId, location));
}

async function pubsubConfig(projectId: string, location: string): Promise<typeof CHANNEL> {
  const { PubSub } = await importPubSub();
  // Pub/Sub keeps a key's order only among messages that were published in one region.
  const apiEndpoint = process.env.PUBSUB_EMULATOR_HOST || `${location}-pubsub.googleapis.com:443`;
  const config: object = await new PubSub({ projectId, apiEndpoint }).getClientConfig();
  return { ...config, ...CHANNEL };
}

async function importTasks(): Promise<typeof import("@google-cloud/tasks")> {
  try {
    return await import("@google-cloud/tasks");
  } catch (cause) {
    throw peerError("@google-cloud/tasks", cause);
  }
}

async function importPubSub(): Promise<typeof import("@google-cloud/pubsub")> {
  try {
    return await import("@google-cloud/pubsub");
  } catch (cause) {
    throw peerError("@google-cloud/pubsub", cause);
  }
}
