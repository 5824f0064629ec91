export { prometheusRegistry } from "./prometheus-registry.js";
