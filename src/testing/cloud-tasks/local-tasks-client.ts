import type { CloudTasksClient, v2beta3 } from "@google-cloud/tasks";
import type { ClientOptions } from "google-gax";
import { show, TwinboxError } from "../../contracts/errors.js";
import { isLoopback } from "../../identity/development-key.js";
import { loadPeer } from "./peer.js";

/** The official client for the server at `host`, such as `"127.0.0.1:8123"`. */
export async function localTasksClient(host: string): Promise<CloudTasksClient> {
  const options = await optionsFor(host);
  return new (await loadPeer()).tasks.CloudTasksClient(options);
}

/** Likewise, for `tasksBeta` of `gcp()`. */
export async function localTasksBetaClient(host: string): Promise<v2beta3.CloudTasksClient> {
  const options = await optionsFor(host);
  return new (await loadPeer()).tasks.v2beta3.CloudTasksClient(options);
}

async function optionsFor(host: string): Promise<ClientOptions> {
  const url = URL.canParse(`grpc://${host}`) && new URL(`grpc://${host}`);
  if (!url || !url.port || !isLoopback(url)) {
    throw new TwinboxError(
      "INVALID_OPTION",
      `host is ${show(host)}. Use a loopback address and port, such as "127.0.0.1:8123".`,
    );
  }
  const { gax } = await loadPeer();
  return {
    apiEndpoint: url.hostname,
    port: Number(url.port),
    sslCreds: gax.grpc.credentials.createInsecure(),
    "grpc.enable_http_proxy": 0,
    // Without these two, the client looks for credentials on disk and at the metadata address.
    authClient: new gax.googleAuthLibrary.PassThroughClient(),
    projectId: process.env.GOOGLE_CLOUD_PROJECT ?? "local",
  };
}
