import zlib from "node:zlib";

type Headers = Readonly<Record<string, string | string[] | undefined>>;

/** How much of a body is read to tell a web page from an acknowledgement. */
const PAGE_TEST_BYTES = 1024;

// White space, comments and XML declarations. A byte order mark is white space to a regular expression.
const PROLOGUE = /^(?:\s|<!--[^]*?-->|<\?[^>]*>)*/;
// A document may leave out its doctype and its outer tags. A fragment such as <p>ok</p> is no document.
const OPENINGS = ["<!doctype html", "<html", "<head", "<body", "<meta", "<title", "<script"];
const DOCUMENT = new RegExp(`^(?:${OPENINGS.join("|")})[ />]`);
const MAX_INFLATED_BYTES = 2 * 1024 * 1024;

/**
 * Whether a body begins as an HTML document. Gives `undefined` while only more of it can tell,
 * so never once it `hasEnded` or `PAGE_TEST_BYTES` have come.
 */
export function isWebPage(start: Buffer, headers: Headers, hasEnded: boolean): boolean | undefined {
  if (start.length === 0) return hasEnded ? false : undefined;
  const bytes = inflate(start.subarray(0, PAGE_TEST_BYTES), headers["content-encoding"]);
  if (!bytes) return mayBeHtml(headers);
  const rest = textOf(bytes.subarray(0, PAGE_TEST_BYTES))
    .replace(PROLOGUE, "")
    .replace(/\s+/g, " ")
    .toLowerCase();
  if (DOCUMENT.test(rest)) return true;
  const isUndecided =
    /^<(?:!--|\?)/.test(rest) || [...OPENINGS, "<!--"].some((opening) => opening.startsWith(rest));
  if (!isUndecided) return false;
  if (Math.max(start.length, bytes.length) >= PAGE_TEST_BYTES) return mayBeHtml(headers);
  return hasEnded ? false : undefined;
}

// Only for a body that does not tell, since frameworks label a plain "ok" as HTML too.
function mayBeHtml(headers: Headers): boolean {
  return /html/i.test(String(headers["content-type"] ?? "html"));
}

/** Some file servers compress though nobody asked. Gives nothing for what cannot be read. */
function inflate(start: Buffer, encoding: Headers[string]): Buffer | undefined {
  const coding = /\b(?:gzip|deflate|br|zstd)\b/.exec(String(encoding).toLowerCase())?.[0];
  if (!coding) return start;
  // Node 20 cannot read it.
  if (coding === "zstd") return undefined;
  // With a flush in place of a finish, a stream that is cut short gives what it has.
  const partly = (finishFlush: number) => ({ finishFlush, maxOutputLength: MAX_INFLATED_BYTES });
  const { BROTLI_OPERATION_FLUSH, Z_SYNC_FLUSH } = zlib.constants;
  try {
    if (coding === "br") return zlib.brotliDecompressSync(start, partly(BROTLI_OPERATION_FLUSH));
    return zlib.unzipSync(start, partly(Z_SYNC_FLUSH));
  } catch {
    return undefined;
  }
}

function textOf(bytes: Buffer): string {
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  // As a stream, so that half a character at the end is held back.
  return new TextDecoder(encoding).decode(bytes, { stream: true });
}
