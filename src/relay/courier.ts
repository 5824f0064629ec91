import { describeError } from "../contracts/errors.js";
import type { BrokerDestination } from "../ports/binding.js";
import type { Result } from "../ports/broker.js";
import type { Lease, Row } from "../contracts/lane.js";

/** Keeping a slot this much longer stops a quick "busy" from becoming a tight loop. */
export const BUSY_REST_MS = 100;

/** Waits for a resend's turn among the lane's starts. False if the request may not be sent again. */
export type AdmitResend = () => Promise<boolean>;

/** Takes one lane's rows to their destination. */
export interface Courier {
  readonly batchSize: number;
  /**
   * Call it before each `carry`, which then sends at once, as the lane's limits count on. It gives
   * nothing if the courier is ready, and otherwise something to wait for, which never rejects.
   */
  prepare?(): Promise<void> | undefined;
  /** Gives one result for each row, in bounded time, and never rejects. */
  carry(rows: readonly Row[], admitResend?: AdmitResend): Promise<Result[]>;
  /** Cuts off whatever is in flight. */
  close(): void;
}

export function brokerCourier(destination: BrokerDestination, lease: Lease | undefined): Courier {
  return {
    batchSize: destination.batchSize,
    async carry(rows) {
      try {
        return await destination.handOver(rows, lease);
      } catch (error) {
        return rows.map(() => ({ kind: "outage", error: describeError(error) }));
      }
    },
    close() {},
  };
}
