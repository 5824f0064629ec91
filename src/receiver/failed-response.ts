import { TwinboxError } from "../contracts/errors.js";

/** A `Response` of any package, or the answer of undici's `request()`. */
interface Answer {
  readonly status?: number;
  readonly statusCode?: number;
  readonly url?: string;
  readonly arrayBuffer?: unknown;
  readonly body?: {
    readonly arrayBuffer?: unknown;
    cancel?(): Promise<void>;
    on?(event: "error", listener: () => void): { destroy(): void };
  } | null;
}

const ignore = (): void => {};

/** Throws if a handler returned a failed answer, alone or in an array: `fetch` resolves with those too. */
export function checkReturned(returned: unknown): void {
  if (typeof returned !== "object") return;
  const failed = (Array.isArray(returned) ? returned : [returned]).filter(hasFailed);
  const [first] = failed;
  if (!first) return;
  failed.forEach(freeBody);
  // A path, a query and a body may each hold a secret.
  const from = first.url && URL.canParse(first.url) ? ` from ${new URL(first.url).origin}` : "";
  throw new TwinboxError(
    "FAILED_RESPONSE",
    `The handler returned a Response with the status ${statusOf(first)}${from}, which counts as ` +
      `a failure. To accept such an answer, await the call and return nothing.`,
  );
}

function hasFailed(value: unknown): value is Answer {
  const status = statusOf(value as Answer | null | undefined);
  // 0 is the status of Response.error().
  return status !== undefined && (status >= 400 || status === 0);
}

// By shape, since each package has a class of its own. A row with a status has no body to read.
function statusOf(answer: Answer | null | undefined): number | undefined {
  if (typeof answer?.arrayBuffer === "function") return answer.status;
  return typeof answer?.body?.arrayBuffer === "function" ? answer.statusCode : undefined;
}

/** An unread body keeps its connection. Nothing waits for this: a clone's body ends only with its twin. */
function freeBody({ body }: Answer): void {
  if (body?.cancel) body.cancel().catch(ignore);
  else body?.on?.("error", ignore).destroy();
}
