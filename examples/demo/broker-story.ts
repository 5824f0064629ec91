import type { Child } from "./processes.js";
import { BATCH, type castSignUp, say } from "./sign-up-cast.js";
import { waitUntilDelivered } from "./stage.js";
import { waitUntilHandled } from "./wait-until-handled.js";
import { waitUntil } from "./wait-until.js";

// The most that the Pub/Sub emulator sends to one subscription at once.
const DELIVERIES_IN_FLIGHT = 2;

/** What differs between the clouds. The first three are names, for the narration. */
export interface Cloud {
  readonly broker: string;
  /** What hands identity's events to the broker. */
  readonly publisher: string;
  /** What posts an event to a subscriber. */
  readonly eventCarrier: string;
  /** Starts all that the first three subscribers need but identity's server. Gives points' receiver. */
  startSubscribers(): Promise<Child>;
  restartPoints(): Promise<Child>;
  /**
   * For a carrier that finds a cut-off delivery in the subscriber's inbox, and so drops it without
   * another request. Resolves once it has.
   */
  waitUntilPointsIsSettled?(): Promise<void>;
  /** Keeps the broker's confirmations from the publisher, and gives the function that ends that. */
  withholdAnswers(): () => void;
  startPublisher(): Promise<Child>;
  replacePublisher(): Promise<void>;
}

/** Sign-up with a managed broker, where the ones to kill are the publisher and a receiver. */
export async function playThroughBroker(
  cast: Awaited<ReturnType<typeof castSignUp>>,
  cloud: Cloud,
) {
  const { identity, points, notification, analytics } = cast;
  const { broker, publisher, eventCarrier } = cloud;
  const firstThree = [identity, points, notification];

  await cast.deployFirstThree();
  const [pointsReceiver, identityServer] = await Promise.all([
    cloud.startSubscribers(),
    identity.startServer(),
  ]);
  await cast.signUpBatch();
  say(
    `${BATCH} users signed up at identity (pid ${identityServer.pid}). Their events wait in its outbox.`,
  );

  const answerAgain = cloud.withholdAnswers();
  const doomed = await cloud.startPublisher();
  await waitUntilHandled(firstThree, { events: BATCH, repeats: 0 });
  say(
    `Its ${publisher} (pid ${doomed.pid}) has published them, but ${broker}'s answer is held back.`,
  );
  await doomed.kill();
  answerAgain();
  const { pending: unmarked } = await identity.service.status();
  say(`SIGKILL to the ${publisher} of identity, with ${unmarked} events published and not marked.`);
  await cloud.replacePublisher();
  await waitUntilDelivered(identity.service);
  await waitUntilHandled(firstThree, { events: BATCH, repeats: BATCH });
  say("They are published again, and each subscriber's inbox has answered for its handler.");

  await cast.addAnalytics();

  const held = points.holdAnswers();
  await cast.signUpBatch();
  await waitUntil("points has opened more accounts", () => held.keys.size >= DELIVERIES_IN_FLIGHT);
  say(
    `${BATCH} more signed up. Points is opening their accounts, but ${eventCarrier} has not heard yet.`,
  );
  await pointsReceiver.kill();
  held.lose();
  const acceptedByThen = points.acceptedKeys().length;
  say(`SIGKILL to the receiver, points, with ${held.keys.size} deliveries in mid-flight.`);
  say(
    `Points is back (pid ${(await cloud.restartPoints()).pid}), and ${eventCarrier} keeps trying.`,
  );

  const repeated = cloud.waitUntilPointsIsSettled ? [] : [...held.keys];
  await waitUntil("the deliveries that were cut off have come again", () => {
    const since = points.acceptedKeys().slice(acceptedByThen);
    return repeated.every((key) => since.includes(key));
  });
  const inFlight = { points: BATCH + repeated.length, others: BATCH };
  await waitUntilHandled([points], { events: 2 * BATCH, repeats: inFlight.points });
  await waitUntilHandled([identity, notification], { events: 2 * BATCH, repeats: BATCH });
  await waitUntilHandled([analytics], { events: BATCH, repeats: 0 });
  await cloud.waitUntilPointsIsSettled?.();
  say(
    `The rest have arrived, and the inbox of points has settled the ${held.keys.size} that were cut off.`,
  );

  return cast.evidence(inFlight);
}
