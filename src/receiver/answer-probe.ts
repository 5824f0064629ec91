import { carriedBy } from "../contracts/declarations.js";
import { PROBE_HEADER, PROBE_TYPE, type ProbeAnswer } from "../message/probe.js";
import { checkCaller, checkSender, type Door, verify } from "./admit.js";
import type { Answer, Incoming, Reply } from "./incoming.js";
import type { LazyAbort } from "./lazy-abort.js";
import { Problem } from "./problem.js";
import { readBody } from "./read-body.js";

const BODY_BYTES = 1024;
const BODY_WAIT_MS = 10_000;

/** Answers probes itself, so that they reach no handler, inbox or metric, and passes on the rest. */
export function answeringProbes(
  door: Door,
  logRefusal: (problem: Problem) => void,
  answer: Answer,
): Answer {
  async function answerProbe(request: Incoming, abort: LazyAbort): Promise<Reply> {
    let sender: string;
    try {
      sender = await verify(door, request);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      // Only the log says why a token failed. With no token there is nothing to explain.
      if (request.headers.get("authorization") !== null) logRefusal(error);
      return error;
    }
    const body: ProbeAnswer = {
      takes: carriedBy(door.route).name,
      route: door.route.name,
      refusal: await refusalOf(door, request, sender, abort),
      parsed: request.isBodyParsed,
    };
    return { toResponse: () => Response.json(body) };
  }
  return (request, abort) =>
    isProbe(request) ? answerProbe(request, abort) : answer(request, abort);
}

function isProbe({ method, headers }: Incoming): boolean {
  return (
    headers.get(PROBE_HEADER) !== null &&
    String(headers.get("ce-type")).startsWith(PROBE_TYPE) &&
    method === "POST"
  );
}

async function refusalOf(
  door: Door,
  request: Incoming,
  sender: string,
  abort: LazyAbort,
): Promise<ProbeAnswer["refusal"]> {
  const source = request.headers.get("ce-source") ?? sender;
  const timer = abort.timeOutIn(BODY_WAIT_MS);
  try {
    checkSender(door, sender, source);
    await readBody(request, BODY_BYTES, abort);
    checkCaller(door, source);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { code: error.code, detail: error.message };
  } finally {
    clearTimeout(timer);
  }
}
