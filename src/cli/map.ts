import { asAsyncApi } from "../map/as-asyncapi.js";
import { asMermaid } from "../map/as-mermaid.js";
import { asText } from "../map/as-text.js";
import { loadMap } from "./load-map.js";
import { printable, printJson } from "./output.js";

export interface MapOptions {
  readonly format: "text" | "mermaid" | "json" | "asyncapi";
  readonly json?: boolean;
}

export async function map(paths: readonly string[], options: MapOptions): Promise<void> {
  const {
    map,
    namesakes: [clash],
  } = await loadMap(paths);
  if (clash) throw new Error([clash.problem, ...clash.fix].join(" "));
  const format = options.json ? "json" : options.format;
  if (format === "json") printJson(map);
  else if (format === "asyncapi") printJson(asAsyncApi(map));
  else
    console.log(
      (format === "text" ? asText : asMermaid)(map).split("\n").map(printable).join("\n"),
    );
}
