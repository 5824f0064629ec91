import { gcp, type Resources } from "twinbox/gcp";
import { wiringOf } from "../../src/service/wiring.js";

// The layer below startLocalGoogle() of twinbox/testing: it takes a project's id, and applies
// any part of a service's resources.
export {
  accountOf,
  LOCATION,
  startLocalProject as startLocalGoogle,
} from "../../src/testing/google/local-project.js";

/** For a service that only receives. Given a client, gcp() makes none that would ask Google for orphans. */
export function offlineGcp() {
  const fail = () => Promise.reject(new Error("This test has no Cloud Tasks."));
  const tasks = { initialize: fail, createTask: fail, close: fail };
  return gcp({ project: "acme", location: "europe-west1", tasks });
}

/** What `twinbox terraform` writes for a service. */
export function resourcesOf(service: object): Resources {
  return wiringOf(service, "resourcesOf()").binding.managed!.terraformVariables as Resources;
}
