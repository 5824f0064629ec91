import { TwinboxError } from "../../contracts/errors.js";
import { withDefaults } from "../../contracts/flow.js";
import { within } from "../../contracts/time-limit.js";
import { requestHeaders } from "../../message/http-binding.js";
import type { Message } from "../../message/message.js";
import type { Refusal } from "../../ports/broker.js";
import type { Credentials } from "../../ports/identity.js";
import type { LogMethod } from "../../ports/logger.js";
import { createHandler, type Work } from "../../receiver/create-handler.js";
import { judgeAnswer } from "../../relay/http/http-answer.js";
import type { HandlerRecipe, Wiring } from "../../service/wiring.js";

const CRASH = new Error("The test kit lost this commit on purpose.");

export interface Posting {
  readonly receiver: Wiring;
  readonly path: string;
  readonly sender: Credentials;
  readonly message: Message;
  readonly attempt: number;
  /** Fail between the handler's return and its commit. */
  readonly crashes: boolean;
}

export type Answer =
  | { readonly kind: "handled" | "duplicate" | "crashed" }
  | { readonly kind: "refused"; readonly refusal: Refusal; readonly error: unknown };

export function recipeAt({ service, handlers }: Wiring, path: string): HandlerRecipe {
  const recipe = handlers.get(path);
  if (recipe) return recipe;
  throw new TwinboxError(
    "NOT_DECLARED",
    `Service "${service}" has no handler for ${path}. Import the module that calls handler() for it.`,
  );
}

/** Makes the request that a relay would, and hands it to the real receiver with no socket between. */
export async function post(posting: Posting): Promise<Answer> {
  const { receiver, path, sender, message, attempt, crashes } = posting;
  const { service, store, logger } = receiver;
  const { route, work, options } = recipeAt(receiver, path);

  let hasRun = false;
  let failure: { error: unknown } | undefined;
  const watched: Work = async (delivery) => {
    hasRun = true;
    failure = undefined;
    try {
      await work(delivery);
      if (crashes) throw CRASH;
    } catch (error) {
      failure = { error };
      throw error;
    }
  };
  const error: LogMethod = (fields, text) =>
    failure?.error === CRASH ? undefined : logger.error(fields, text);
  const setup = { ...receiver, inbox: store.inbox, logger: { ...logger, error } };
  const handle = createHandler(setup, route, watched, options);

  const request = new Request(`http://localhost${path}`, {
    method: "POST",
    headers: requestHeaders(message, attempt, await sender.token(service)),
    body: message.payload,
  });
  const { timeout } = withDefaults(route.flow);
  const late = new Error(`No answer within the timeout of ${timeout} ms.`);
  const response = await within(timeout, handle(request), () => late).catch((thrown: unknown) => {
    if (thrown !== late) throw thrown;
  });
  if (!response) {
    return { kind: "refused", refusal: { kind: "failed", error: late.message }, error: late };
  }

  if (failure?.error === CRASH) return { kind: "crashed" };
  const body = [Buffer.from(await response.arrayBuffer())];
  const result = judgeAnswer(response.status, Object.fromEntries(response.headers), body);
  if (result.kind === "delivered") return { kind: hasRun ? "handled" : "duplicate" };
  return { kind: "refused", refusal: result, ...(failure ?? { error: new Error(result.error) }) };
}
