import { captureAmbient } from "../identity/context.js";
import { checkMetadataSize } from "../message/checks.js";
import { CONTEXT_HEADER, propagationHeaders } from "../message/http-binding.js";
import { tracedFetch } from "../telemetry/calling.js";
import { hasSdk } from "../telemetry/sdk.js";
import { urlOf } from "./urls.js";
import type { Wiring } from "./wiring.js";

/** Calls another service now, with this one's token, context and trace. */
export async function signedFetch(
  { urls, accessTo, binding, credentials }: Wiring,
  callee: string,
  path: string,
  init: RequestInit = {},
): Promise<Response> {
  const url = urlOf(urls, callee, path);
  const ambient = captureAmbient(binding.limits);
  checkMetadataSize(ambient, binding.limits);
  const headers = new Headers(init.headers);
  // Headers forwarded from an outside request must not become context that the callee trusts.
  headers.delete(CONTEXT_HEADER);
  for (const [name, value] of Object.entries(propagationHeaders(ambient))) headers.set(name, value);
  const { headers: added, dispatcher } = accessTo(callee);
  for (const [name, value] of Object.entries(added)) headers.set(name, value);
  headers.set("authorization", `Bearer ${await credentials.token(callee)}`);
  // A redirect would carry the context and those headers to whatever host it names.
  const request = { ...init, redirect: init.redirect ?? "manual", headers };
  if (dispatcher) request.dispatcher ??= dispatcher as NonNullable<RequestInit["dispatcher"]>;
  return hasSdk() ? tracedFetch(url, request, ambient) : fetch(url, request);
}
