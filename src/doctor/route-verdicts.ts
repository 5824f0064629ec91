import { carriedBy, type Route } from "../contracts/declarations.js";
import { codeOf, describeError, show } from "../contracts/errors.js";
import type { ProbeAnswer } from "../message/probe.js";
import type { Finding } from "../ports/diagnosis.js";
import type { Heard } from "./probe.js";

export interface Target {
  readonly route: Route;
  readonly url: URL;
  readonly receiver: string;
  /** The producer of the route's messages, where it is known. */
  readonly producer: string | undefined;
  /** Whether a broker calls the route itself. */
  readonly isPushed: boolean;
}

function failure(seen: string, fix: string): Finding {
  return { level: "failure", seen, fix };
}

export function judgeSilence({ url, receiver }: Target, error: unknown): Finding {
  const code = String(codeOf(error));
  const cause = describeError(error);
  const checkUrl = `the entry of "${receiver}" in "urls"`;
  if (/^(?:ENOTFOUND|EAI_)/.test(code)) {
    return failure(
      `DNS has no address for ${url.hostname} (${code}).`,
      `Correct the record, or ${checkUrl}.`,
    );
  }
  if (/SSL|TLS|CERT|SIGNATURE|ISSUER/.test(code)) {
    return failure(
      `TLS with ${url.origin} fails (${code}).`,
      `Renew or correct its certificate, or name a private authority in NODE_EXTRA_CA_CERTS. If it speaks plain HTTP, correct ${checkUrl}.`,
    );
  }
  if ((error as Error | undefined)?.name === "TimeoutError") {
    return failure(
      `${url.origin} gives no answer in time.`,
      `See whether "${receiver}" hangs, or a firewall drops the connection.`,
    );
  }
  if (
    code === "UND_ERR_SOCKET" ||
    code === "ECONNRESET" ||
    (error as Error).name === "HTTPParserError"
  ) {
    return failure(
      `${url.origin} connects, but gives no HTTP answer: ${cause}`,
      `Check the scheme and port in ${checkUrl}, and the receiver's log.`,
    );
  }
  return failure(
    `There is no connection to ${url.origin}: ${cause}`,
    `Start "${receiver}", or correct ${checkUrl}.`,
  );
}

/** Puts the answer of a release from before the probe in today's terms. */
export function answerIn({ answer, problem }: Heard): Partial<ProbeAnswer> | undefined {
  if (problem?.code === "FORBIDDEN" || problem?.code === "BODY_USED") return { refusal: problem };
  const takes = problem?.code === "UNKNOWN_TYPE" && /takes "([^"]+)"/.exec(problem.detail)?.[1];
  return takes ? { takes } : answer;
}

/** Judges what a handler says of itself, once it has verified our token. */
export function judgeAnswer(target: Target, answer: Partial<ProbeAnswer>): Finding {
  const { route, url, receiver, producer } = target;
  const { takes, refusal, parsed, route: mounted = route.name } = answer;
  if (mounted !== route.name || (takes !== undefined && takes !== carriedBy(route).name)) {
    return failure(
      `${url.href} serves ${show(mounted === route.name ? takes : mounted)}, another declaration.`,
      `Mount each handler on its own handler.path, and deploy both sides with the same declaration.`,
    );
  }
  if (refusal?.code === "BODY_USED") {
    return failure(
      `At ${url.href}, middleware reads the body and keeps nothing for the handler.`,
      "Mount the handler before that middleware.",
    );
  }
  const isCallers = refusal?.detail.includes("among the callers");
  if (isCallers && producer === undefined) {
    return {
      level: "unknown",
      seen: `${url.href} accepts our token, but has "callers", and who produces its messages is not known here.`,
      fix: "Give the doctor the producer's config too.",
    };
  }
  if (refusal) {
    return failure(
      `${url.href} accepts our token, but refuses us: ${refusal.detail}`,
      isCallers
        ? `Add "${producer}" to the handler's "callers" in "${receiver}".`
        : `See that "${receiver}" mounts the handler of "${route.name}" there.`,
    );
  }
  const note = parsed ? " A body parser runs first, so its size limit applies." : "";
  return { level: "ok", seen: `${url.href} takes "${takes}", and accepts our token.${note}` };
}

/** Judges an answer that is not a handler's account of itself. */
export function judgeStatus({ url, receiver, isPushed }: Target, heard: Heard): Finding {
  const { status, problem } = heard;
  const answers = `${url.href} answers ${status}`;
  if (status < 300 && heard.isPage) {
    const outcome = isPushed
      ? "The broker takes that for an acknowledgement, so messages would be lost."
      : "Messages are not delivered while it does.";
    return failure(
      `${answers} with a web page, as a catch-all route or a login page does. ${outcome}`,
      `Deploy the handler in "${receiver}" and mount it before that page, or correct the base path in "urls".`,
    );
  }
  if (status < 300) {
    return failure(
      `${answers} to a request that is no message. A message would count as delivered, handled or not.`,
      "Mount the handler before any catch-all route. A receiver of your own must refuse an unknown ce-type.",
    );
  }
  if (status < 400) {
    // A login page's query may hold a secret.
    const to = show(heard.location?.split(/[?#]/)[0] ?? "nowhere");
    const outcome = isPushed
      ? "The broker may follow it, and messages are lost if a page answers there."
      : "Deliveries follow none.";
    return failure(
      `${answers}, a redirect to ${to}. ${outcome}`,
      `Put the final address in "urls", or exempt the route from the redirect.`,
    );
  }
  if (status === 404 || status === 405) {
    return failure(
      `${answers}: no handler is mounted there for POST.`,
      `Mount it in "${receiver}" with app.post(handler.path, …), or correct the base path in "urls".`,
    );
  }
  if (status === 403) {
    return failure(
      `${answers}, and not from twinbox: a gateway, middleware or another kind of receiver refuses us.`,
      "Let this service through there. The handler verifies the token itself.",
    );
  }
  if (status === 429 || status >= 500) {
    const detail = problem ? `: ${problem.detail}` : ".";
    return failure(answers + detail, `See the log of "${receiver}", and of any proxy before it.`);
  }
  return unconfirmed(url, status);
}

export function keepsNoDeadLetters({ url, route, receiver }: Target): Finding {
  const way =
    route.kind === "command"
      ? `list "${receiver}" in "direct" of the sender's broker`
      : "subscribe with a twinbox handler that sends it a command";
  return failure(
    `What answers at ${url.href} is no twinbox handler, so nobody keeps its dead letters. The broker would delete a message that keeps failing.`,
    `Mount the handler there. For a receiver that does not run twinbox, ${way}.`,
  );
}

export function unconfirmed(url: URL, status: number): Finding {
  return {
    level: "unknown",
    seen: `${url.href} does not refuse our token, but answers ${status}, so what is mounted there cannot be told.`,
    fix: "For a twinbox handler, see that it is mounted there, before other middleware. Have a receiver of your own answer the probe, as formats.md describes.",
  };
}

/** The handler answered a probe with no body, so what stops one with a body stands before it. */
export function judgeStoppedBody({ url }: Target, { status }: Heard): Finding {
  return failure(
    `${url.href} answers ${status} once a request has a JSON body: a body parser or a proxy is in the way.`,
    "Mount the handler before it.",
  );
}
