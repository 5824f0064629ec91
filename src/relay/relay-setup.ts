import type { Contract } from "../contracts/ownership.js";
import type { Binding, LanePlan } from "../ports/binding.js";
import type { Credentials } from "../ports/identity.js";
import type { Logger } from "../ports/logger.js";
import type { Store } from "../ports/store.js";
import type { Schedule } from "../service/schedules/schedule.js";
import type { Courier } from "./courier.js";
import type { Tenure } from "./ownership/lease-keeper.js";

/** What a service gives its relays. */
export interface RelaySetup {
  readonly service: string;
  readonly contract: Contract;
  readonly schedules: readonly Schedule[];
  readonly store: Store;
  readonly binding: Binding;
  readonly credentials: Credentials;
  readonly logger: Logger;
  /** How long inbox records are kept, in milliseconds. */
  readonly inboxKeep: number;
  /** Gives the lanes that this relay has a way to deliver, and reports the others. Default: all. */
  choose?(plans: readonly LanePlan[]): LanePlan[];
  /** Whether it posts to a lane's route, and so needs a token. Default: true. */
  isPosted?(plan: LanePlan): boolean;
  /** Makes what takes a lane's rows to its destination, whether a route or a broker. Some lanes need no lease. */
  courierFor(plan: LanePlan, tenure: Tenure | undefined): Courier;
}
