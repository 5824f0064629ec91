import type { Orphan, Orphans } from "../../ports/broker.js";
import type { Finding } from "../../ports/diagnosis.js";

// Nobody should find a refused call in an audit log every minute.
const ASK_AGAIN_WHEN_BLIND = 10;

/** Lets callers share a recent look, or the one under way. */
export function remembering(look: () => Promise<Orphans>): (maxAge?: number) => Promise<Orphans> {
  let last:
    { readonly at: number; readonly answer: Promise<Orphans>; patience: number } | undefined;
  return (maxAge = 0) => {
    if (last && performance.now() - last.at < maxAge * last.patience) return last.answer;
    const entry = { at: performance.now(), answer: look(), patience: 1 };
    entry.answer.then(
      ({ found, unseen }) => {
        if (unseen.length > 0 && found.length === 0) entry.patience = ASK_AGAIN_WHEN_BLIND;
      },
      () => (entry.patience = 0),
    );
    return (last = entry).answer;
  };
}

export function describeOrphan({ name, resource, messages }: Orphan): string {
  const count = `about ${messages} ${messages === 1 ? "message" : "messages"}`;
  const holds =
    messages === null ? "may hold messages" : messages === 0 ? "is empty" : `holds ${count}`;
  return `${resource} ${holds}, and no declaration of "${name}" needs it.`;
}

export function orphanFindings({ found, unseen }: Orphans): Finding[] {
  const findings = [
    ...found.map((orphan): Finding => ({
      level: orphan.messages ? "failure" : "warning",
      seen: describeOrphan(orphan),
      fix: orphan.fix,
    })),
    ...unseen.map((look): Finding => ({ ...look, level: "unknown" })),
  ];
  if (findings.length > 0) return findings;
  return [{ level: "ok", seen: "No queue or subscription has outlived its declaration." }];
}
