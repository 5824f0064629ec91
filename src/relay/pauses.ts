import { type Lane, laneKey } from "../ports/lane.js";
import type { RelayConnection } from "../ports/relay-connection.js";
import { pauseOf } from "../ports/marks.js";

/** How often a relay looks for pauses. */
export const PAUSE_LOOK_MS = 1000;

type Looking = Pick<RelayConnection, "held">;

/** Which lanes of one store were paused at the last look. */
export class Pauses implements Looking {
  readonly #connection: Looking;
  readonly #lanes: readonly Lane[];
  readonly #onChange: (lane: Lane, isPaused: boolean) => void;
  readonly #paused = new Set<Lane>();

  constructor(
    connection: Looking,
    lanes: readonly Lane[],
    onChange: (lane: Lane, isPaused: boolean) => void = () => {},
  ) {
    this.#connection = connection;
    this.#lanes = lanes;
    this.#onChange = onChange;
  }

  get isAny(): boolean {
    return this.#paused.size > 0;
  }

  /** Takes one of the lane objects that it was given. */
  has(lane: Lane): boolean {
    return this.#paused.has(lane);
  }

  async look(): Promise<void> {
    if (this.#lanes.length > 0) await this.held([]);
  }

  /** The connection's `held`, which looks for pauses in the same query. */
  async held(lanes: readonly Lane[]): Promise<Lane[]> {
    const found = await this.#connection.held([...lanes, ...this.#lanes.map(pauseOf)]);
    const keys = new Set(found.map(laneKey));
    for (const lane of this.#lanes) {
      const isPaused = keys.has(laneKey(pauseOf(lane)));
      if (isPaused === this.has(lane)) continue;
      this.#paused[isPaused ? "add" : "delete"](lane);
      this.#onChange(lane, isPaused);
    }
    return lanes.filter((lane) => keys.has(laneKey(lane)));
  }
}
