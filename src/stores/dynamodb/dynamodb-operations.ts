import type { Operations } from "../../ports/operations.js";
import { keysOf } from "../shared/lookups.js";
import { hubEntries } from "./dynamodb-hub.js";
import { inboxPk } from "./dynamodb-inbox.js";
import { leaseOperations } from "./dynamodb-leases.js";
import { dynamodbRows } from "./dynamodb-rows.js";
import type { Records } from "./records.js";
import type { Table } from "./table.js";

/** `records` is the business table, where its items carry messages. */
export function dynamodbOperations(table: Table, records?: Records): Operations {
  return {
    ...dynamodbRows(table, records),
    ...leaseOperations(table),
    ...hubEntries(table),

    // A record holds only the hash of its key.
    async handled(search) {
      const keys = keysOf(search);
      const found = await table.getMany(keys.map(inboxPk));
      return keys.flatMap((key) => {
        const record = found.get(inboxPk(key));
        const { route, producer } = key;
        return record?.isHandled ? { route, producer, at: Number(record.place) } : [];
      });
    },
  };
}
