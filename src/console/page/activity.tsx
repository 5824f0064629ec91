import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Change } from "../protocol.js";
import { call } from "./call.js";
import { counted, number } from "./format.js";
import { focusHeading, Text } from "./parts.js";
import type { Session } from "./session.js";

const SHOWN_MS = 8000;
const DOING = { replay: "Replaying", discard: "Discarding" };

interface Note {
  readonly text: string;
  /** It stays until it is dismissed. */
  readonly isImportant?: boolean;
}

export interface Doings extends Pick<Session, "change" | "setPaused"> {
  readonly running: readonly Change[];
  /** The actions that the console has not answered yet. */
  readonly awaited: readonly string[];
  readonly notes: readonly Note[];
  readonly stop: (change: string) => void;
  readonly dismiss: (note: Note) => void;
}

/** Starts actions, and keeps what there is to say about them. */
export function useActivity(changes: readonly Change[], refresh: () => void): Doings {
  const [notes, setNotes] = useState<readonly Note[]>([]);
  const [awaited, setAwaited] = useState<readonly string[]>([]);
  // The changes that this tab started or saw running, and has yet to report on.
  const [watched] = useState(new Set<string>());
  const dismiss = (note: Note): void => setNotes((all) => all.filter((other) => other !== note));
  function say(note: Note): void {
    setNotes((all) => [...all.filter(({ isImportant }) => isImportant).slice(-2), note]);
    if (!note.isImportant) setTimeout(() => dismiss(note), SHOWN_MS);
  }
  // Once at a time: a browser has six connections, and presses on a hung database would fill them.
  function attempt(doing: string, work: () => Promise<unknown>): void {
    if (awaited.includes(doing)) return;
    setAwaited((all) => [...all, doing]);
    void work()
      .catch(({ message }: Error) =>
        say({ text: `${doing} failed: ${message}`, isImportant: true }),
      )
      .finally(() => (setAwaited((all) => all.filter((other) => other !== doing)), refresh()));
  }

  useEffect(() => {
    for (const change of changes) {
      if (change.state === "running") watched.add(change.id);
      else if (watched.delete(change.id)) say(outcome(change));
    }
  }, [changes]);

  async function setPaused(service: string, lane: string, isPaused: boolean): Promise<void> {
    const notice = (await call(isPaused ? "pause" : "resume", { service, lane }))?.notice;
    const text = `${isPaused ? "Paused" : "Resumed"} ${lane} of ${service}. ${notice ?? ""}`;
    say({ text, isImportant: !!notice });
  }
  return {
    notes,
    dismiss,
    running: changes.filter(({ state }) => state === "running"),
    awaited,
    stop: (change) => attempt("Stopping", () => call("stop", { change })),
    setPaused: (service, lane, isPaused) =>
      attempt(`${isPaused ? "Pausing" : "Resuming"} ${lane} of ${service}`, () =>
        setPaused(service, lane, isPaused),
      ),
    change(action, selection, { count, diedBefore }) {
      const letters = selection.id ?? counted(count, "dead letter");
      attempt(`${DOING[action]} ${letters} in ${selection.lane ?? selection.service}`, async () =>
        watched.add((await call("change", { action, ...selection, count, diedBefore })).id),
      );
    },
  };
}

function outcome({ action, service, state, done, total, error }: Change): Note {
  const did = `${action === "replay" ? "Replayed" : "Discarded"} ${counted(done, "dead letter")} of ${service}`;
  if (state === "failed") return { text: `${did}, then failed: ${error}`, isImportant: true };
  if (state === "stopped") return { text: `${did}, then stopped.`, isImportant: true };
  return { text: `${did}.${done < total ? ` ${number(total - done)} had already gone.` : ""}` };
}

export function Activity({ running, awaited, notes, stop, dismiss }: Doings): VNode {
  return (
    <aside class="activity" aria-label="Activity">
      {running.map(({ id, action, service, done, total }) => (
        <div key={id} class="note">
          <label>
            {DOING[action]} in {service}: {number(done)} of {number(total)}
            <progress value={done} max={total} />
          </label>
          <button onClick={() => (stop(id), focusHeading())}>Stop</button>
        </div>
      ))}
      <div role="status">
        {awaited.map((doing) => (
          <div key={doing} class="note">
            <Text of={`${doing}…`} />
          </div>
        ))}
        {notes.map((note) => (
          <div key={note} class="note">
            <Text of={note.text} />
            {note.isImportant && (
              <button onClick={() => (dismiss(note), focusHeading())}>Dismiss</button>
            )}
          </div>
        ))}
      </div>
    </aside>
  );
}
