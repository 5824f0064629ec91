import { printable } from "../contracts/printable.js";

export { printable };

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2).split("\n").map(printable).join("\n"));
}

/** Prints aligned columns. Numbers go to the right. */
export function printTable(
  header: readonly string[],
  rows: readonly (readonly (string | number)[])[],
): void {
  const lines = [header, ...rows].map((cells) => cells.map((cell) => printable(String(cell))));
  const widths = header.map((_, column) =>
    lines.reduce((most, cells) => Math.max(most, cells[column]?.length ?? 0), 0),
  );
  for (const cells of lines) {
    const padded = cells.map((cell, column) =>
      typeof rows[0]?.[column] === "number"
        ? cell.padStart(widths[column]!)
        : cell.padEnd(widths[column]!),
    );
    console.log(padded.join("  ").trimEnd());
  }
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
