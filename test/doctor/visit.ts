import { examine, type DoctorOptions, type Entry } from "../../src/doctor/examine.js";
import type { Service } from "../../src/service/service-types.js";
import { wiringOf } from "../../src/service/wiring.js";

/** The doctor's findings about the first service. Each reads "level: seen | fix". */
export async function visit(services: object | object[], options?: DoctorOptions) {
  const patients = [services].flat().map((service) => ({
    service: service as Service,
    wiring: wiringOf(service, "visit()"),
  }));
  const all = await examine(patients, options);
  const entries = all.filter(({ service }) => service === patients[0]!.wiring.service);
  const of = (check: Entry["check"]) =>
    entries
      .filter((entry) => entry.check === check)
      .map(({ level, seen, fix }) => `${level}: ${seen}${fix ? ` | ${fix}` : ""}`);
  return { entries, of, troubles: entries.filter(({ level }) => level !== "ok") };
}
