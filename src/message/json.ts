import { randomUUID } from "node:crypto";
import { TwinboxError } from "../contracts/errors.js";

const MAX_DEPTH = 128;

export interface JsonRules {
  /** Names the value in errors, such as `The payload of "fulfil-order"`. */
  readonly what: string;
  readonly maxBytes: number;
  /** Whether a schema will judge what `toJSON` makes of a value, such as a Date's string. */
  readonly allowToJSON: boolean;
}

/** `JSON.stringify` that refuses whatever it would silently change. */
export function toExactJson(value: unknown, rules: JsonRules): string {
  const path: (string | number)[] = [];
  // A lower bound of the size, so that a huge value is refused before it is written out.
  let bytes = 0;
  let hasNegativeZero = false;

  function refuse(found: string, fix: string): never {
    const where = path.length ? ` at ${path.slice(0, 8).join(".")}` : "";
    throw new TwinboxError("NOT_JSON", `${rules.what} has ${found}${where}. ${fix}`);
  }

  function visitChild(key: string | number, child: unknown): void {
    path.push(key);
    visit(child);
    path.pop();
  }

  function visit(node: unknown): void {
    bytes += typeof node === "string" ? node.length + 2 : 1;
    if (bytes > rules.maxBytes) throw tooLarge(rules.what, rules.maxBytes);
    if (node === null || typeof node === "string" || typeof node === "boolean") return;
    if (typeof node === "number") {
      if (!Number.isFinite(node)) refuse(`${node}`, "JSON cannot hold it: use null or a string.");
      hasNegativeZero ||= Object.is(node, -0);
      return;
    }
    if (node === undefined) refuse("undefined", "JSON cannot hold it: use null or {}.");
    if (typeof node !== "object") refuse(`a ${typeof node}`, "Convert it, or leave it out.");
    if (path.length >= MAX_DEPTH) {
      refuse(`a cycle or over ${MAX_DEPTH} levels of nesting`, "Flatten it, or send ids.");
    }
    if (Array.isArray(node)) {
      for (let index = 0; index < node.length; index++) visitChild(index, node[index]);
      return;
    }

    const tag = Object.prototype.toString.call(node).slice("[object ".length, -1);
    if (ArrayBuffer.isView(node)) refuse("binary data", "Encode it, as base64 for example.");
    if ("toJSON" in node && typeof node.toJSON === "function") {
      if (!rules.allowToJSON) {
        refuse(
          `a ${node.constructor?.name ?? tag}`,
          "It would arrive as another type: convert it first, with toISOString() for a Date.",
        );
      }
      const converted: unknown = (node.toJSON as () => unknown)();
      if (converted === null) refuse(`an invalid ${tag}`, "It would arrive as null: correct it.");
      return visitChild("toJSON()", converted);
    }
    if (tag !== "Object") {
      refuse(`a value of type ${tag}`, "JSON would empty it: use an array or a plain object.");
    }
    const entries = Object.entries(node);
    if (entries.length === 0 && hasClassGetters(node)) {
      refuse(`a ${node.constructor?.name}`, "JSON would empty it: copy it to a plain object.");
    }
    for (const [key, child] of entries) {
      // A property that is left out reads as undefined too.
      if (child === undefined) continue;
      bytes += key.length;
      visitChild(key, child);
    }
  }

  visit(value);
  const text = hasNegativeZero ? stringifyKeepingSigns(value) : JSON.stringify(value);
  if (isOver(text, rules.maxBytes)) throw tooLarge(rules.what, rules.maxBytes);
  return text;
}

/** Whether the text takes more than `maxBytes` in UTF-8. Counting is slow, and short text needs none. */
export function isOver(text: string, maxBytes: number): boolean {
  return 3 * text.length > maxBytes && Buffer.byteLength(text) > maxBytes;
}

function hasClassGetters(node: object): boolean {
  const members = Object.getOwnPropertyDescriptors(Object.getPrototypeOf(node) ?? {});
  return Object.entries(members).some(([name, member]) => name !== "__proto__" && "get" in member);
}

/** `JSON.parse` reads -0, but `JSON.stringify` writes it as 0. */
export function stringifyKeepingSigns(value: unknown): string {
  const mark = randomUUID();
  const text = JSON.stringify(value, (_, node: unknown) => (Object.is(node, -0) ? mark : node));
  return text.replaceAll(`"${mark}"`, "-0");
}

export function tooLarge(what: string, maxBytes: number): TwinboxError {
  return new TwinboxError(
    "TOO_LARGE",
    `${what} is over the limit of ${maxBytes} bytes. Store the data, and send its id instead.`,
  );
}

/** The parsed value, or undefined where the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
