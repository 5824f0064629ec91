import { render } from "preact";
import { App } from "./app.js";
import { guardSecondPresses } from "./second-presses.js";
import { watchForToken } from "./token.js";

guardSecondPresses();
await watchForToken();
render(<App />, document.getElementById("app")!);
