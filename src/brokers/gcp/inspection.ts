import { within } from "../../contracts/time-limit.js";
import type { LazyClient } from "../shared/lazy-client.js";
import { unseen } from "../shared/findings.js";
import { statusOf } from "./call-errors.js";
import {
  callOptions,
  type PublisherClient,
  type SubscriberClient,
  type TasksBetaClient,
} from "./clients.js";

const PERMISSION_DENIED = 7;
// A call's own deadline does not cover the search for credentials.
const LOOK_MS = 9000;

/** A service's project, as those who only read it need it. */
export interface Project {
  /** `projects/ID` */
  readonly name: string;
  /** `projects/ID/locations/REGION` */
  readonly region: string;
  readonly tasksBeta: LazyClient<TasksBetaClient>;
  readonly publisher: LazyClient<PublisherClient>;
  readonly subscriber: LazyClient<SubscriberClient>;
}

/** One call, in bounded time. It gives the first page of a list. */
export function ask<Client, Answer>(
  client: LazyClient<Client>,
  call: (client: Client, options: object) => Promise<Answer>,
): Promise<Answer> {
  const answer = client.get().then((open) => call(open, { ...callOptions(), autoPaginate: false }));
  return within(LOOK_MS, answer, () => new Error(`no answer within ${LOOK_MS} ms`));
}

export function notSeen(
  title: string,
  permission: string,
  error: unknown,
): ReturnType<typeof unseen> {
  return unseen(title, permission, error, statusOf(error) === PERMISSION_DENIED);
}
