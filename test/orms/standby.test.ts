import { describeWithPackagesOf } from "../support/own-packages.js";

describeWithPackagesOf("test/orms", "relays that stand by", () => import("./on-standby.js"));
