import type { Message } from "../../message/message.js";
import { laneKey } from "../../ports/lane.js";
import type { FanOut, Hub } from "../../ports/store.js";
import { bytesOf, type Cells, deliveryCells } from "./message-cells.js";
import { query, queryOne } from "./query.js";
import { IS_HELD } from "./spanner-leases.js";
import type { Database, Queryable } from "./spanner-types.js";
import { TABLES } from "./tables.js";
import { change } from "./transaction.js";
import { announce } from "./wake-ups.js";

// Well inside Spanner's limits, so that each commit also ends well inside its deadline.
const FAN_OUT_ROWS = 500;
const FAN_OUT_BYTES = 16_000_000;

interface Subscriber {
  readonly service: string;
  readonly name: string;
}

export function spannerHub(database: Database): Hub {
  return {
    async register({ service, topics, subscriptions }) {
      // Every start of a relay registers, and nearly always has nothing to add.
      const known = await queryOne<{ topics: string[]; subscriptions: string[] }>(
        database,
        `SELECT ARRAY(SELECT topic FROM twinboxTopics WHERE service = @service) AS topics, ARRAY(
           SELECT CONCAT(name, '/', topic) FROM twinboxSubscriptions WHERE service = @service
         ) AS subscriptions`,
        { service },
      );
      const newTopics = topics.filter((topic) => !known.topics.includes(topic));
      const changed = subscriptions.filter(
        ({ name, topic }) => !known.subscriptions.includes(`${name}/${topic}`),
      );
      if (newTopics.length + changed.length === 0) return;
      await change(database, (tx) => {
        for (const topic of newTopics) tx.upsert("twinboxTopics", [{ topic, service }]);
        for (const { name, topic } of changed) {
          tx.upsert("twinboxSubscriptions", [{ service, name, topic }]);
        }
        return Promise.resolve();
      });
    },

    async topics() {
      const sql = "SELECT DISTINCT topic FROM twinboxTopics";
      return (await query<{ topic: string }>(database, sql)).map(({ topic }) => topic);
    },

    // Many subscriptions take several commits. A failure between two repeats the first one's copies,
    // as a crash after any fan-out would, and the subscribers' inboxes drop them.
    async fanOut({ lane, token }, messages) {
      const look = (on: Queryable): Promise<{ isHeld: boolean; subscribers: Subscriber[] }> =>
        queryOne(
          on,
          `SELECT ${IS_HELD} AS isHeld, ARRAY(
             SELECT AS STRUCT service, name FROM twinboxSubscriptions WHERE topic = @topic
           ) AS subscribers`,
          { lease: laneKey(lane), token, topic: lane.name },
        );
      const found = await look(database);
      if (!found.isHeld) return "lease-lost";
      if (found.subscribers.length === 0) return "no-subscriptions";

      const events = messages.map((one) => ({ ...one, source: lane.service, type: lane.name }));
      for (const rows of commitsOf(events, found.subscribers)) {
        const result = await change(database, async (tx): Promise<FanOut> => {
          // This read's locks keep a subscription from being retired before the commit.
          const { isHeld, subscribers } = await look(tx);
          if (!isHeld) return "lease-lost";
          const current = new Set(subscribers.map(({ service, name }) => `${service}/${name}`));
          if (!found.subscribers.some(({ service, name }) => current.has(`${service}/${name}`)))
            return "no-subscriptions";
          const wanted = rows.filter((row) => current.has([row.service, row.lane].join("/")));
          if (wanted.length > 0) tx.insert(TABLES.delivery.name, wanted);
          return "written";
        });
        if (result !== "written") return result;
      }
      announce(
        database,
        found.subscribers.map((subscriber) => laneKey({ ...subscriber, kind: "delivery" })),
      );
      return "written";
    },
  };
}

function* commitsOf(
  messages: readonly Message[],
  subscribers: readonly Subscriber[],
): Generator<Cells[]> {
  let rows: Cells[] = [];
  let bytes = 0;
  for (const [sequence, message] of messages.entries()) {
    for (const { service, name } of subscribers) {
      const row = deliveryCells(service, name, message, sequence);
      bytes += bytesOf(row);
      if (rows.push(row) < FAN_OUT_ROWS && bytes < FAN_OUT_BYTES) continue;
      yield rows;
      rows = [];
      bytes = 0;
    }
  }
  if (rows.length > 0) yield rows;
}
