import type { StepOf } from "./stories.js";

export interface Script {
  /** How long the destination takes over the message. */
  readonly takes: number;
  readonly answer: StepOf<"send">["answer"] | StepOf<"send killer">["answer"];
  readonly retryAfter?: number | undefined;
  /** How many more tries get `answer`. Those after them succeed. */
  times: number;
}

export interface Message {
  /** Its id, as the history shows it. */
  readonly name: string;
  readonly lane: string;
  readonly key: string | undefined;
  readonly sentAt: number;
  /** The messages of its key that promise 4 puts before it. */
  readonly earlier: readonly Message[];
  readonly script: Script;
  /** "queued" is in a broker, and "pending" and "dead" are in the store. */
  state: "uncommitted" | "queued" | "pending" | "dead" | "gone";
  /** Of its row, once it has one. */
  position: number;
  dueAt: number;
  attempts: number;
  hasFailed: boolean;
  /** Whether the receiver's inbox has it. */
  isHandled: boolean;
  isDiscarded: boolean;
}

export function contentOf({ name, lane, key, sentAt }: Message) {
  return { id: name, source: "shop", type: lane, time: sentAt, payload: "1", orderKey: key };
}
