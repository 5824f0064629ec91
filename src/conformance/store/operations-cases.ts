import { expect } from "expect";
import type { Lane, Scope } from "../../ports/lane.js";
import type { Operations, RowAction, RowFilter } from "../../ports/operations.js";
import { type Case, eventually, group } from "../suite.js";
import { stepOf } from "./fan-out-step.js";
import {
  type CreateDatabase,
  dead,
  delivered,
  HOUR,
  ids,
  jobs,
  key,
  outbox,
  retry,
  setUp,
  topic,
} from "./fixture.js";

const greet: Lane = { service: "mail", name: "greet", kind: "delivery" };
const inbound: Scope = { service: "mail", box: "deliveries" };
const event = { id: "e1", payload: "{}", source: "shop", type: "paid", time: 1_700_000_000_000 };

type Fixture = Awaited<ReturnType<typeof setUp>> & { readonly operations: Operations };

async function changeAll(
  operations: Operations,
  action: RowAction,
  filter: RowFilter,
): Promise<number> {
  let total = 0;
  let after: string | undefined;
  do {
    const { count, next } = await operations.change(outbox, action, filter, after);
    [total, after] = [total + count, next];
  } while (after !== undefined);
  return total;
}

export function operationsCases(createDatabase: CreateDatabase): Case[] {
  const withOperations =
    (body: (fixture: Fixture) => Promise<void>, options?: { keep: number }) =>
    async (): Promise<void> => {
      const fixture = await setUp(createDatabase, options);
      const { operations } = fixture.store;
      if (!operations) throw new Error(`The store has no "operations".`);
      await body({ ...fixture, operations });
    };

  return group("operations", (test) => {
    test(
      "leases show their tokens until they end, and a report replaces the one before",
      withOperations(async ({ operations, relay }) => {
        const lane = { ...jobs, name: "report jobs" };
        const token = JSON.stringify({ "$a b": "é".repeat(20_000) });
        await operations.putLease({ lane, token: "first" }, HOUR);
        await operations.putLease({ lane, token }, HOUR);
        await relay.renew([{ lane: topic, token: "owner" }], 0);
        const leases = await operations.leases([jobs, topic, greet, lane]);
        expect(leases).toHaveLength(2);
        expect(leases).toEqual(
          expect.arrayContaining([
            { lane: jobs, token: "owner" },
            { lane, token },
          ]),
        );
        await operations.putLease({ lane, token }, 1);
        await eventually(async () => expect(await operations.leases([lane])).toEqual([]));
      }),
    );

    test(
      "rows are found in every state, and a key's head is what the others wait for",
      withOperations(
        async ({ operations, put, read, settle }) => {
          await put(["done", "failed@f", "behind@f", "lost", "first@k", "second@k"]);
          await put(["later"], { delay: HOUR });
          const rows = new Map((await read()).map((row) => [row.id, row]));
          await settle(
            delivered(rows.get("done")!),
            retry(rows.get("failed")!, HOUR),
            dead(rows.get("lost")!),
          );
          const found = (id: string): Promise<unknown> =>
            operations.list(outbox, { state: "any", id }, 9);
          const pending = { lane: "jobs", diedAt: undefined, publishedAt: undefined };
          await eventually(async () => {
            expect(await found("done")).toMatchObject([{ publishedAt: expect.any(Number) }]);
            expect(await found("lost")).toMatchObject([
              { diedAt: expect.any(Number), attempts: 3 },
            ]);
            expect(await found("failed")).toMatchObject([{ ...pending, error: "later" }]);
            expect(await found("second")).toMatchObject([
              { ...pending, error: undefined, payload: "{}" },
            ]);
            expect(await operations.count(outbox, { state: "unsettled" })).toBe(6);
            const retrying = { state: "retrying", lane: "jobs" } as const;
            expect(ids(await operations.list(outbox, retrying, 9))).toEqual(["failed"]);
            expect(await operations.count(outbox, retrying)).toBe(1);
          });
          const all = await operations.list(outbox, { state: "unsettled" }, 9);
          expect(ids(all.filter(({ dueIn }) => dueIn > HOUR / 2 && dueIn < 2 * HOUR))).toEqual(
            expect.arrayContaining(["failed", "later"]),
          );
          expect(all.find(({ id }) => id === "first")?.dueIn).toBeLessThanOrEqual(0);
          expect(await found("none")).toEqual([]);
          expect(
            await operations.list({ ...outbox, service: "other" }, { state: "any" }, 9),
          ).toEqual([]);
          expect((await operations.head(outbox, "jobs", "f"))?.id).toBe("failed");
          expect(await operations.head(outbox, "jobs", "k")).toMatchObject({
            position: all.find(({ id }) => id === "first")?.position,
          });
          expect(await operations.head(outbox, "jobs", "none")).toBeUndefined();
        },
        { keep: HOUR },
      ),
    );

    test(
      "every filter narrows a list, a count and a change alike",
      withOperations(async ({ operations, put, read, settle }) => {
        const errors: Record<string, string> = { a: "100% a_b (.*)", b: "100x axb", c: "Timeout" };
        await put(["a", "b", "c@k"]);
        await settle(...(await read()).map((row) => ({ ...dead(row), error: errors[row.id]! })));
        await put(["pending"]);
        await eventually(async () =>
          expect(await operations.count(outbox, { state: "dead" })).toBe(3),
        );
        const letters = await operations.list(outbox, { state: "dead" }, 9);
        const times = letters.map(({ diedAt }) => diedAt!);
        const sinceDeath = ((await operations.now?.()) ?? Date.now()) - Math.max(...times);
        expect(sinceDeath).toBeGreaterThan(-1);
        expect(sinceDeath).toBeLessThan(60_000);
        const positions = letters.filter(({ id }) => id === "b").map(({ position }) => position);
        const expected: [Omit<RowFilter, "state">, string[]][] = [
          [{ error: "0% a_b (.*" }, ["a"]],
          [{ error: "a_b" }, ["a"]],
          [{ error: "timeout" }, []],
          [{ error: "100", id: "c" }, []],
          [{ lane: "paid" }, []],
          [{ diedBefore: Math.min(...times) }, []],
          [{ diedBefore: Math.max(...times) + 1, lane: "jobs" }, ["a", "b", "c"]],
          [{ positions }, ["b"]],
          [{ positions, id: "a" }, []],
        ];
        for (const [given, matches] of expected) {
          const filter = { ...given, state: "dead" } as const;
          expect([given, ids(await operations.list(outbox, filter, 9))]).toEqual([given, matches]);
          expect(await operations.count(outbox, filter)).toBe(matches.length);
          if (matches.length === 0) expect(await changeAll(operations, "remove", filter)).toBe(0);
        }
        expect(
          await operations.list(outbox, { state: "dead" }, 1, letters[0]!.position),
        ).toMatchObject([{ id: letters[1]!.id }]);
        expect(await changeAll(operations, "remove", { state: "dead", positions })).toBe(1);
        expect(await changeAll(operations, "replay", { state: "dead", error: "Time" })).toBe(1);
        await eventually(async () => expect(ids(await read())).toEqual(["c", "pending"]));
        expect(ids(await operations.list(outbox, { state: "dead" }, 9))).toEqual(["a"]);
      }),
    );

    test(
      "removing a lane's rows spares other lanes, and leaves its keys usable",
      withOperations(async ({ operations, put, read, settle }) => {
        await put(["a@k", "b@k", "c", "d@j", "e@j"]);
        await put(["other@k"], {}, topic);
        await settle(...(await read()).filter(({ id }) => id === "a").map(dead));
        const filter = { state: "unsettled", lane: "jobs" } as const;
        await eventually(async () => expect(await operations.count(outbox, filter)).toBe(5));
        expect(await changeAll(operations, "remove", filter)).toBe(5);
        await put(["f@k", "g@j"]);
        await eventually(async () => expect(ids(await read())).toEqual(["f", "g"]));
        expect(ids(await read(topic))).toEqual(["other"]);
      }),
    );

    test(
      "only a handled message shows in the inbox",
      withOperations(async ({ operations, store: { inbox } }) => {
        const [other, claimed] = [
          { ...key, producer: "web" },
          { ...key, route: "mails" },
        ];
        for (const each of [key, other, claimed]) await inbox.claim(each, "token", HOUR);
        for (const each of [key, other]) await inbox.record(each);
        const search = { service: "shop", routes: ["jobs", "mails"], producers: ["shop", "web"] };
        const records = await operations.handled({ ...search, id: key.id });
        expect(records.map(({ route, producer }) => `${route} ${producer}`).sort()).toEqual([
          "jobs shop",
          "jobs web",
        ]);
        expect(Math.abs(records[0]!.at - Date.now())).toBeLessThan(HOUR);
        expect(await operations.handled({ ...search, id: "none" })).toEqual([]);
      }),
    );

    test(
      "an unregistered subscription gets no more deliveries, and its namesake does",
      withOperations(async ({ operations, store: { hub } }) => {
        const subscriptions = [{ name: "greet", topic: "paid" }];
        await hub.register({ service: "shop", topics: ["paid"], subscriptions: [] });
        for (const service of ["mail", "audit"])
          await hub.register({ service, topics: [], subscriptions });
        expect(await operations.registrations()).toContainEqual({
          service: "mail",
          topics: [],
          subscriptions,
        });
        const step = await stepOf(hub, topic, [event]);
        await operations.unregister("mail", "greet");
        await operations.unregister("mail", "greet");
        await hub.fanOut({ lane: topic, token: "owner" }, step);
        await eventually(async () =>
          expect(await operations.count({ ...inbound, service: "audit" }, { state: "any" })).toBe(
            1,
          ),
        );
        expect(await operations.count(inbound, { state: "any" })).toBe(0);
        const knowsPublisher = (await operations.registrations()).some(
          ({ service }) => service === "shop",
        );
        await operations.unregister("shop", "paid");
        expect(await hub.topics()).toEqual(knowsPublisher ? [] : ["paid"]);
        expect(await operations.registrations()).toEqual([
          { service: "audit", topics: [], subscriptions },
        ]);
      }),
    );

    test(
      "an event is not lost where its last subscription goes during its fan-out",
      withOperations(async ({ operations, store: { hub } }) => {
        const subscriptions = [{ name: "greet", topic: "paid" }];
        await hub.register({ service: "mail", topics: [], subscriptions });
        const step = await stepOf(hub, topic, [event]);
        const [result] = await Promise.all([
          hub.fanOut({ lane: topic, token: "owner" }, step),
          // One round trip later, the fan-out has most likely seen the subscription.
          hub.topics().then(() => operations.unregister("mail", "greet")),
        ]);
        await eventually(async () =>
          expect([result, await operations.count(inbound, { state: "any" })]).toEqual(
            result === "written" ? ["written", 1] : ["no-subscriptions", 0],
          ),
        );
      }),
    );
  });
}
