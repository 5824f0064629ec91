import type { Command, Event, Route, Subscription } from "../contracts/declarations.js";
import { invalidOption } from "../contracts/options.js";
import { listed } from "../contracts/ownership.js";
import { within } from "../contracts/time-limit.js";
import { authenticate } from "../identity/authenticate.js";
import { captureAmbient } from "../identity/context.js";
import { checkMetadataSize } from "../message/checks.js";
import { CONTEXT_HEADER, propagationHeaders } from "../message/http-binding.js";
import type { Batch } from "../ports/store.js";
import { createHandler, type Work } from "../receiver/create-handler.js";
import { checkSendOptions, compose, type SendOptions } from "./compose.js";
import { deadLetters } from "./dead-letters.js";
import { RunningRelays } from "./running-relays.js";
import type { Service, ServiceOptions } from "./service-types.js";
import { readStatus, shelvesOf } from "./status.js";
import { urlOf } from "./urls.js";
import { wire, type Wiring, WIRING } from "./wiring.js";

const COUNT_MS = 5000;

/** Joins one service's declarations to its store, broker and identity. It does no I/O yet. */
export function service<
  Tx,
  Joinable,
  Sends extends Command = never,
  Receives extends Command = never,
  Publishes extends Event = never,
  Subscribes extends Subscription = never,
>(
  options: ServiceOptions<Tx, Joinable, Sends, Receives, Publishes, Subscribes>,
): Service<Tx, Joinable, Sends, Receives, Publishes, Subscribes> {
  const wiring = wire(options);
  const { service: name, contract, store, binding, credentials, logger } = wiring;
  const stores = new Set([store, binding.deliveries]);
  const shelves = shelvesOf(name, store, binding);
  const relays = new RunningRelays(wiring);
  const receiver = { service: name, inbox: store.inbox, binding, credentials, logger };

  const self: Service<Tx, Joinable, Sends, Receives, Publishes, Subscribes> = {
    name,
    async migrate() {
      for (const each of stores) await each.migrate();
      await binding.register();
    },
    transaction: (work) => options.store.transaction(work),

    send: (tx, command, data, how) => write(wiring, "send", tx, command, [data], how, onlyId),
    sendMany: (tx, command, data, how) => write(wiring, "sendMany", tx, command, data, how, allIds),
    publish: (tx, event, data, how) => write(wiring, "publish", tx, event, [data], how, onlyId),
    publishMany: (tx, event, data, how) =>
      write(wiring, "publishMany", tx, event, data, how, allIds),

    handler(route: Route, work, how = {}) {
      const list = route?.kind === "subscription" ? "subscribes" : "receives";
      const recipe = { route: listed(contract, list, route), work: work as Work, options: how };
      const handler = createHandler(receiver, recipe.route, recipe.work, how);
      wiring.handlers.set(handler.path, recipe);
      return handler;
    },

    relay: (how) => relays.relay(how),
    async drain(how) {
      const tally = await relays.drain(how);
      // A function with a deadline must not hang on a stalled socket at the very end.
      const { pending } = await within(
        COUNT_MS,
        self.status(),
        () => new Error(`drain() could not count what remains within ${COUNT_MS} ms.`),
      );
      return { ...tally, remaining: pending };
    },
    status: () => readStatus(shelves, contract, binding),
    dead: deadLetters(shelves),

    fetch: (callee, path, init) => signedFetch(wiring, callee, path, init),
    authenticate: (request) => authenticate(credentials, request),

    async close() {
      await relays.stopAll();
      await binding.managed?.close();
      for (const each of stores) await each.close();
    },
  };
  return Object.defineProperty(self, WIRING, { value: wiring });
}

// Not async: a refusal must be thrown and the write begun at the call, even if nobody awaits it.
function write<Ids>(
  { contract, store, binding }: Wiring,
  call: Parameters<typeof checkSendOptions>[1],
  tx: unknown,
  given: Command | Event,
  payloads: readonly unknown[],
  options: SendOptions = {},
  idsOf: (batch: Batch) => Ids,
): Promise<Ids> {
  const declaration = listed(contract, call.startsWith("send") ? "sends" : "publishes", given);
  checkSendOptions(options, call);
  if (!Array.isArray(payloads))
    throw invalidOption(`The data of ${call}()`, payloads, "Pass an array.");
  const batch = compose(declaration, payloads, options, binding.limits);
  const lane = { service: contract.name, name: declaration.name, kind: declaration.kind };
  const { context, headers, traceparent, tracestate } = batch;
  for (const { id, orderKey, payload } of batch.messages)
    binding.check(lane, { id, orderKey, payload, context, headers, traceparent, tracestate });
  const written: Promise<Ids> = store.write(tx, lane, batch).then(
    () => idsOf(batch),
    (error: unknown) => {
      // Where the commit reports it, a forgotten await need not end the process as well.
      if (store.failWith?.(tx, error)) written.catch(() => {});
      throw error;
    },
  );
  return written;
}

const allIds = ({ messages }: Batch): string[] => messages.map(({ id }) => id);
const onlyId = ({ messages }: Batch): string => messages[0]!.id;

async function signedFetch(
  { urls, binding, credentials }: Wiring,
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
  headers.set("authorization", `Bearer ${await credentials.token(callee)}`);
  // A redirect would carry the context to whatever host it names.
  return fetch(url, { ...init, redirect: init.redirect ?? "manual", headers });
}
