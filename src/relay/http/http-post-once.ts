import type { Dispatcher } from "../../ports/access.js";
import type { AnswerHeaders } from "./http-answer.js";
import { Connections, type Post } from "./http-connections.js";

const MAX_BODY_BYTES = 8 * 1024;
const LIMITS = { concurrency: 1, connectTimeout: 10_000, timeout: 0 };

export interface Answer {
  readonly status: number;
  readonly headers: AnswerHeaders;
  /** The start of the body. The status stands though the body stalls or breaks off. */
  readonly start: Buffer;
}

/** One request, by the way that a relay's would go. Rejects if no status comes before `signal`. */
export async function postOnce(
  post: Post,
  dispatcher: Dispatcher | undefined,
  signal: AbortSignal,
): Promise<Answer> {
  signal.throwIfAborted();
  const connections = new Connections(dispatcher, LIMITS);
  const over = new AbortController();
  let head: Omit<Answer, "start"> | undefined;
  let start = Buffer.alloc(0);
  let abort: ((reason: Error) => void) | undefined;
  const cutOff = (): void => abort?.(new Error("twinbox stopped waiting"));

  const failure = await new Promise<unknown>((end) => {
    signal.addEventListener("abort", () => end(signal.reason), { signal: over.signal });
    connections.send(post, {
      onStart(given) {
        abort = given;
        if (over.signal.aborted) cutOff();
      },
      onStatus: (status, headers) => (head = { status, headers }),
      onData(chunk) {
        start = Buffer.concat([start, chunk]);
        if (start.length > MAX_BODY_BYTES) end(undefined);
      },
      onEnd() {
        abort = undefined;
        end(undefined);
      },
      onError: end,
    });
  });
  over.abort();
  cutOff();
  connections.close();
  if (!head) throw failure;
  return { ...head, start };
}
