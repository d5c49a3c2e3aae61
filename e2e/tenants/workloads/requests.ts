import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'graphql-ws';
import WebSocket from 'ws';
import { inParallel } from '../../bench/measure';
import { atEnd } from '../../harness/cleanup';
import { type Tenant, tasksOf } from '../tenant';
import type { Load, Workload } from '../workload';

/** Keeps sending a request, `atOnce` at a time. Each must be answered or refused. */
function asking({ send }: Tenant, atOnce: number, request: () => Promise<unknown>): Load {
  const progress = { done: 0, of: 0 };
  async function ask() {
    progress.of++;
    if (await send(request)) progress.done++;
    else progress.of--;
  }
  return { repeat: () => Promise.all(Array.from({ length: atOnce }, ask)), progress: async () => progress };
}

const aliases = (count: number, field: string) => Array.from({ length: count }, (_, i) => `a${i}: ${field}`).join(' ');

/** Opens a socket for each 20 subscriptions. None shares its answers with another, and a socket may stop reading. */
async function follow({ workspace, server }: Tenant, count: number, fields: string, reads: boolean) {
  const heard = new Set<number>();
  await inParallel(Math.ceil(count / 20), 4, async (group) => {
    let socket: WebSocket | undefined;
    const client = createClient({
      url: `${server.url.replace('http', 'ws')}/graphql`,
      connectionParams: { authorization: `Bearer ${workspace.token}` },
      webSocketImpl: WebSocket,
      retryAttempts: 0,
      on: {
        opened(opened) {
          socket = opened as WebSocket;
        },
      },
    });
    atEnd(() => socket?.terminate());
    for (let i = group * 20; i < Math.min(count, (group + 1) * 20); i++) {
      const query = `subscription { runStatus(workspace: "${workspace.slug}", after: "0") { a${i}: cursor ${fields} } }`;
      client.subscribe({ query }, { next: () => heard.add(i), error: () => heard.add(i), complete() {} });
    }
    await client.iterate({ query: '{ __typename }' }).next();
    if (!reads) socket?.pause();
    // Stays within the workspace's request rate.
    if (count > 100) await sleep(500);
  });
  return heard;
}

export const requests: Workload[] = [
  {
    name: 'previews',
    what: 'As a viewer, previews a rare schedule under 500 aliases',
    async setUp(tenant) {
      const viewer = await tenant.workspace.as('VIEWER');
      const preview = 'schedulePreview(cron: "0 0 * 2 1#5", timezone: "America/New_York", count: 100)';
      return asking(tenant, 1, () => viewer.gql(`{ ${aliases(tenant.size(500, 3), preview)} }`));
    },
  },
  {
    name: 'task-lists',
    what: 'Sends eight queries at once for the tasks and controls of 30 runs of 10,000 tasks',
    async setUp(tenant) {
      const { workspace, size, startRuns } = tenant;
      const tasks = tasksOf(size(10_000, 100), (i) => ({ wait: '1h', needs: i > 0 ? ['t0'] : [] }));
      await workspace.saveJob({ name: 'wide', tasks });
      await startRuns('wide', size(30, 3), 1);
      return asking(tenant, 8, () => workspace.read('runs(first: 30) { nodes { tasks { name state controls } } }'));
    },
  },
  {
    name: 'long-requests',
    what: 'Sends four requests at once, each a new query of 48,000 tokens with 7 MB of empty objects as a variable',
    async setUp(tenant) {
      const { workspace, size } = tenant;
      const padding = Array(size(2_400_000, 50_000)).fill({});
      const field = `runs(first: 0, states: [${'FAILED '.repeat(size(150, 1))}]) { nodes { id } }`;
      let sent = 0;
      const query = () =>
        `query q${sent++} { workspace(slug: "${workspace.slug}") { ${aliases(size(290, 3), field)} } }`;
      return asking(tenant, 4, () => workspace.gql(query(), { padding }));
    },
  },
  {
    name: 'large-definitions',
    what: 'Saves and reads back definitions of 10,000 tasks and nearly 1,000,000 tokens, four at once',
    async setUp(tenant) {
      const { workspace, size } = tenant;
      const body = Array(32).fill(1);
      const tasks = tasksOf(size(10_000, 100), () => ({ http: { url: 'https://example.com', method: 'POST', body } }));
      let saved = 0;
      return asking(tenant, size(4, 1), async () => {
        await workspace.saveJob({ name: `large-${saved++}`, tasks });
        return workspace.read('jobs(first: 10) { nodes { definition tasks { name } } }');
      });
    },
  },
  {
    name: 'subscriptions',
    what: 'Opens 2,000 different subscriptions from the first cursor, half of them unread, that replay a run of 10,000 tasks and 200 others',
    async setUp(tenant) {
      const { size, startRun, startRuns, workspace } = tenant;
      await workspace.saveJob({ name: 'narrow', tasks: { only: { wait: '1h' } } });
      const tasks = tasksOf(size(10_000, 1000), () => ({ wait: '1h' }));
      await workspace.saveJob({ name: 'wide', tasks });
      await startRun('wide');
      await startRuns('narrow', size(200, 3));
      const [each, fields] = [size(1000, 3), 'run { id job { name } } changedTasks { name state }'];
      let heard = new Set<number>();
      return {
        async start() {
          await follow(tenant, each, `b: cursor ${fields}`, false);
          heard = await follow(tenant, each, fields, true);
        },
        progress: async () => ({ done: heard.size, of: each }),
      };
    },
  },
];
