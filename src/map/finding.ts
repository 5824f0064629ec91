export interface Finding {
  readonly level: "error" | "warning" | "accepted";
  /** Its kind and its subject, such as `unreceived:billing/charge`. `--accept` takes it. */
  readonly id: string;
  readonly problem: string;
  /** Steps, in their safe order. */
  readonly fix: readonly string[];
}

export function error(id: string, problem: string, ...fix: string[]): Finding {
  return { level: "error", id, problem, fix };
}

export function warning(id: string, problem: string, ...fix: string[]): Finding {
  return { level: "warning", id, problem, fix };
}
