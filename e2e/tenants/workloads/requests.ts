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
];
