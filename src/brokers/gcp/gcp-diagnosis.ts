import type { protos as PubsubProtos } from "@google-cloud/pubsub";
import type { protos as TasksProtos } from "@google-cloud/tasks";
import ms from "ms";
import type { UrlOf } from "../../ports/broker.js";
import type { BrokerExamination, Finding } from "../../ports/diagnosis.js";
import { APPLY, type Fault, judge, missing } from "../shared/findings.js";
import { statusOf } from "./call-errors.js";
import { ask, notSeen, type Project } from "./inspection.js";
import type { PushSubscription, Queue, Resources } from "./resources.js";

type FoundQueue = TasksProtos.google.cloud.tasks.v2beta3.IQueue;
type FoundSubscription = PubsubProtos.google.pubsub.v1.ISubscription;
type Duration = PubsubProtos.google.protobuf.IDuration | null | undefined;

/** How long both brokers keep a message, as the Terraform module sets them up. */
export const RETENTION_MS: number = ms("31d");

const NOT_FOUND = 5;
const REPLACE =
  "That cannot be edited: declare a subscription with a new name, and retire this one.";

/** Where a broker should post, and as whom. */
interface Target {
  readonly url: string;
  readonly audience: string;
  readonly accounts: readonly string[] | undefined;
}

interface Token {
  readonly serviceAccountEmail?: string | null;
  readonly audience?: string | null;
}

/** Compares what Google has with what the Terraform module would make. */
export async function examineResources(
  project: Project,
  { service, queues, topics, subscriptions }: Resources,
  urlOf: UrlOf,
  { accounts }: BrokerExamination,
): Promise<Finding[]> {
  const targetOf = (service: string, path: string): Target => ({
    url: urlOf({ service, path }).href,
    audience: urlOf({ service, path: "/" }).href.slice(0, -1),
    accounts,
  });
  const findings = await Promise.all([
    ...Object.values(queues).map((queue) =>
      look(`The Cloud Tasks queue ${queue.id}`, "cloudtasks.queues.get", async () => {
        const name = `${project.region}/queues/${queue.id}`;
        const [found] = await ask(project.tasksBeta, (client, o) => client.getQueue({ name }, o));
        return queueFaults(found as FoundQueue, queue, targetOf(queue.to, queue.path));
      }),
    ),
    ...Object.values(topics).map(({ id }) =>
      look(`The Pub/Sub topic ${id}`, "pubsub.topics.get", async () => {
        const topic = `${project.name}/topics/${id}`;
        await ask(project.publisher, (client, o) => client.getTopic({ topic }, o));
        const [takers] = await ask(project.publisher, (client, o) =>
          client.listTopicSubscriptions({ topic, pageSize: 1 }, o),
        );
        const fix = "Apply a subscriber's Terraform.";
        return [[takers.length === 0, "warning", "has no subscription, so its events wait.", fix]];
      }),
    ),
    ...Object.values(subscriptions).map((push) =>
      look(`The Pub/Sub subscription ${push.id}`, "pubsub.subscriptions.get", async () => {
        const subscription = `${project.name}/subscriptions/${push.id}`;
        const [found] = await ask(project.subscriber, (client, o) =>
          client.getSubscription({ subscription }, o),
        );
        return [
          ...subscriptionFaults(found, push),
          ...pushFaults(found, targetOf(service, push.path)),
        ];
      }),
    ),
  ]);
  return findings.flat();
}

async function look(
  title: string,
  permission: string,
  faults: () => Promise<Fault[]>,
): Promise<Finding[]> {
  try {
    return judge(title, await faults());
  } catch (error) {
    return [statusOf(error) === NOT_FOUND ? missing(title) : notSeen(title, permission, error)];
  }
}

function queueFaults(found: FoundQueue, queue: Queue, target: Target): Fault[] {
  const { state, rateLimits, retryConfig, httpTarget, taskTtl } = found;
  const limit = (what: string, is: number | null | undefined, declared: number): Fault => [
    Math.abs((is ?? 0) - declared) > declared / 1e6,
    (is ?? 0) > declared ? "failure" : "warning",
    `has a ${what} of ${is}, and ${declared} is declared.`,
  ];
  return [
    [
      state !== "RUNNING",
      "failure",
      `is ${String(state).toLowerCase()}, so its tasks wait.`,
      `Run: gcloud tasks queues resume ${found.name}`,
    ],
    limit("rate", rateLimits?.maxDispatchesPerSecond, queue.rate_per_second),
    limit("concurrency", rateLimits?.maxConcurrentDispatches, queue.concurrency),
    [
      retryConfig?.maxAttempts !== -1,
      "failure",
      `deletes a task after ${retryConfig?.maxAttempts} attempts, with no dead letter.`,
    ],
    backoffFault(retryConfig?.minBackoff, retryConfig?.maxBackoff, queue),
    retentionFault(taskTtl),
    urlFault(overridden(target.url, httpTarget?.uriOverride), target),
    ...tokenFaults(httpTarget?.oidcToken, target),
  ];
}

/** Where a queue posts a task that names `url`. */
function overridden(
  url: string,
  override: TasksProtos.google.cloud.tasks.v2beta3.IUriOverride | null | undefined,
): string {
  const result = new URL(url);
  if (!override || override.uriOverrideEnforceMode === "IF_NOT_EXISTS") return url;
  const { scheme, host, port, pathOverride } = override;
  if (scheme === "HTTP" || scheme === "HTTPS") result.protocol = scheme;
  if (host) result.hostname = host;
  if (port !== null && port !== undefined) result.port = String(Number(port) || "");
  if (pathOverride) result.pathname = pathOverride.path ?? "";
  return result.href;
}

function subscriptionFaults(found: FoundSubscription, push: PushSubscription): Fault[] {
  const { topic, retryPolicy, ackDeadlineSeconds: deadline, expirationPolicy } = found;
  return [
    [found.detached, "failure", "is detached from its topic.", REPLACE],
    [
      !topic?.endsWith(`/topics/${push.topic}`),
      "failure",
      `reads ${topic}, and not the topic ${push.topic}.`,
      REPLACE,
    ],
    [found.filter, "failure", "has a filter, so some events never reach it.", REPLACE],
    [
      !found.enableMessageOrdering,
      "failure",
      "has no message ordering, so an order key would not hold.",
      REPLACE,
    ],
    [
      found.deadLetterPolicy?.deadLetterTopic,
      "failure",
      "has a dead-letter policy, which takes events away that are neither handled nor dead letters.",
    ],
    // Without a policy it expires after 31 days, and with an empty one never.
    [
      !expirationPolicy || millisOf(expirationPolicy.ttl) > 0,
      "failure",
      "expires when idle, and then misses every event.",
    ],
    [
      deadline !== push.ack_deadline_seconds,
      (deadline ?? 0) < push.ack_deadline_seconds ? "failure" : "warning",
      `gives a push ${deadline} s, and the declared timeout is ${push.ack_deadline_seconds} s.`,
    ],
    backoffFault(retryPolicy?.minimumBackoff, retryPolicy?.maximumBackoff, push),
    retentionFault(found.messageRetentionDuration),
  ];
}

function pushFaults({ pushConfig }: FoundSubscription, target: Target): Fault[] {
  if (!pushConfig?.pushEndpoint) return [[true, "failure", "does not push, so its events wait."]];
  return [
    urlFault(pushConfig.pushEndpoint, target),
    ...tokenFaults(pushConfig.oidcToken, target),
    [
      pushConfig.noWrapper && !pushConfig.noWrapper.writeMetadata,
      "failure",
      "pushes payloads without their attributes, which the receiver refuses.",
    ],
  ];
}

// A query may hold a secret.
function urlFault(found: string, { url }: Target): Fault {
  const parsed = URL.parse(found);
  const place = parsed && parsed.origin + parsed.pathname;
  return [place !== url, "failure", `posts to ${place}, and the route is at ${url}.`];
}

function tokenFaults(token: Token | null | undefined, { audience, accounts }: Target): Fault[] {
  const account = token?.serviceAccountEmail;
  if (!account)
    return [[true, "failure", "sends no ID token, so the receiver refuses every request."]];
  return [
    [
      accounts && !accounts.includes(account.toLowerCase()),
      "failure",
      `signs as ${account}, which is not this service's account.`,
    ],
    [
      token.audience !== audience,
      "warning",
      `asks for the audience ${token.audience || "of its full URL"}, and not ${audience}.`,
      `Unless the receiver's googleIdentity() has that "audience": ${APPLY}`,
    ],
  ];
}

function backoffFault(min: Duration, max: Duration, declared: Queue | PushSubscription): Fault {
  const found = [millisOf(min) / 1000, millisOf(max) / 1000];
  const wanted = [declared.min_backoff_seconds, declared.max_backoff_seconds];
  return [
    // Cloud Tasks may cut a back-off down to whole seconds.
    found.some((seconds, at) => Math.abs(seconds - wanted[at]!) >= 1),
    "warning",
    `backs off for ${found.join(" to ")} s, and ${wanted.join(" to ")} s is declared.`,
  ];
}

function retentionFault(retention: Duration): Fault {
  const found = millisOf(retention) || RETENTION_MS;
  return [
    found !== RETENTION_MS,
    "warning",
    `keeps a message for ${ms(found)}, and twinbox counts on ${ms(RETENTION_MS)}.`,
  ];
}

function millisOf(duration: Duration): number {
  return Number(duration?.seconds ?? 0) * 1000 + (duration?.nanos ?? 0) / 1e6;
}
