import { callTo, siteWith, tasksOf } from '../tenant';
import type { Workload } from '../workload';

const START_BACKFILL = `mutation ($workspace: String!, $to: String!) {
  startBackfill(workspace: $workspace, job: "wide", from: "2020-01-01", to: $to, parallelism: 1000) { id }
}`;
const SERVE_QUEUE = `mutation ($workspace: String!) {
  saveQueue(workspace: $workspace, name: "heap", servedBy: BUILT_IN) { name }
}`;
const control = (name: string) =>
  `mutation ($workspace: String!, $run: ID!) { ${name}(workspace: $workspace, run: $run) { id } }`;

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
    name: 'controls',
    what: 'Cancels and reruns a run of 10,000 tasks, with 100,000 needs and 5,000 conditions that are decided at once',
    async setUp({ workspace, size, send, startRun }) {
      const half = size(5000, 100);
      const task = (i: number) =>
        i < half
          ? { wait: '1h', if: `params.day != ${i} || run.trigger in ["BACKFILL", "TEST"] && params.day * 2 < ${i}` }
          : { wait: '1h', needs: Array.from({ length: 20 }, (_, k) => `t${i - 1 - k * 3}`) };
      await workspace.saveJob({ name: 'dense', params: { day: -1 }, tasks: tasksOf(2 * half, task) });
      const run = await startRun('dense');
      const progress = { done: 0, of: 0 };
      return {
        async repeat(round) {
          progress.of++;
          await send(() => workspace.gql(control(round % 2 ? 'rerun' : 'cancelRun'), { run })).catch((error) => {
            // A request that was sent again after a restart may have been carried out the first time.
            if (error.code !== 'CONFLICT') throw error;
          });
          progress.done++;
        },
        progress: async () => progress,
      };
    },
  },
  {
    name: 'children',
    what: 'Runs 1,000 `job` tasks whose children go five deep, and a `forEach` of 10,000, all with 60 KB of params',
    async setUp({ workspace, size, startRun, succeeded }) {
      const params = { text: 'x'.repeat(60_000) };
      const calling = (job: string) => ({ job, params: { text: '${{ params.text }}' } });
      await workspace.saveJob({ name: 'level-5', params, tasks: { nap: { wait: '0s' } } });
      for (const level of [4, 3, 2, 1])
        await workspace.saveJob({ name: `level-${level}`, params, tasks: { call: calling(`level-${level + 1}`) } });
      const [deep, wide] = [size(1000, 3), size(10_000, 20)];
      const each = { ...calling('level-5'), forEach: Array.from({ length: wide }, (_, i) => i), parallelism: 1000 };
      await workspace.saveJob({ name: 'top', params, tasks: { each, ...tasksOf(deep, () => calling('level-1')) } });
      return { start: () => startRun('top'), progress: () => succeeded(1 + 5 * deep + wide) };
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
