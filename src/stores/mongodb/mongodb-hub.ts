import { laneKeyIn } from "../../ports/lane.js";
import type { Hub } from "../../ports/store.js";
import type { Registered } from "../shared/lookups.js";
import { type Calls, literals } from "./calls.js";
import { underLease } from "./mongodb-leases.js";
import type { Fields } from "./mongodb-types.js";
import { BOXES, HUB } from "./schema.js";
import { chunks, deliveryFields, positions } from "./stored-message.js";
import { announce } from "./wake-ups.js";

const nameOf = ({ service, name }: Registered): string => `${service}/${name}`;

export function mongodbHub(calls: Calls): Hub {
  const subscribersOf = (topic: string): Promise<Registered[]> =>
    calls.find(HUB, { kind: "subscription", topic });

  // With no transaction, nothing keeps a subscription from being retired during a fan-out.
  /** Gives the subscriptions that remain. */
  async function takeBackFromRetired(
    topic: string,
    copies: readonly Fields[],
  ): Promise<Set<string>> {
    const current = new Set((await subscribersOf(topic)).map(nameOf));
    const late = copies.filter(({ service, lane }) => !current.has([service, lane].join("/")));
    if (late.length > 0)
      await calls.remove(BOXES.deliveries, { _id: { $in: late.map(({ _id }) => _id) } });
    return current;
  }

  return {
    async register({ service, topics, subscriptions }) {
      const entries = [
        ...topics.map((topic) => ({ kind: "topic", name: topic, topic })),
        ...subscriptions.map(({ name, topic }) => ({ kind: "subscription", name, topic })),
      ];
      await calls.update(
        HUB,
        entries.map((entry) => ({
          q: { _id: `${entry.kind}/${service}/${entry.name}` },
          u: { $set: { service, ...entry } },
          upsert: true,
        })),
      );
    },

    async topics() {
      const found = await calls.find<Registered>(HUB, { kind: "topic" });
      return [...new Set(found.map(({ topic }) => topic))];
    },

    async fanOut(lease, messages) {
      const topic = lease.lane.name;
      const subscribers = await subscribersOf(topic);
      const nextPosition = positions();
      const copies = subscribers.flatMap(({ service, name }) =>
        messages.map((message) => ({
          _id: nextPosition(),
          ...deliveryFields(service, name, message),
        })),
      );
      // A fence for each command, since all of them together may take longer than a lease.
      for (const chunk of copies.length ? chunks(copies, (fields) => fields) : [[]]) {
        const isOwner = await underLease(calls, lease, async ({ isHeld, stamp }) => {
          // An upsert's filter takes no expression. Past the fence, the validator refuses the row.
          const dueAt = { $cond: [isHeld, "$$NOW", "$$REMOVE"] };
          await calls.update(
            BOXES.deliveries,
            chunk.map(({ _id, ...fields }) => ({
              q: { _id },
              u: [{ $set: { ...literals({ ...fields, sequence: stamp }), dueAt } }],
              upsert: true,
            })),
          );
        });
        if (!isOwner) return "lease-lost";
        if (chunk.length === 0) continue;
        const remaining = await takeBackFromRetired(topic, chunk);
        if (!subscribers.some((one) => remaining.has(nameOf(one)))) return "no-subscriptions";
      }
      announce(
        calls.db,
        subscribers.map(({ service, name }) => laneKeyIn({ service, box: "deliveries" }, name)),
      );
      return subscribers.length > 0 ? "written" : "no-subscriptions";
    },
  };
}
