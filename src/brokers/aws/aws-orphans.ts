import type { ListQueuesCommandOutput } from "@aws-sdk/client-sqs";
import type { Orphan, Orphans } from "../../ports/broker.js";
import { unseen } from "../shared/findings.js";
import { attributesOf, checkPlace, isDenied, messagesIn } from "./inspection.js";
import type { Place } from "./place.js";
import { type Resources, undeliveredOf } from "./resources.js";
import type { Sqs } from "./sdk.js";

// One page, which is as many queues as SQS lists at once.
const MOST_QUEUES = 1000;

/** `start` is how the names of the service's queues start. A topic's name does not say whose it is. */
export async function findOrphans(
  sqs: Sqs,
  place: Place,
  start: string,
  resources: Resources,
): Promise<Orphans> {
  const declared = new Set([
    ...Object.values(resources.queues).map(({ name }) => name),
    ...Object.values(resources.subscriptions).flatMap(({ name }) => [name, undeliveredOf(name)]),
  ]);
  try {
    const { QueueUrls = [], NextToken } = await sqs.call<ListQueuesCommandOutput>(
      (sdk) => new sdk.ListQueuesCommand({ QueueNamePrefix: start, MaxResults: MOST_QUEUES }),
    );
    if (NextToken) throw new Error(`there are more than ${MOST_QUEUES}`);
    for (const url of QueueUrls) checkPlace(place, url);
    const urls = new Map(QueueUrls.map((url) => [url.slice(url.lastIndexOf("/") + 1), url]));
    // An undelivered queue's name may be cut short, so it takes its declaration from its queue.
    const mains = new Map([...urls.keys()].map((name) => [undeliveredOf(name), name]));
    const found = [...urls]
      .filter(([queue]) => !declared.has(queue))
      .map(async ([queue, url]): Promise<Orphan> => {
        const main = mains.get(queue) ?? queue;
        const attributes = await attributesOf(sqs, url).catch(() => undefined);
        const isFed = attributes?.Policy !== undefined || urls.has(undeliveredOf(queue));
        return {
          name: main.slice(start.length).replace(/(-undelivered-[\da-f]{8})?(\.fifo)?$/, ""),
          resource: `The SQS queue ${queue}`,
          messages: attributes ? messagesIn(attributes) : null,
          fix: removal(url, queue, /-undelivered-[\da-f]{8}/.test(queue), isFed),
        };
      });
    return { found: await Promise.all(found), unseen: [] };
  } catch (error) {
    const title = `The list of SQS queues named ${start}*`;
    return { found: [], unseen: [unseen(title, "sqs:ListQueues", error, isDenied(error))] };
  }
}

function removal(url: string, queue: string, isUndelivered: boolean, isFed: boolean): string {
  const save = isUndelivered
    ? `Save any events that you need with "aws sqs receive-message".`
    : "To deliver its messages, declare it again until it is empty.";
  const cut =
    isFed && !isUndelivered
      ? `If SNS still feeds it, run "aws sns unsubscribe" for the subscription whose endpoint ends in :${queue}. `
      : "";
  return `${cut}${save} Then take it out of Terraform's state, and run "aws sqs delete-queue --queue-url ${url}".`;
}
