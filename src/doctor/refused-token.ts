import { decodeJwt, decodeProtectedHeader, type JWTPayload } from "jose";
import ms from "ms";
import { codeOf, describeError } from "../contracts/errors.js";
import type { Finding } from "../ports/diagnosis.js";
import type { Wiring } from "../service/wiring.js";
import { credentialsOf } from "./keys.js";
import { peerNamed, type Visit } from "./patient.js";
import { checksType, type Heard, type Probe, sendBareProbe } from "./probe.js";

const CLOCK_TOLERANCE_MS = 30_000;

/** A receiver gives no reason for a 401, since the caller is unverified. So it is worked out here. */
export async function explainRefusedToken(
  visit: Visit,
  receiver: string,
  probe: Probe & { readonly token: string },
  { clockAhead = 0, problem }: Heard,
): Promise<Finding> {
  const refused = (why: string, fix: string): Finding => ({
    level: "failure",
    seen: `${probe.url.origin} refuses our token${why}.`,
    fix,
  });
  const { claims, keyId } = readToken(probe.token);
  const { exp = Infinity, iat = 0 } = claims;
  const theirNow = Date.now() + clockAhead;
  if (theirNow > exp * 1000 + CLOCK_TOLERANCE_MS) {
    return refused(
      `: its clock is ${ms(clockAhead)} ahead, so the token has expired there`,
      SET_CLOCKS,
    );
  }

  const resident = await whoLivesThere(visit, receiver, probe);
  if (resident) {
    return refused(
      `: it is the service "${resident}", and the token's audience is "${receiver}"`,
      `Correct the entry of "${receiver}" in "urls".`,
    );
  }

  const { service } = visit.wiring;
  const peer = peerNamed(visit, receiver);
  const keysForAll = `give every service its keys from "twinbox keygen"`;
  if (credentialsOf(visit.wiring).isDevelopment) {
    return refused(
      ", which is signed with this folder's development key. No other folder or deployment may trust that key",
      `If "${receiver}" is deployed, run the doctor with the TWINBOX_SIGNING_KEY of "${service}". In development, start both services in one folder with no keys set, or ${keysForAll}. If they run that way already, check "urls".`,
    );
  }
  if (peer && credentialsOf(peer).isDevelopment) {
    return refused(
      `: by its config here, "${receiver}" has no keys set, and so takes only its folder's development key`,
      `If "${receiver}" is deployed, run the doctor with its variables too. In development, start both services in one folder with no keys set, or ${keysForAll}.`,
    );
  }

  const unlessDeveloping = peer
    ? ""
    : ` If "${receiver}" has no keys set yet, that turns its development key off, so first ${keysForAll}.`;
  const trust =
    claims.iss === "twinbox"
      ? `Add twinbox-public:${service}:${keyId} to TWINBOX_TRUSTED_KEYS of "${receiver}", and restart it.${unlessDeveloping}`
      : `See that the identity of "${receiver}" trusts this service's account.`;
  const reason = peer && (await localRefusal(peer, probe.token));
  if (reason)
    return refused(`, as the config of "${receiver}" does. ${reason.replace(/\.$/, "")}`, trust);
  // twinbox takes a token from the future, but other verifiers do not.
  const isEarly = theirNow < iat * 1000 - CLOCK_TOLERANCE_MS;
  const clock = isEarly ? `its clock is ${ms(-clockAhead)} behind, or ` : "";
  const gateway = problem?.code === "UNAUTHENTICATED" ? "" : ", or a gateway stands before it";
  return refused(
    `: ${clock}it does not trust our key, or is not "${receiver}"${gateway}`,
    `${isEarly ? `${SET_CLOCKS} ` : ""}${trust} If the key is trusted already, check "urls". The receiver's log has the reason.`,
  );
}

const SET_CLOCKS = "Set both hosts' clocks by NTP.";

// An identity of the user's own may give tokens that are no JWT.
function readToken(token: string): { claims: JWTPayload; keyId?: string | undefined } {
  try {
    return { claims: decodeJwt(token), keyId: decodeProtectedHeader(token).kid };
  } catch {
    return { claims: {} };
  }
}

/** Tries only services whose own URL this is, so that no token goes where it does not belong. */
async function whoLivesThere(
  { wiring, peers }: Visit,
  receiver: string,
  probe: Probe,
): Promise<string | undefined> {
  const declared = peers.map(({ service, urls }) => [service, urls.get(service)] as const);
  const neighbours = [...wiring.urls, ...declared]
    .filter(([name, base]) => name !== receiver && base === wiring.urls.get(receiver))
    .map(([name]) => name);
  for (const name of new Set(neighbours)) {
    const heard = await credentialsOf(wiring)
      .token(name)
      .then((token) => sendBareProbe({ ...probe, token }))
      .catch(() => undefined);
    if (heard && checksType(heard)) return name;
  }
}

async function localRefusal(peer: Wiring, token: string): Promise<string | undefined> {
  try {
    await credentialsOf(peer).verify(token);
  } catch (error) {
    if (codeOf(error) === "UNAUTHENTICATED") return describeError(error);
  }
}
