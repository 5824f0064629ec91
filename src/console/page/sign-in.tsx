import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { Heading } from "./parts.js";
import { setToken, token } from "./token.js";

export function SignIn(): VNode {
  const input = useRef<HTMLInputElement>(null);
  const submit = (event: Event): void => {
    event.preventDefault();
    setToken(input.current!.value);
    input.current!.value = "";
  };
  return (
    <main class="alone">
      <form class="card" onSubmit={submit}>
        <div aria-live="polite">
          <Heading>
            {token() ? "That token is not this console’s" : "The console needs its token"}
          </Heading>
        </div>
        <p>
          Each run of <code>twinbox console</code> prints a link with a new token. Open that link,
          or paste it here. If <code>TWINBOX_CONSOLE_TOKEN</code> is set, paste its value.
        </p>
        <div class="filters">
          <label class="wide">
            Link or token
            <input ref={input} type="password" autocomplete="off" required autofocus />
          </label>
          <button class="primary">Open</button>
        </div>
      </form>
    </main>
  );
}
