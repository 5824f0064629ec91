import ms from "ms";
import type { Finding } from "../../ports/diagnosis.js";
import type { Run } from "./statements.js";

// What holds vacuum back, so that delivered rows pile up. No statement here reads a query's text.

const LISTED = 5;
const HARM = "Vacuum cannot clear delivered rows past it.";

const ageOf = (time: string): string => `extract(epoch from clock_timestamp() - ${time}) * 1000`;

export async function longTransactions(run: Run, stuckAfter: number): Promise<Finding[]> {
  // One in another database counts once it has written, since every snapshot then includes it.
  const matters = `pid <> pg_backend_pid() and usesysid is not null
    and (datname = current_database() or backend_xid is not null)`;
  const open = await run(
    `select pid::text, usename::text, application_name, state, (${ageOf("xact_start")})::text, (count(*) over ())::text
     from pg_catalog.pg_stat_activity
     where ${matters} and backend_type = 'client backend' and ${ageOf("xact_start")} > $1::float8
     order by xact_start limit ${LISTED}`,
    [stuckAfter],
  );
  const [[hidden] = []] = await run(
    `select count(*)::text from pg_catalog.pg_stat_activity
     where ${matters} and (state is null and backend_type is null or state = 'disabled')`,
  );
  const findings = open.map(([pid, role, application, state, age]): Finding => ({
    level: "warning",
    seen:
      `Process ${pid} (role "${role}"${application ? `, application "${application}"` : ""}) ` +
      `began its transaction ${ms(Math.round(Number(age)))} ago, and is ${state}. ${HARM}`,
    fix:
      `Have it finish, or run "select pg_terminate_backend(${pid})", which rolls it back.` +
      (state === "active" ? "" : " idle_in_transaction_session_timeout prevents the next."),
  }));
  const unlisted = Number(open[0]?.[5] ?? 0) - open.length;
  if (unlisted > 0) {
    findings.push({
      level: "warning",
      seen: `Long transactions beyond these: ${unlisted}.`,
      fix: "See pg_stat_activity, by xact_start.",
    });
  }
  if (Number(hidden) > 0) {
    findings.push({
      level: "unknown",
      seen: `This role cannot see the transactions of ${hidden} of the sessions.`,
      fix: "Grant it pg_read_all_stats, and leave track_activities on.",
    });
  }
  return orElse(findings, `No transaction has been open for over ${ms(stuckAfter)}.`);
}

export async function preparedTransactions(run: Run, stuckAfter: number): Promise<Finding[]> {
  const prepared = await run(
    `select quote_literal(gid), database::text, (${ageOf("prepared")})::text from pg_catalog.pg_prepared_xacts
     where ${ageOf("prepared")} > $1::float8 order by prepared limit ${LISTED}`,
    [stuckAfter],
  );
  const findings = prepared.map(([gid, database, age]): Finding => ({
    level: "warning",
    seen: `The transaction ${gid} was prepared ${ms(Math.round(Number(age)))} ago, and never finished. ${HARM}`,
    fix: `Ask its coordinator, then in the database "${database}" run: commit prepared ${gid}, or rollback prepared ${gid}.`,
  }));
  return orElse(findings, "No prepared transaction is left waiting.");
}

export async function replicationSlots(run: Run): Promise<Finding[]> {
  const slots = await run(
    `select slot_name::text, greatest(age(xmin), age(catalog_xmin))::text,
       pg_size_pretty(case when not pg_is_in_recovery() then pg_current_wal_lsn() - restart_lsn end)
     from pg_catalog.pg_replication_slots
     where not temporary and not active and (restart_lsn is not null or xmin is not null)
     order by 1`,
  );
  const findings = slots.map(([name, horizon, log]): Finding => {
    const held = [log && `${log} of log`, horizon && `vacuum by ${horizon} transactions`];
    return {
      level: "warning",
      seen:
        `The replication slot "${name}" has no consumer, ` +
        `and holds back ${held.filter(Boolean).join(", and ") || "the log"}.`,
      fix: `Start its consumer. If that is gone for good, run "select pg_drop_replication_slot('${name}')".`,
    };
  });
  return orElse(findings, "No replication slot is abandoned.");
}

function orElse(findings: Finding[], sound: string): Finding[] {
  return findings.length > 0 ? findings : [{ level: "ok", seen: sound }];
}
