import type { ListSubscriptionsByTopicCommandOutput } from "@aws-sdk/client-sns";
import type { Outlet, Refusal } from "../../ports/broker.js";
import { subscriptionCheck } from "../shared/subscription-check.js";
import { BATCHED_CALLS, type BatchTarget, callRefusal, checkSize, sendAll } from "./batches.js";
import type { Sns } from "./sdk.js";
import { tracedOnlyWithin } from "./trace-attributes.js";

export const MAX_EVENT_BYTES: number = 256 * 1024;

/** One event's SNS topic. */
export function topicOutlet(sns: Sns, TopicArn: string): Outlet {
  const title = `The topic ${TopicArn}`;
  const target: BatchTarget = {
    title,
    isFifo: TopicArn.endsWith(".fifo"),
    maxBytes: MAX_EVENT_BYTES,
    send(entries) {
      const PublishBatchRequestEntries = entries.map(({ body, fields }) => ({
        ...fields,
        Message: body,
      }));
      return sns.call((sdk) =>
        tracedOnlyWithin(
          target.maxBytes,
          new sdk.PublishBatchCommand({ TopicArn, PublishBatchRequestEntries }),
        ),
      );
    },
  };

  const whyUnheard = subscriptionCheck(async (): Promise<Refusal | undefined> => {
    try {
      const { Subscriptions = [] } = await sns.call<ListSubscriptionsByTopicCommandOutput>(
        (sdk) => new sdk.ListSubscriptionsByTopicCommand({ TopicArn }),
      );
      // One that is not confirmed has a word in place of its ARN, and gets nothing.
      if (Subscriptions.some(({ SubscriptionArn }) => SubscriptionArn?.startsWith("arn:")))
        return undefined;
      return { kind: "outage", error: `${title} has no subscription yet. Its events wait.` };
    } catch (error) {
      return { ...callRefusal(title, error), kind: "outage" };
    }
  });

  return {
    ...BATCHED_CALLS,
    check: (message) => checkSize(target, message),
    async send(messages) {
      const refusal = await whyUnheard();
      return refusal ? messages.map(() => refusal) : sendAll(target, messages);
    },
  };
}
