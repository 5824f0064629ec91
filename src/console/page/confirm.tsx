import { Fragment, type VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Action, Selection } from "../protocol.js";
import { useCall } from "./call.js";
import { counted } from "./format.js";
import { Failure, focusHeading, Text } from "./parts.js";
import { useSession } from "./session.js";

const EFFECTS = {
  replay: "A replayed letter is sent again, with no attempts spent.",
  discard: "A discarded letter is deleted for good, and later messages of its order key go ahead.",
};

interface Props {
  readonly action: Action;
  readonly selection: Selection;
  readonly onClose: () => void;
}

export function Confirm({ action, selection, onClose }: Props): VNode {
  const { change } = useSession();
  const { value: found, error, reload } = useCall("count", selection);
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current!.showModal(), []);

  const verb = action === "replay" ? "Replay" : "Discard";
  const question = found?.count ? `${verb} ${counted(found.count, "dead letter")}` : undefined;
  const facts = Object.entries({
    Service: selection.service,
    Lane: selection.lane ?? "every lane",
    Message: selection.id,
    "Error contains": selection.error,
  });
  function accept(): void {
    dialog.current!.close();
    // The button that opened the dialog is about to go, with its letters.
    focusHeading();
    change(action, selection, found!);
  }

  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="question" aria-describedby="effect">
      <h2 id="question" aria-live="polite">
        {question ? `${question}?` : found ? `Nothing to ${action}` : error ? verb : "Counting…"}
      </h2>
      <dl>
        {facts.map(
          ([name, value]) =>
            value && (
              <Fragment key={name}>
                <dt>{name}</dt>
                <dd class="mono">
                  <Text of={value} />
                </dd>
              </Fragment>
            ),
        )}
      </dl>
      <p id="effect">
        {EFFECTS[action]} {!selection.cursor && "Letters that die after this count are left alone."}
      </p>
      {error && <Failure title="They could not be counted." error={error} retry={reload} />}
      <div class="buttons">
        <button autofocus onClick={() => dialog.current!.close()}>
          Cancel
        </button>
        {question && (
          <button class={action === "discard" ? "danger" : "primary"} onClick={accept}>
            {question}
          </button>
        )}
      </div>
    </dialog>
  );
}
