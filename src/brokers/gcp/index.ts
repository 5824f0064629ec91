export type { PublisherClient, SubscriberClient, TasksBetaClient, TasksClient } from "./clients.js";
export { gcp, type GcpOptions } from "./gcp-broker.js";
export { googleIdentity, type GoogleIdentityOptions } from "./google-identity.js";
export type { Resources } from "./resources.js";
