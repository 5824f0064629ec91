import { render } from "preact";
import { App } from "./app.js";
import { watchForToken } from "./token.js";

await watchForToken();
render(<App />, document.getElementById("app")!);
