import type { SubscriberClient } from "../../brokers/gcp/clients.js";
import type { PushSubscription, Queue, Resources } from "../../brokers/gcp/resources.js";
import { codeOf } from "../../contracts/errors.js";
import type { QueueResource } from "../cloud-tasks/queue-settings.js";
import {
  type CloudTasksOptions,
  type LocalCloudTasks,
  startCloudTasks,
} from "../cloud-tasks/server.js";
import { type GoogleIssuer, startGoogleIssuer } from "../google-issuer.js";
import { startPushSigner } from "../push-signer.js";
import { connectToEmulator, noEmulator, type PubsubEmulator } from "./pubsub-emulator.js";

export const LOCATION = "europe-west1";

const ALREADY_EXISTS = 6;
// The client's own retries would hide an emulator that is not running for a minute.
const callOptions = (): object => ({ timeout: 20_000, retry: null });

/** Base URLs by service name. */
type Urls = Readonly<Record<string, string | undefined>>;

export interface LocalProject {
  readonly project: string;
  readonly issuer: GoogleIssuer;
  readonly tasks: LocalCloudTasks;
  /** Set where an emulator was named. */
  readonly publisher: PubsubEmulator["publisher"] | undefined;
  /** Shows subscriptions as Google would. The emulator pushes to the signer, and keeps 7 days at most. */
  readonly subscriber: SubscriberClient | undefined;
  queueName(this: void, id: string): string;
  /** Creates what the Terraform modules would, and any topic that a subscription lacks. */
  apply(this: void, resources: Resources, urls: Urls, isWrapped?: boolean): Promise<void>;
  close(this: void): Promise<void>;
}

export function accountOf(service: string): string {
  return `${service}@twinbox-test.iam.gserviceaccount.com`;
}

/** A project's Cloud Tasks and tokens on loopback, and its Pub/Sub on the emulator at `pubsubHost`. */
export async function startLocalProject(
  project: string,
  pubsubHost?: string,
  tasksOptions: Pick<CloudTasksOptions, "latency" | "maxTaskBytes"> = {},
): Promise<LocalProject> {
  const emulator = pubsubHost ? await connectToEmulator(project, pubsubHost) : undefined;
  const issuer = await startGoogleIssuer();
  const tasks = await startCloudTasks({ issuer, maxTaskBytes: 100_000, ...tasksOptions }).catch(
    async (error: unknown) => {
      await issuer.close();
      throw error;
    },
  );
  const signer = await startPushSigner({ issuer });
  const asked = new Map<string, object>();
  const queueName = (id: string): string =>
    `projects/${project}/locations/${LOCATION}/queues/${id}`;

  function pubsub(): PubsubEmulator {
    if (!emulator) throw noEmulator();
    return emulator;
  }

  async function ensureTopic(id: string): Promise<string> {
    const name = `projects/${project}/topics/${id}`;
    try {
      await pubsub().publisher.createTopic({ name }, callOptions());
    } catch (error) {
      if (codeOf(error) !== ALREADY_EXISTS) throw error;
    }
    return name;
  }

  async function subscribe(
    push: PushSubscription,
    email: string,
    audience: string,
    isWrapped: boolean,
  ): Promise<void> {
    const name = `projects/${project}/subscriptions/${push.id}`;
    const subscription = {
      name,
      topic: await ensureTopic(push.topic),
      enableMessageOrdering: true,
      ackDeadlineSeconds: push.ack_deadline_seconds,
      expirationPolicy: {},
      retryPolicy: {
        minimumBackoff: duration(push.min_backoff_seconds),
        maximumBackoff: duration(push.max_backoff_seconds),
      },
      pushConfig: {
        pushEndpoint: signer.endpointFor({ url: audience + push.path, email, audience }),
        ...(!isWrapped && { noWrapper: { writeMetadata: true } }),
      },
    };
    await pubsub().subscriber.createSubscription(subscription, callOptions());
    asked.set(name, {
      messageRetentionDuration: duration(31 * 86_400),
      pushConfig: {
        ...subscription.pushConfig,
        pushEndpoint: audience + push.path,
        oidcToken: { serviceAccountEmail: email, audience },
      },
    });
  }

  return {
    project,
    issuer,
    tasks,
    publisher: emulator?.publisher,
    subscriber: emulator && showing(asked, emulator.subscriber),
    queueName,
    async apply({ service, queues, topics, subscriptions }, urls, isWrapped = false) {
      const email = accountOf(service);
      for (const queue of Object.values(queues)) {
        tasks.createQueue(queueResource(queueName(queue.id), queue, email, urls[queue.to]!));
      }
      for (const { id } of Object.values(topics)) await ensureTopic(id);
      for (const push of Object.values(subscriptions)) {
        await subscribe(push, email, urls[service]!, isWrapped);
      }
    },
    async close() {
      // The emulator would go on pushing to ports that other servers may get. It may be gone itself.
      await Promise.allSettled(
        [...asked.keys()].map((name) =>
          pubsub().subscriber.deleteSubscription({ subscription: name }, callOptions()),
        ),
      );
      await Promise.all([emulator?.publisher.close(), emulator?.subscriber.close()]);
      await Promise.all([tasks.close(), signer.close(), issuer.close()]);
    },
  };
}

function showing(asked: ReadonlyMap<string, object>, client: SubscriberClient): SubscriberClient {
  return {
    initialize: () => client.initialize(),
    close: () => client.close(),
    listSubscriptions: (request, options) => client.listSubscriptions(request, options),
    async getSubscription(request, options) {
      const [found] = await client.getSubscription(request, options);
      return [{ ...found, ...asked.get(found.name ?? "") }];
    },
  };
}

function queueResource(name: string, queue: Queue, email: string, audience: string): QueueResource {
  const { hostname: host, port, pathname: path } = new URL(audience + queue.path);
  return {
    name,
    rateLimits: {
      maxDispatchesPerSecond: queue.rate_per_second,
      maxConcurrentDispatches: queue.concurrency,
    },
    retryConfig: {
      maxAttempts: -1,
      minBackoff: `${queue.min_backoff_seconds}s`,
      maxBackoff: `${queue.max_backoff_seconds}s`,
    },
    httpTarget: {
      uriOverride: { scheme: "HTTP", host, port: Number(port), pathOverride: { path } },
      oidcToken: { serviceAccountEmail: email, audience },
    },
  };
}

function duration(seconds: number): { seconds: number; nanos: number } {
  return { seconds: Math.floor(seconds), nanos: Math.round((seconds % 1) * 1e9) };
}
