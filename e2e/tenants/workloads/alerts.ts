import { inParallel } from '../../bench/measure';
import { closedAtEnd } from '../../doubles/double';
import { webhookDouble } from '../../doubles/webhook';
import { saveChannel, saveRuleFor } from '../../harness/records';
import type { Workload } from '../workload';

export const alerts: Workload[] = [
  {
    name: 'rules',
    what: 'Has 190 rules for all jobs, of 20 actions each, and starts 504 runs',
    async setUp({ workspace, size, send, startRun }) {
      await saveChannel(workspace, 'hook', await closedAtEnd(webhookDouble()));
      const actions = Array.from({ length: size(20, 4) }, (_, i) => ({ name: `tell-${i}`, channel: 'hook' }));
      await inParallel(size(190, 5), 4, (i) =>
        send(() => saveRuleFor(workspace, {}, { name: `rule-${i}`, type: 'SUCCESS', actions })),
      );
      await workspace.saveJob({ name: 'trivial', tasks: { only: { wait: '0s' } } });
      const started: string[] = [];
      return {
        start: () =>
          inParallel(size(504, 10), 1, async () => {
            const id = await startRun('trivial');
            if (id) started.push(id);
          }),
        // Runs are decided in order, so the newest record says how far the rules have got.
        async progress() {
          const { notifications } = await send(() => workspace.read('notifications(first: 1) { nodes { runId } }'));
          return { done: started.indexOf(notifications.nodes[0]?.runId) + 1, of: started.length };
        },
      };
    },
  },
];
