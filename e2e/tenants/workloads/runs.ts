import { callTo, siteWith, tasksOf } from '../tenant';
import type { Workload } from '../workload';

const START_BACKFILL = `mutation ($workspace: String!, $to: String!) {
  startBackfill(workspace: $workspace, job: "wide", from: "2020-01-01", to: $to, parallelism: 1000) { id }
}`;
const SERVE_QUEUE = `mutation ($workspace: String!) {
  saveQueue(workspace: $workspace, name: "heap", servedBy: BUILT_IN) { name }
}`;

export const runs: Workload[] = [
  {
    name: 'backfill',
    what: 'Backfills 1,000 days of a job of 10,000 `wait` tasks, all at once',
    async setUp({ workspace, size, send, succeeded }) {
      await workspace.saveJob({ name: 'wide', tasks: tasksOf(size(10_000, 200), () => ({ wait: '1s' })) });
      let days = size(1000, 10);
      const to = new Date(Date.UTC(2020, 0, days)).toISOString().slice(0, 10);
      return {
        async start() {
          if (!(await send(() => workspace.gql(START_BACKFILL, { to })))) days = 0;
        },
        progress: () => succeeded(days),
      };
    },
  },
  {
    name: 'backlog',
    what: 'Hands a backlog of 120,000 `http` tasks to the built-in worker',
    async setUp({ workspace, size, send, startRuns, succeeded }) {
      const task = { ...callTo(await siteWith({})), queue: 'heap' };
      await workspace.saveJob({ name: 'heap', tasks: tasksOf(size(1000, 100), () => task) });
      // They gather on a queue that nobody serves.
      const started = await startRuns('heap', size(120, 5), 1);
      return { start: () => send(() => workspace.gql(SERVE_QUEUE)), progress: () => succeeded(started) };
    },
  },
];
