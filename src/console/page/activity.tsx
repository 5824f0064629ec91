import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Change } from "../protocol.js";
import { call } from "./call.js";
import { counted, number } from "./format.js";
import { focusHeading, Text } from "./parts.js";
import type { Session } from "./session.js";

const SHOWN_MS = 8000;

interface Note {
  readonly text: string;
  /** It stays until it is dismissed. */
  readonly isImportant?: boolean;
}

export interface Doings extends Pick<Session, "change" | "setPaused"> {
  readonly running: readonly Change[];
  readonly notes: readonly Note[];
  readonly stop: (change: string) => void;
  readonly dismiss: (note: Note) => void;
}

/** Starts actions, and keeps what there is to say about them. */
export function useActivity(changes: readonly Change[], refresh: () => void): Doings {
  const [notes, setNotes] = useState<readonly Note[]>([]);
  // The changes that this tab started or saw running, and has yet to report on.
  const [watched] = useState(new Set<string>());
  const dismiss = (note: Note): void => setNotes((all) => all.filter((other) => other !== note));
  function say(note: Note): void {
    setNotes((all) => [...all.filter(({ isImportant }) => isImportant).slice(-2), note]);
    if (!note.isImportant) setTimeout(() => dismiss(note), SHOWN_MS);
  }
  const attempt = (work: Promise<unknown>): void =>
    void work
      .catch(({ message }: Error) => say({ text: message, isImportant: true }))
      .finally(refresh);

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
    stop: (change) => attempt(call("stop", { change })),
    setPaused: (...args) => attempt(setPaused(...args)),
    change: (action, selection, { count, diedBefore }) =>
      attempt(
        call("change", { action, ...selection, count, diedBefore }).then(({ id }) =>
          watched.add(id),
        ),
      ),
  };
}

function outcome({ action, service, state, done, total, error }: Change): Note {
  const did = `${action === "replay" ? "Replayed" : "Discarded"} ${counted(done, "dead letter")} of ${service}`;
  if (state === "failed") return { text: `${did}, then failed: ${error}`, isImportant: true };
  if (state === "stopped") return { text: `${did}, then stopped.`, isImportant: true };
  return { text: `${did}.${done < total ? ` ${number(total - done)} had already gone.` : ""}` };
}

export function Activity({ running, notes, stop, dismiss }: Doings): VNode {
  return (
    <aside class="activity" aria-label="Activity">
      {running.map(({ id, action, service, done, total }) => (
        <div key={id} class="note">
          <label>
            {action === "replay" ? "Replaying" : "Discarding"} in {service}: {number(done)} of{" "}
            {number(total)}
            <progress value={done} max={total} />
          </label>
          <button onClick={() => (stop(id), focusHeading())}>Stop</button>
        </div>
      ))}
      <div role="status">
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
