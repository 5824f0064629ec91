import { inspect } from "node:util";
import { command, type Store } from "twinbox";
import { expect } from "vitest";
import { startSdk } from "../telemetry/sdk.js";
import { sqliteDatabase } from "./databases.js";
import { recordingLogger, routeServer, testService } from "./services.js";

/** In no payload, so only knowledge of the error can hide it. Its marks try to end a quotation early. */
export const SECRET = `canary" - canary'} ] canary: canary\n    at canary`;

const job = command("job", { to: "shop", path: "/job", retry: { attempts: 1 } });

/** Delivers one message to each piece of work, and gives what became known of each failure. */
export async function failureReports<Tx>(works: ((tx: Tx) => unknown)[], given?: Store<Tx>) {
  const store = given ?? ((await sqliteDatabase()).open() as Store<Tx>);
  const [sdk, logger, server] = [startSdk(), recordingLogger(), await routeServer()];
  const urls = { shop: server.url };
  // The outbox is apart, so that the store under test needs no relay.
  const outbox = (await sqliteDatabase()).open();
  const sender = testService({ name: "shop", store: outbox, sends: [job], urls, logger });
  const receiver = testService({ name: "shop", store, receives: [job], logger });
  await Promise.all([sender.migrate(), receiver.migrate()]);
  server.mount(receiver.handler(job, ({ tx, id }) => works[Number(id)]!(tx)));

  const reports = [];
  for (const id of Object.keys(works)) {
    logger.lines.length = 0;
    await sender.transaction((tx) => sender.send(tx, job, {}, { id }));
    await sender.drain();
    const [letter] = await sender.dead.list({ id });
    const spans = sdk.spans().filter(({ attributes }) => attributes["messaging.message.id"] === id);
    const events = spans.flatMap((span) => span.events);
    const seen = [
      letter,
      logger.lines,
      events,
      spans.map((span) => [span.attributes, span.status]),
    ];
    reports.push({
      /** The receiver's answer, as the relay stored it. */
      stored: letter?.error,
      logged: logger.lines.find(({ message }) => message === "A handler failed")?.fields.error,
      traced: events[0]?.attributes?.["exception.message"],
      everything: inspect(seen, { depth: null, maxStringLength: null }),
    });
  }
  return reports;
}

/** Each piece of work fails, its reason is stored and logged, and no value shows anywhere. */
export async function expectReasons<Tx>(cases: [(tx: Tx) => unknown, RegExp][], store?: Store<Tx>) {
  const reports = await failureReports(
    cases.map(([work]) => work),
    store,
  );
  for (const [at, { stored, logged, traced, everything }] of reports.entries()) {
    const reason = cases[at]![1];
    expect.soft(stored).toMatch(reason);
    expect.soft(logged).toMatch(reason);
    // A failure at the commit comes after the handler, whose span then has only its type.
    if (traced !== undefined) expect.soft(traced).toMatch(reason);
    expect.soft(everything.match(/.*(canary|424242).*/i)?.[0]).toBeUndefined();
  }
}
