import type { Operations } from "../../ports/operations.js";
import type { Backlog } from "../../ports/store.js";
import { deadRowsOver } from "../shared/dead-rows.js";
import { BY_DUE_TIME, BY_KEY, toLaneCount } from "../shared/sql-rows.js";
import { PATIENT_MS, type Run } from "./statements.js";

export function millis(column: string): string {
  return `extract(epoch from ${column}) * 1000`;
}

export function postgresBacklog(run: Run, s: string, operations: Operations): Backlog {
  return {
    ...deadRowsOver(operations),
    async count({ service, box }) {
      const rows = await run(
        `select lane, (count(*) filter (where dead_at is null))::text, count(dead_at)::text,
           (${millis("min(created_at) filter (where dead_at is null)")})::text,
           max(error) filter (where dead_at is null),
           (${millis("min(greatest(created_at, due_at)) filter (where dead_at is null)")})::text
         from ${s}.${box}
         where service = $1 and ((${BY_DUE_TIME}) or (${BY_KEY}) or dead_at is not null)
         group by lane order by lane`,
        [service],
        PATIENT_MS,
      );
      return rows.map(toLaneCount);
    },
  };
}
