import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "expect";
import type { Lane } from "../../contracts/lane.js";
import { PAUSE_MS } from "../../contracts/lease-names.js";
import { type Case, eventually, group } from "../suite.js";
import {
  connect,
  type CreateDatabase,
  dead,
  delivered,
  HOUR,
  ids,
  jobs,
  outbox,
  retry,
  setUp,
  topic,
} from "./fixture.js";
import { discardDead, heldIn, lanesIn, listDead, replayDead } from "./row-calls.js";

export function relayCases(createDatabase: CreateDatabase): Case[] {
  return [
    ...group("settling", (test) => {
      test("a retry keeps its attempts and comes back when due; settling twice changes nothing", async () => {
        const { put, read, settle } = await setUp(createDatabase);
        await put(["a", "b@k", "c@k"]);
        const outcomes = (await read()).map((row) => retry(row, 50));
        await settle(...outcomes);
        await settle(...outcomes);
        await eventually(async () => expect(ids(await read())).toEqual(["a", "b"]));
        expect((await read()).map((row) => row.attempts)).toEqual([1, 1]);
      });

      test("a failure is recorded whatever its text", async () => {
        const { store, put, read, settle } = await setUp(createDatabase);
        const errors = ["語".repeat(1001), "😀".repeat(500), `'"\\{a,b}$1`, "$error", "NULL", ""];
        await put(errors.map((_, index) => `m${index}${index % 2 ? `@k${index}` : ""}`));
        const rows = (await read()).sort((x, y) => x.id.localeCompare(y.id));
        await settle(...rows.map((row, index) => ({ ...dead(row), error: errors[index]! })));
        const letters = await listDead(store, outbox, {}, 9);
        expect(letters.map(({ error }) => error).sort()).toEqual(errors.sort());
        expect(ids(await read())).toEqual([]);
      });

      test("a lane's error is that of the pending row which failed last", async () => {
        const { store, relay, put, read, settle } = await setUp(createDatabase);
        await put(["a", "b@k", "c", "d", "fresh"]);
        await put(["e"], {}, topic);
        const rows = new Map(
          [...(await read()), ...(await read(topic))].map((row) => [row.id, row]),
        );
        const fail = async (
          id: string,
          error: string,
          hours: number,
          lane = jobs,
        ): Promise<void> => {
          // A store's clock may count in milliseconds.
          await sleep(5);
          const { position } = rows.get(id)!;
          await relay.settle(
            lane,
            [{ kind: "retry", position, attempts: 1, error, delay: hours * HOUR }],
            "owner",
          );
        };
        const error = async (): Promise<unknown> => (await lanesIn(store, outbox))[0]?.error;

        // Neither the texts, nor the due times, nor the rows' own order say which came last.
        await fail("c", "zebra", 3);
        await fail("a", "mole", 2);
        await fail("b", "ant", 1);
        expect(await error()).toBe("ant");
        await fail("c", "bee", 0.5);
        await settle(dead(rows.get("d")!));
        await fail("e", "other lane", 0.1, topic);
        expect(await error()).toBe("bee");
        const [earlier, later] = await lanesIn(store, outbox);
        expect(later!.errorOrder ?? Infinity).toBeGreaterThan(earlier!.errorOrder ?? 0);
        await settle(delivered(rows.get("c")!));
        expect(await error()).toBe("ant");
        await settle(dead(rows.get("b")!));
        expect(await error()).toBe("mole");
        await settle(delivered(rows.get("a")!));
        expect(await error()).toBeUndefined();
      });

      test("a position is not used again, so a late outcome cannot hit a newer row", async () => {
        const { put, read, settle } = await setUp(createDatabase);
        await put(["a"]);
        const outcomes = (await read()).map(delivered);
        await settle(...outcomes);
        await put(["b"]);
        await settle(...outcomes);
        expect(ids(await read())).toEqual(["b"]);
      });

      test("kept rows are out of the way, and pruning spares pending and dead ones", async () => {
        const { store, relay, put, read, settle } = await setUp(createDatabase, {
          keep: HOUR,
        });
        await put(["a@k", "b@k", "c", "d"]);
        const rows = await read();
        await settle(...rows.map((row) => (row.id === "d" ? dead(row) : delivered(row))));
        await relay.prune("shop", "outbox", HOUR);
        await relay.prune("shop", "outbox", 1);
        expect(ids(await read())).toEqual(["b"]);
        expect(await lanesIn(store, outbox)).toMatchObject([{ name: "jobs", pending: 1, dead: 1 }]);
      });
    }),

    ...group("leases", (test) => {
      test("one of several racing relays wins each lane", async () => {
        const { database } = await setUp(createDatabase);
        const lanes = ["a", "b", "c"].map((name) => ({ ...jobs, name }));
        const relays = await Promise.all([1, 2, 3].map(() => connect(database.open())));
        const won = await Promise.all(
          relays.map((relay) => relay.acquire(lanes, randomUUID(), HOUR)),
        );
        expect(
          won
            .flat()
            .map(({ name }) => name)
            .sort(),
        ).toEqual(["a", "b", "c"]);
      });

      test("a lane counts as held from its lease's start to its end, under any name", async () => {
        const { store, relay } = await setUp(createDatabase);
        const [seat, unused] = ["seat 1", "unused"].map((name) => ({ ...jobs, name })) as [
          Lane,
          Lane,
        ];
        await relay.acquire([seat], "other", HOUR);
        expect(await heldIn(store, [unused, seat, jobs])).toEqual([seat, jobs]);
        await relay.renew([{ lane: seat, token: "other" }], 0);
        await relay.renew([{ lane: jobs, token: "owner" }], 100);
        await eventually(async () => expect(await heldIn(store, [unused, seat, jobs])).toEqual([]));
      });

      test("a lease can last a century, as a pause does, and be taken again with one token", async () => {
        const { store, relay } = await setUp(createDatabase);
        const lane = { ...jobs, name: "paused jobs" };
        for (let round = 0; round < 2; round++) {
          await relay.acquire([lane], "paused", PAUSE_MS);
          expect(await heldIn(store, [lane])).toEqual([lane]);
          await relay.renew([{ lane, token: "paused" }], 0);
          expect(await heldIn(store, [lane])).toEqual([]);
        }
      });

      test("a lease that its holder asks for again keeps its end", async () => {
        const { store, relay } = await setUp(createDatabase);
        await relay.acquire([jobs], "owner", 0);
        expect(await heldIn(store, [jobs])).toEqual([jobs]);
      });

      test("an outgoing and an incoming lane of one name have a lease each", async () => {
        const { relay } = await setUp(createDatabase);
        const incoming: Lane = { ...jobs, kind: "delivery" };
        expect(await relay.acquire([jobs, incoming], "other", HOUR)).toEqual([incoming]);
      });

      test("a lease passes on when it ends, and its old owner can change nothing", async () => {
        const { relay, put, read, settle } = await setUp(createDatabase);
        const lease = { lane: jobs, token: "owner" };
        await put(["a", "b"]);
        const [a, b] = await read();
        expect(await relay.renew([lease], 100)).toEqual([lease]);
        await eventually(async () =>
          expect(await relay.acquire([jobs], "next", HOUR)).toEqual([jobs]),
        );
        await relay.renew([{ lane: jobs, token: "next" }], 0);

        expect(await relay.renew([lease], HOUR)).toEqual([]);
        expect(await settle(delivered(a!), dead(b!))).toBe(false);
        expect(ids(await read())).toEqual(["a", "b"]);
        expect(await relay.acquire([jobs], "third", HOUR)).toEqual([jobs]);
      });
    }),

    ...group("dead letters", (test) => {
      test("are counted, paged, filtered, replayed and discarded", async () => {
        const { store, relay, put, read, settle } = await setUp(createDatabase);
        await put(["a", "b", "c", "d"]);
        await put(["e"], {}, topic);
        await settle(
          ...(await read()).map((row) => (row.id === "d" ? retry(row, HOUR) : dead(row))),
        );
        await relay.settle(topic, (await read(topic)).map(dead), "owner");
        const counts = await lanesIn(store, outbox);
        const tellsDue = counts[0]?.earliestDue !== undefined;
        expect(counts.map((count) => ({ ...count, errorOrder: undefined }))).toEqual([
          {
            name: "jobs",
            pending: 1,
            dead: 3,
            oldest: expect.closeTo(Date.now(), -5),
            ...(tellsDue && { earliestDue: expect.closeTo(Date.now() + HOUR, -5) }),
            error: "later",
          },
          { name: "paid", pending: 0, dead: 1 },
        ]);

        const first = await listDead(store, outbox, {}, 3);
        const rest = await listDead(store, outbox, {}, 3, first[2]!.position);
        expect(ids([...first, ...rest])).toEqual(["a", "b", "c", "e"]);
        expect(await listDead(store, outbox, { lane: "paid" }, 9)).toMatchObject([
          {
            id: "e",
            lane: "paid",
            payload: "{}",
            attempts: 3,
            error: "no",
            diedAt: expect.closeTo(Date.now(), -5),
          },
        ]);

        expect(await discardDead(store, { ...outbox, service: "bank" }, {})).toBe(0);
        expect(await discardDead(store, outbox, { id: "d" })).toBe(0);
        expect(await discardDead(store, outbox, { id: "a", lane: "jobs" })).toBe(1);
        expect(await replayDead(store, outbox, { lane: "jobs" })).toBe(2);
        expect(ids(await read())).toEqual(["b", "c"]);

        if (!tellsDue) return;
        // Neither a dead letter nor a delayed message is due, and none is due before it was sent.
        const dueIn = async (): Promise<number> =>
          (await lanesIn(store, outbox))[1]!.earliestDue! - Date.now();
        await put(["delayed"], { delay: HOUR }, topic);
        expect(await dueIn()).toBeCloseTo(HOUR, -5);
        await put(["backdated"], { at: 1000 }, topic);
        expect(await dueIn()).toBeCloseTo(0, -5);
      });
    }),
  ];
}
