import { createHash } from "node:crypto";

const LONGEST_DETAIL = 80;
// Only spaces, and the quotes around a word, are lost when such a text is put in an id.
const PLAIN = /^(?:[\w.,= -]|"\w+")*$/;

/**
 * An id that says what differs and how, so that accepting it accepts nothing else.
 * It needs no quoting in a shell. Where that blurs a detail, a hash keeps it apart from others.
 */
export function findingId(subject: string, ...details: string[]): string {
  const id = [subject, ...details.map(spell)].join("/");
  if (details.every((detail) => detail.length <= LONGEST_DETAIL && PLAIN.test(detail))) return id;
  return `${id}-${createHash("sha256").update(JSON.stringify(details)).digest("hex").slice(0, 8)}`;
}

function spell(detail: string): string {
  return detail
    .slice(0, LONGEST_DETAIL)
    .replaceAll('"', "")
    .replace(/[^\w.,=-]+/g, " ")
    .replace(/ ?([.,=]) ?/g, "$1")
    .trim()
    .replaceAll(" ", "-");
}
