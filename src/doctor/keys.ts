import { codeOf, describeError } from "../contracts/errors.js";
import { builtinIdentity } from "../identity/builtin-identity.js";
import { generateKeys } from "../identity/keys.js";
import type { Finding } from "../ports/diagnosis.js";
import type { Credentials } from "../ports/identity.js";
import type { Wiring } from "../service/wiring.js";
import { comesAsRequest, posts } from "./in-process.js";
import { type Visit } from "./patient.js";

const bound = new WeakMap<Wiring, Credentials>();

/** The service's credentials, except that they make no development key. */
export function credentialsOf(wiring: Wiring): Credentials {
  const { identity, service: name, urls } = wiring;
  if (!bound.has(wiring)) bound.set(wiring, identity.bind({ name, urls, isReadOnly: true }));
  return bound.get(wiring)!;
}

/** A token that the service itself would accept. In a cloud, an operator may get another account's. */
export async function ownToken(wiring: Wiring): Promise<string> {
  const credentials = credentialsOf(wiring);
  const token = await credentials.token(wiring.service);
  await credentials.verify(token);
  return token;
}

export async function checkKeys(visit: Visit): Promise<Finding[]> {
  const { wiring } = visit;
  const { service, contract } = wiring;
  try {
    if (posts(visit)) {
      await ownToken(wiring);
      return [
        { level: "ok", seen: `"${service}" can sign a token, and verify it.${keyNote(wiring)}` },
      ];
    }
    if (!contract.receives.some((command) => comesAsRequest(visit, command))) {
      return [
        { level: "ok", seen: `"${service}" posts to no route and has none, so needs no key.` },
      ];
    }
    return [await judgeStranger(wiring)];
  } catch (error) {
    return [keyTrouble(wiring, error)];
  }
}

// A service that only receives may have no key to sign with. Turning a stranger away takes its trusted keys.
async function judgeStranger(wiring: Wiring): Promise<Finding> {
  const { signingKey } = generateKeys("stranger");
  const token = await builtinIdentity({ signingKey, trustedKeys: "" })
    .bind({ name: "stranger", urls: new Map() })
    .token(wiring.service);
  try {
    await credentialsOf(wiring).verify(token);
  } catch (error) {
    if (codeOf(error) !== "UNAUTHENTICATED") throw error;
    return {
      level: "ok",
      seen: `"${wiring.service}" can check tokens, and refuses a stranger's.${keyNote(wiring)}`,
    };
  }
  return {
    level: "failure",
    seen: `"${wiring.service}" accepts a token from a key that was made just now.`,
    fix: "Make its identity verify signatures.",
  };
}

function keyNote(wiring: Wiring): string {
  return credentialsOf(wiring).isDevelopment
    ? " No key is set, so this is the folder's development key."
    : "";
}

function keyTrouble({ service, binding }: Wiring, error: unknown): Finding {
  if (codeOf(error) === "MISSING_KEY" && codeOf((error as Error).cause) === "ENOENT") {
    return {
      level: "unknown",
      seen: "No key is set, and this folder has no development key yet.",
      fix: `Run the doctor in the service's folder once it has started, or with its TWINBOX_SIGNING_KEY and TWINBOX_TRUSTED_KEYS.`,
    };
  }
  return {
    // There the platform hands out the credentials, and an operator's are not the service's.
    level: binding.managed ? "unknown" : "failure",
    seen: `The keys of "${service}" do not work here: ${describeError(error)}`,
    fix: "If they are set where the service runs, run the doctor with the same variables and account.",
  };
}
