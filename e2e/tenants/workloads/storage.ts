import { randomBytes } from 'node:crypto';
import { request } from 'undici';
import { until } from '../../harness/until';
import { callTo, siteWith, type Tenant, tasksOf } from '../tenant';
import type { Workload } from '../workload';

const SAVE_SCRIPT = `mutation ($workspace: String!, $source: String!) {
  saveScript(workspace: $workspace, name: "large", source: $source) { name }
}`;

/** Text that PostgreSQL cannot compress. */
const noise = (length: number) => randomBytes(length * 0.75).toString('base64');

const DELETE_HISTORY =
  'mutation ($workspace: String!) { deleteHistory(workspace: $workspace, olderThanDays: 0) { id } }';
const DELETE_WORKSPACE =
  'mutation ($workspace: String!) { deleteWorkspace(workspace: $workspace, confirm: $workspace) }';

/** Leaves finished runs of 10,000 tasks, and others with outputs of 1 MB. */
async function makeHistory({ workspace, size, startRuns, succeeded }: Tenant) {
  const task = callTo(await siteWith(noise(size(1_000_000, 10_000))));
  await workspace.saveJob({ name: 'large', tasks: tasksOf(size(20, 2), () => task) });
  await workspace.saveJob({ name: 'wide', tasks: tasksOf(size(10_000, 20), () => ({ wait: '1s', if: 'false' })) });
  const started = (await startRuns('large', size(6, 2))) + (await startRuns('wide', size(8, 2)));
  await until(async () => (await succeeded(started)).done === started, 120_000);
}

export const storage: Workload[] = [
  {
    name: 'hoard',
    what: 'Stores outputs, params and versions as fast as it can',
    async setUp({ workspace, size, send, startRun, succeeded }) {
      const length = size(1_000_000, 10_000);
      const task = callTo(await siteWith(noise(length)));
      await workspace.saveJob({ name: 'keep', params: { note: '' }, tasks: tasksOf(size(4, 1), () => task) });
      let started = 0;
      async function storeRun() {
        if (await startRun('keep', { note: noise(size(60_000, 1000)) })) started++;
      }
      const storeVersion = () => send(() => workspace.gql(SAVE_SCRIPT, { source: `#!/bin/sh\n# ${noise(length)}` }));
      return { repeat: () => Promise.all([storeRun(), storeVersion()]), progress: () => succeeded(started) };
    },
  },
  {
    name: 'delete-history',
    what: 'Deletes its history of 80,000 tasks and 120 MB of outputs',
    async setUp(tenant) {
      const { workspace, send } = tenant;
      await makeHistory(tenant);
      return {
        start: () => send(() => workspace.gql(DELETE_HISTORY)),
        async progress() {
          const { runs, deletingHistory } = await send(() => workspace.read('deletingHistory runs { nodes { id } }'));
          return { done: Number(!deletingHistory && runs.nodes.length === 2), of: 1 };
        },
      };
    },
  },
  {
    name: 'exports',
    what: 'Exports that history over and over, as often at once as it may',
    async setUp(tenant) {
      const { workspace, server, send } = tenant;
      await makeHistory(tenant);
      const progress = { done: 0, of: 0 };
      async function download() {
        const headers = { authorization: `Bearer ${workspace.token}` };
        const { statusCode, body } = await request(`${server.url}/export/${workspace.slug}`, { headers });
        if (statusCode !== 200) {
          throw Object.assign(new Error(await body.text()), { code: statusCode === 429 ? 'LIMIT_EXCEEDED' : '' });
        }
        for await (const _ of body);
      }
      async function exportOnce() {
        progress.of++;
        await send(download);
        progress.done++;
      }
      return { repeat: () => Promise.all(Array.from({ length: 3 }, exportOnce)), progress: async () => progress };
    },
  },
  {
    name: 'delete-workspace',
    what: 'Deletes its workspace, with that history and 2,000 queued runs of 10,000 tasks',
    async setUp(tenant) {
      const { workspace, size, send, startRuns } = tenant;
      await makeHistory(tenant);
      const tasks = { ask: { gate: {} }, ...tasksOf(size(9999, 20), () => ({ needs: ['ask'], wait: '1s' })) };
      await workspace.saveJob({ name: 'queued', overlap: 'queue', tasks });
      await startRuns('queued', size(2000, 3));
      let done = 0;
      return {
        async start() {
          done = Number((await send(() => workspace.gql(DELETE_WORKSPACE))).deleteWorkspace);
        },
        progress: async () => ({ done, of: 1 }),
      };
    },
  },
];
