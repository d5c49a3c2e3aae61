import { callTo, siteWith, tasksOf } from '../tenant';
import type { Workload } from '../workload';

/** Just under 1 MB as JSON. */
const ORDERS = Array.from({ length: 10_000 }, (_, id) => ({
  id,
  customer: `Customer ${id}`,
  total: id + 0.25,
  paid: id % 2 === 0,
  tags: ['web', 'standard'],
}));

export const tasks: Workload[] = [
  {
    name: 'large-answers',
    what: 'Runs 2,000 `http` tasks that each get 1 MB of JSON',
    async setUp({ workspace, size, startRuns, succeeded }) {
      const task = callTo(await siteWith(ORDERS));
      await workspace.saveJob({ name: 'fetch', tasks: tasksOf(size(200, 5), () => task) });
      let started = 0;
      return {
        async start() {
          started = await startRuns('fetch', size(10, 2));
        },
        progress: () => succeeded(started),
      };
    },
  },
];
