import { groupBy } from "../../contracts/group-by.js";
import { type Lane, laneKey } from "../../ports/lane.js";
import type { Operations } from "../../ports/operations.js";
import type { Hub } from "../../ports/store.js";
import { type Registered, toRegistrations } from "../shared/lookups.js";
import { withDrafts } from "./append.js";
import { type Item, sizeOf, sum } from "./attributes.js";
import { chunks } from "./batches.js";
import { wasApplied } from "./call.js";
import { fenceOf } from "./dynamodb-leases.js";
import { revise, type Step } from "./revise.js";
import { deliveryOf, type Draft, queueFor } from "./rows.js";
import { discard, reviseRows } from "./settle.js";
import type { Table } from "./table.js";

/** One item, with an attribute "topic/NAME" or "subscription/SERVICE/NAME" for each, naming the topic. */
const HUB = "hub";
// So many of the largest rows still fit one transaction.
const ROWS_IN_ONE_STEP = 8;

// What an item has left beside the largest context, key and id.
const MAX_PAYLOAD_BYTES = 380 * 1024;

async function registered(table: Table, kind: Registered["kind"]): Promise<[string, unknown][]> {
  const hub: Item = (await table.get(HUB)) ?? {};
  return Object.entries(hub).filter(([name]) => name.startsWith(`${kind}/`));
}

async function subscriptionsIn(table: Table): Promise<Registered[]> {
  return (await registered(table, "subscription")).map(([attribute, topic]) => {
    const [, service = "", name = ""] = attribute.split("/");
    return { kind: "subscription", service, name, topic: String(topic) };
  });
}

/** The item does not say who publishes a topic, so a topic is neither listed nor removed. */
export function hubEntries(table: Table): Pick<Operations, "registrations" | "unregister"> {
  return {
    registrations: async () => toRegistrations(await subscriptionsIn(table)),
    async unregister(service, name) {
      const names = { entry: `subscription/${service}/${name}` };
      const change = { update: "REMOVE #entry", condition: "attribute_exists(#entry)", names };
      await wasApplied(table.update(HUB, change));
    },
  };
}

export function dynamodbHub(table: Table): Hub {
  async function subscribersOf(topic: string): Promise<Lane[]> {
    return (await subscriptionsIn(table))
      .filter((subscription) => subscription.topic === topic)
      .map(({ service, name }) => ({ service, name, kind: "delivery" }));
  }

  // A condition on the hub's one item would put all topics' transactions in conflict.
  /** True if it took every copy back. */
  async function takeBackFromRetired(topic: string, drafts: readonly Draft[]): Promise<boolean> {
    const current = new Set((await subscribersOf(topic)).map(laneKey));
    const late = drafts.filter(({ lane }) => !current.has(laneKey(lane)));
    const rows = late.map(({ id }) => ({ position: id }));
    await reviseRows(table, rows, (stored) => discard(table.name, stored));
    return late.length > 0 && late.length === drafts.length;
  }

  // A step for each lane and key, whose messages share one append.
  async function plan(drafts: readonly Draft[]): Promise<Step<Draft>[]> {
    const groups = groupBy(drafts, ({ id, lane, fields }) => queueFor(lane, fields) ?? id);
    return [...groups.values()]
      .flatMap((group) => chunks(group, ROWS_IN_ONE_STEP))
      .map((subjects) => ({
        subjects,
        actions: withDrafts(table.name, [], subjects),
        bytes: sum(subjects.map(({ fields }) => sizeOf(fields))),
      }));
  }

  return {
    maxPayloadBytes: MAX_PAYLOAD_BYTES,
    async register({ service, topics, subscriptions }) {
      const wanted = [
        ...topics.map((topic) => [`topic/${topic}`, topic] as const),
        ...subscriptions.map(
          ({ name, topic }) => [`subscription/${service}/${name}`, topic] as const,
        ),
      ];
      if (wanted.length === 0) return;
      // Every start of a relay registers, and nearly always has nothing to add.
      const hub = await table.get(HUB);
      const missing = wanted.filter(([name, topic]) => hub?.[name] !== topic);
      for (const some of chunks(missing, 50)) {
        await table.update(HUB, {
          update: `SET ${some.map((_, at) => `#n${at} = :v${at}`).join(", ")}`,
          names: Object.fromEntries(some.map(([name], at) => [`n${at}`, name])),
          values: Object.fromEntries(some.map(([, topic], at) => [`v${at}`, topic])),
        });
      }
    },

    topics: async () => (await registered(table, "topic")).map(([, topic]) => String(topic)),

    // Many copies take several transactions. A failure between two repeats the first one's, as a
    // crash after any fan-out would, and the subscribers' inboxes drop them.
    async fanOut({ lane, token }, messages) {
      const fence = fenceOf(table.name, lane, token);
      const subscribers = await subscribersOf(lane.name);
      if (subscribers.length === 0) {
        return (await wasApplied(table.transact([fence]))) ? "no-subscriptions" : "lease-lost";
      }
      const drafts = messages.flatMap((message) =>
        subscribers.map((subscriber) =>
          deliveryOf(subscriber, { ...message, source: lane.service, type: lane.name }),
        ),
      );
      const written = await revise(table, drafts, plan, fence);
      const isUnwanted = await takeBackFromRetired(lane.name, drafts);
      if (!written) return "lease-lost";
      return isUnwanted ? "no-subscriptions" : "written";
    },
  };
}
