export type { Command, Event, Route, Subscription } from "../contracts/declarations.js";
export { type Flow, withDefaults } from "../contracts/flow.js";
export type { Contract } from "../contracts/ownership.js";
export type { Content, Limits, Message, Metadata, Trace } from "../message/message.js";
export { pushHeaders } from "../message/pushed-headers.js";
export type * from "../ports/broker.js";
export type * from "../ports/diagnosis.js";
export type * from "../ports/groups.js";
export type * from "../ports/hub.js";
export type * from "../ports/identity.js";
export type * from "../ports/inbox.js";
export * from "../contracts/lane.js";
export type * from "../ports/rows.js";
export type * from "../ports/source.js";
export type * from "../ports/session.js";
export * from "../message/send-key.js";
export type * from "../ports/store.js";

// What every store needs.
export { POSTPONED } from "../contracts/retry-after.js";
export { retrying, type RetryPolicy } from "../contracts/retrying.js";
export {
  checkVersion,
  notCommitted,
  notInTransaction,
  notMigrated,
  storeBusy,
} from "../contracts/store-errors.js";
export { inTime, within } from "../contracts/time-limit.js";
export { upToBytes } from "../contracts/up-to-bytes.js";
export type { ChangeScans, Writes, Written } from "../stores/kit/changed-keys.js";
export type { Head } from "../stores/kit/heads.js";
export { lend, unlend } from "../stores/kit/lend.js";
export { lendSql } from "../stores/kit/lend-sql.js";
export { type DueScan, type Place, readPage, type Scans } from "../stores/kit/read-page.js";
export { parseKeep, type StoreOptions } from "../stores/kit/store-options.js";
export { addUp } from "../stores/kit/tally.js";
export { announce, type Wake, watchAnnouncements } from "../stores/kit/wake-ups.js";
