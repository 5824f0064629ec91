import { describeError } from "../contracts/errors.js";
import { InFlight } from "../contracts/in-flight.js";
import type { LanePlan } from "../ports/binding.js";
import type { Result } from "../ports/broker.js";
import type { DirectCall } from "../receiver/direct-call.js";
import { LazyAbort } from "../receiver/lazy-abort.js";
import type { Problem } from "../receiver/problem.js";
import { BUSY_REST_MS, type Courier } from "./courier.js";
import { judgeAnswer } from "./http/http-answer.js";
import { Condition } from "./timing.js";

// For a handler that was cut off to roll back, free its claim or record its work.
const WINDING_UP_MS = 1000;
const DELIVERED: Result[] = [{ kind: "delivered" }];
const STOPPED: Result[] = [{ kind: "outage", error: "The relay stopped" }];

/** Makes one relay's couriers to handlers in its process, and knows which of their calls still run. */
export class HandlerCouriers {
  readonly #changes = new Condition();
  #running = 0;

  to(handler: DirectCall, { lane, flow: { timeout } }: LanePlan): Courier {
    const open = new InFlight<() => void>();
    return {
      batchSize: 1,
      carry: ([row]) =>
        new Promise((resolve) => {
          const abort = new LazyAbort();
          // As over HTTP, the handler runs on, and the inbox absorbs its next delivery if it succeeds.
          const timer = abort.timeOutIn(timeout, () =>
            resolve([{ kind: "failed", error: `No answer within the timeout of ${timeout} ms.` }]),
          );
          const slot = open.add(() => {
            clearTimeout(timer);
            resolve(STOPPED);
            abort.abort(new DOMException("The relay stopped.", "AbortError"));
          });
          this.#running++;
          void handler.call(lane.service, row!, row!.attempts + 1, abort).then((problem) => {
            clearTimeout(timer);
            open.remove(slot);
            if (--this.#running === 0) this.#changes.check();
            if (!problem) return resolve(DELIVERED);
            const result = judged(problem);
            if (result.kind === "busy") setTimeout(resolve, BUSY_REST_MS, [result]);
            else resolve([result]);
          });
        }),
      close() {
        for (const cutOff of open.all) cutOff();
      },
    };
  }

  /** Call it once the relay has stopped, since its caller may then close the pool or exit. */
  async woundUp(): Promise<void> {
    await this.#changes.until(() => this.#running === 0, WINDING_UP_MS);
  }
}

/** A refusal means what it would as an answer, so that a handler can move to another process. */
function judged(problem: Problem): Result {
  const { status = 500, headers = {}, code, message: detail } = problem;
  const result = judgeAnswer(status, headers, [Buffer.from(JSON.stringify({ code, detail }))]);
  return "error" in result ? { ...result, error: describeError(detail) } : result;
}
