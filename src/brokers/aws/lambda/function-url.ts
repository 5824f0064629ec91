import type { Handler } from "../../../receiver/handler-types.js";
import { malformed, Problem } from "../../../receiver/problem.js";

/** What a function URL, or API Gateway's payload format 2.0, gives a Lambda. */
export interface FunctionUrlEvent {
  readonly rawPath: string;
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly requestContext: { readonly http: { readonly method: string } };
  readonly body?: string | undefined;
  readonly isBase64Encoded: boolean;
}

export interface FunctionUrlResult {
  readonly statusCode: number;
  readonly headers: Record<string, string>;
  readonly body: string;
}

/** Serves handlers, each on its own path, from one Lambda behind a function URL. */
export function toLambdaHandler(
  ...handlers: readonly Handler[]
): (event: FunctionUrlEvent) => Promise<FunctionUrlResult> {
  // Longest first, since a base URL may put a prefix before the declared path.
  const routes = handlers.toSorted((a, b) => b.path.length - a.path.length);

  async function answer(event: FunctionUrlEvent): Promise<Response> {
    const handler = routes.find(({ path }) => event.rawPath.endsWith(path));
    if (!handler) return new Problem(404, "UNKNOWN_PATH", "No handler has this path.").toResponse();
    const request = toRequest(event);
    return request ? handler(request) : malformed("The request cannot be read.").toResponse();
  }

  return async (event) => {
    const response = await answer(event);
    return {
      statusCode: response.status,
      headers: Object.fromEntries(response.headers),
      body: await response.text(),
    };
  };
}

function toRequest({
  rawPath,
  headers,
  requestContext,
  body = "",
  isBase64Encoded,
}: FunctionUrlEvent): Request | undefined {
  const { method } = requestContext.http;
  try {
    return new Request(`https://localhost${rawPath}`, {
      method,
      headers: Object.entries(headers).map(([name, value = ""]) => [name, value]),
      body:
        method === "GET" || method === "HEAD"
          ? null
          : Buffer.from(body, isBase64Encoded ? "base64" : "utf8"),
    });
  } catch {
    return undefined;
  }
}
