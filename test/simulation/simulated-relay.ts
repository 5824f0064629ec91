import type { LanePlan } from "../../src/ports/binding.js";
import type { Result } from "../../src/ports/broker.js";
import type { Lease, Row } from "../../src/contracts/lane.js";
import type { Outcome, Session } from "../../src/ports/session.js";
import type { Source } from "../../src/ports/source.js";
import type { Inbox } from "../../src/ports/inbox.js";
import type { Rows } from "../../src/ports/rows.js";
import type { Store } from "../../src/ports/store.js";
import { brokerCourier } from "../../src/relay/courier.js";
import type { RelaySetup } from "../../src/relay/relay-setup.js";
import { type Relay, startRelay } from "../../src/relay/relay.js";
import type { Answer } from "./model-destination.js";
import { toRow } from "./model-store.js";
import { MIN_DELAY_MS, TIMEOUT_MS } from "./referee.js";
import { EPOCH, Host } from "./scheduler.js";
import type { StepOf } from "./stories.js";
import type { World } from "./world.js";

export const LEASE_MS = 1000;
// What `stop()` may take beyond its grace, to store outcomes and free leases.
const TIDY_UP_MS = 1020;
const RECEIVE_LOOK_MS = 100;

/** The real relay, with wires to the model store and the scripted destination. */
export class SimulatedRelay extends Host {
  readonly world: World;
  hasStopped = false;
  storeFault: (StepOf<"break store"> & { until: number }) | undefined;
  onHint: ((key?: string) => void) | undefined;
  #starting: Promise<Relay> | undefined;
  #stoppingSince = Infinity;

  constructor(name: string, world: World) {
    super(name);
    this.world = world;
    const options = { lease: LEASE_MS, grace: world.story.grace };
    world.clock.after(0, () => (this.#starting = startRelay(this.#setup(), options)), this);
  }

  stop() {
    const { clock, story, referee } = this.world;
    const stop = async () => {
      // A process that froze as it began may be told to stop before it has started.
      if (!this.#starting) return void clock.after(1, stop, this);
      const relay = await this.#starting;
      this.#stoppingSince = clock.now;
      clock.after(story.grace - 1, () => referee.cutOff(this), this);
      await relay.stop();
      this.#checkStop();
    };
    clock.after(0, stop, this);
  }

  #checkStop() {
    const { clock, referee, store, story, lanes } = this.world;
    const took = clock.now - this.#stoppingSince;
    this.hasStopped = true;
    clock.note(`${this.name} has stopped`);
    referee.require(this.timers.size === 0, "shutdown", `${this.name} left a timer`);
    const isInTime = took <= story.grace + TIDY_UP_MS || this.frozenUntil + 1 > this.#stoppingSince;
    referee.require(isInTime, "shutdown", `${this.name} took ${Math.round(took)} ms`);
    for (const { lane, left } of referee.disturbed.has(this) ? [] : store.leasesOf(this)) {
      const gap = 1100 / (lanes.get(lane.replace("working ", ""))?.ratePerSecond ?? Infinity);
      referee.require(left <= gap + 12, "shutdown", `${this.name} kept ${lane}`);
    }
  }

  #setup() {
    const store = {
      connect: async () => this.#connection(),
      rows: { ...this.#operations(), adopt: this.#failures().adopt },
      inbox: { standing: this.#failures().standing },
    } as Store;
    const lanes = [...this.world.lanes].map(([name, { kind, batchSize, ...flow }]): LanePlan => ({
      lane: { service: "shop", name, kind: kind === "source" ? "delivery" : "command" },
      store,
      leaseStore: store,
      flow: { ...flow, minDelay: MIN_DELAY_MS, timeout: TIMEOUT_MS },
      source: kind === "source" ? this.#source(name) : undefined,
      destination:
        kind === "broker"
          ? {
              kind,
              // A rate counts requests, and only lanes without batches have one.
              batchSize: flow.ratePerSecond === Infinity ? batchSize : 1,
              handOver: (rows, lease) => this.#deliver(rows, lease!),
            }
          : { kind: "route", service: "shop", path: `/${name}` },
    }));
    const limits = { payloadBytes: 100, metadataBytes: 100 };
    const [register, problems] = [async () => {}, async () => new Map()];
    const followUps = { after() {}, whyUnfit() {} };
    const binding = { lanes, limits, deliveries: store, register, problems, followUps };
    const log = (fields: { lane?: string }, text: string) => this.#onLog(text, fields.lane);
    const logger = { debug: log, info: log, warn: log, error: log };
    const courierFor: RelaySetup["courierFor"] = ({ lane, destination }, holding) =>
      destination.kind === "broker"
        ? brokerCourier(destination, holding!.lease)
        : {
            batchSize: 1,
            carry: (rows) => this.#deliver(rows, holding!.lease),
            close: () => this.world.referee.cutOff(this, lane.name),
          };
    const credentials = { token: async () => "token" };
    const setup = {
      service: "shop",
      schedules: [],
      store,
      binding,
      credentials,
      logger,
      inboxKeep: 1e9,
      courierFor,
    };
    return setup as unknown as RelaySetup;
  }

  #onLog(text: string, lane = "") {
    const { clock, referee } = this.world;
    if (!/^(Lost|Handed)/.test(text)) return;
    clock.note(`${this.name} logs "${text}" ${lane}`);
    if (text.startsWith("Handed")) return;
    referee.require(referee.disturbed.has(this), "lease", `${this.name} lost ${lane} for no cause`);
    // A broker's call cannot be aborted, so only the log says that the relay has let go of it.
    referee.cutOff(this, lane);
  }

  #connection(): Session {
    const { store, referee, story } = this.world;
    return {
      acquire: (...request) => this.#ask("acquire", () => store.acquire(this, ...request)),
      renew: (leases, ms) =>
        this.#ask("renew", () => {
          if (ms === 0) this.world.hint();
          return store.renew(leases, ms);
        }),
      ready: (lanes) => this.#ask("ready", () => store.ready(lanes)),
      read: (lane, request) => this.#ask("read", () => store.read(lane, request)),
      settle: (lane, outcomes, token) =>
        this.#ask("settle", () => {
          if (!store.admits(lane, token)) return false;
          for (const outcome of outcomes) {
            referee.settling(this, outcome);
            store.apply(outcome);
          }
          return true;
        }),
      prune: async () => false,
      watch: (onHint, health) => {
        this.onHint = onHint;
        health?.setListening(story.seed % 4 > 0);
      },
      close: async () => (this.onHint = undefined),
    };
  }

  #operations() {
    const { clock, store } = this.world;
    const operations: Partial<Rows> = {
      leases: (lanes) =>
        this.#ask("leases", () =>
          store.held(lanes).map((lane) => ({ lane, token: store.leaseOf(lane.name)!.token })),
        ),
      tally: () => this.#ask("tally", () => ({ now: EPOCH + Math.floor(clock.now), lanes: [] })),
      note: (lease, ms) => this.#ask("note", () => store.put(lease, ms)),
      list: (_, { positions = [] }) =>
        this.#ask("list", () =>
          positions
            .flatMap((position) => store.rows.get(position) ?? [])
            .map((message) => ({
              ...toRow(message),
              lane: message.lane,
              error: undefined,
              dueIn: message.dueAt - clock.now,
              diedAt: message.state === "dead" ? Date.now() : undefined,
              publishedAt: undefined,
            })),
        ),
    };
    return operations;
  }

  #failures(): Pick<Inbox<unknown>, "standing"> & Pick<Rows, "adopt"> {
    const { clock, store, messages, referee, progress } = this.world;
    const isKept = (id: string) => ["pending", "dead"].includes(messages.get(id)!.state);
    return {
      standing: ({ id }) =>
        this.#ask("failures", () => ({
          isSettled: messages.get(id)!.isHandled || isKept(id),
          isBlocked: store.hasRowOf(messages.get(id)!),
          failures: 0,
        })),
      adopt: ({ id }, _, failure) =>
        this.#ask("failures", () => {
          if (isKept(id)) return;
          const message = messages.get(id)!;
          store.insert(message);
          const kind = failure?.delay === undefined ? "dead" : "retry";
          const outcome = failure && { ...failure, kind, position: `${message.position}` };
          referee.adopting(this, message, outcome as Outcome | undefined);
          progress.adopted(message);
          Object.assign(message, { state: "pending", dueAt: clock.now, attempts: 0 });
          message.hasFailed = false;
          if (outcome) store.apply(outcome as Outcome);
          this.world.hint(message.lane);
        }).catch((error: unknown) => {
          referee.adoptionFailed(messages.get(id)!);
          throw error;
        }),
    };
  }

  #source(lane: string): Source {
    const { clock, brokers, referee } = this.world;
    const broker = brokers.get(lane)!;
    return {
      receive: (hold, wait, signal) =>
        new Promise((resolve, reject) => {
          const end = clock.now + wait;
          // An abort does not stop a look that is on its way, which then hides what it takes.
          const look = () =>
            this.#ask("source", () => broker.receive(this, hold)).then((receipts) => {
              if (receipts.length > 0 || clock.now >= end) return resolve(receipts);
              clock.after(RECEIVE_LOOK_MS, () => void (signal?.aborted || look()), this);
            }, reject);
          if (signal) signal.onabort = reject;
          void look();
        }),
      ack: (receipts) =>
        this.#ask("source", () => {
          for (const message of broker.ack(receipts)) {
            referee.acknowledged(message);
            if (message.state === "queued") message.state = "gone";
          }
        }),
      extend: (receipts, ms) => this.#ask("source", () => broker.extend(receipts, ms)),
    };
  }

  /** The question and the reply each take their own time, so calls pass one another. */
  #ask<T>(call: string, statement: () => T) {
    const { clock } = this.world;
    const { until = 0, calls, fault: kind } = this.storeFault ?? {};
    const isHit = clock.now < until && (calls === "all" || calls === call) && clock.random() < 0.8;
    const fault = isHit ? kind : undefined;
    const leg = () => clock.random() ** 3 * (fault === "slow" ? 1.5 * LEASE_MS : 8);
    return new Promise<T>((resolve, reject) => {
      clock.after(leg(), () => {
        const result = fault === "fails" ? undefined : statement();
        const isLost = fault === "fails" || fault === "loses replies";
        clock.after(leg(), () => (isLost ? reject("The store is away.") : resolve(result!)), this);
      });
    });
  }

  #deliver(rows: readonly Row[], lease: Lease) {
    const { clock, referee, progress, destination } = this.world;
    const call = referee.started(this, rows, lease);
    progress.started(call);
    return new Promise<Result[]>((resolve, reject) => {
      function hear(answers: Answer[]) {
        referee.heard(call);
        if (answers[0] === "throws") return reject("The broker is away.");
        const { tries } = call;
        resolve(
          tries.map(
            ({ answer: kind, retryAfter }) => ({ kind, error: kind, retryAfter }) as Result,
          ),
        );
      }
      destination.take(call, (answers) => {
        referee.answered(call, answers);
        progress.answered(call);
        clock.after(0, () => hear(answers), this);
      });
    });
  }
}
