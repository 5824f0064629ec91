import type { Orphan, Orphans } from "../../ports/broker.js";
import type { Named, NextPage } from "./clients.js";
import { ask, notSeen, type Project } from "./inspection.js";
import type { Resources } from "./resources.js";

const PAGE_SIZE = 1000;
// A project holds 10,000 subscriptions at most, and a page may come short.
const MOST_PAGES = 100;

/** A topic's id does not say whose it is, and a topic holds nothing. */
export async function findOrphans(project: Project, resources: Resources): Promise<Orphans> {
  const start = `${resources.service}--`;
  const [, projectId, , location] = project.region.split("/");

  async function undeclared(
    declared: Readonly<Record<string, { id: string }>>,
    list: (pageToken: string) => Promise<readonly [Named[], NextPage, ...unknown[]]>,
  ): Promise<string[]> {
    const ids = new Set(Object.values(declared).map(({ id }) => id));
    const found: string[] = [];
    let pageToken = "";
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      const [page, next] = await list(pageToken);
      const listed = page.map(({ name }) => String(name?.split("/").at(-1)));
      found.push(...listed.filter((id) => id.startsWith(start) && !ids.has(id)));
      pageToken = next?.pageToken ?? "";
      if (!pageToken) return found;
    }
    throw new Error(`it has more than ${MOST_PAGES} pages`);
  }

  async function queues(): Promise<Orphan[]> {
    const ids = await undeclared(resources.queues, (pageToken) =>
      ask(project.tasksBeta, (client, options) =>
        client.listQueues({ parent: project.region, pageSize: PAGE_SIZE, pageToken }, options),
      ),
    );
    return Promise.all(
      ids.map(async (id) => ({
        name: id.slice(start.length),
        resource: `The Cloud Tasks queue ${id}`,
        messages: await tasksIn(project, `${project.region}/queues/${id}`),
        fix:
          `Keep its receiver's route until it is empty. Then take it out of Terraform's state, and ` +
          `run "gcloud tasks queues delete ${id} --location ${location} --project ${projectId}".`,
      })),
    );
  }

  async function subscriptions(): Promise<Orphan[]> {
    const ids = await undeclared(resources.subscriptions, (pageToken) =>
      ask(project.subscriber, (client, options) =>
        client.listSubscriptions(
          { project: project.name, pageSize: PAGE_SIZE, pageToken },
          options,
        ),
      ),
    );
    return ids.map((id) => ({
      name: id.slice(start.length),
      resource: `The Pub/Sub subscription ${id}`,
      // Only Cloud Monitoring has the figure.
      messages: null,
      fix:
        `It collects every event of its topic. To handle them, declare it again. To drop them, take ` +
        `it out of Terraform's state, and run "gcloud pubsub subscriptions delete ${id} --project ${projectId}".`,
    }));
  }

  const unseen: Orphans["unseen"][number][] = [];
  const noting = (title: string, permission: string) => (error: unknown) => {
    unseen.push(notSeen(title, permission, error));
    return [];
  };
  const found = await Promise.all([
    queues().catch(noting("The list of Cloud Tasks queues", "cloudtasks.queues.list")),
    subscriptions().catch(noting("The list of Pub/Sub subscriptions", "pubsub.subscriptions.list")),
  ]);
  return { found: found.flat(), unseen };
}

function tasksIn({ tasksBeta }: Project, name: string): Promise<number | null> {
  const request = { name, readMask: { paths: ["stats"] } };
  return ask(tasksBeta, (client, options) => client.getQueue(request, options)).then(
    ([{ stats }]) => (stats ? Number(stats.tasksCount ?? 0) : null),
    () => null,
  );
}
