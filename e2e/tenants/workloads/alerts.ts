import { inParallel } from '../../bench/measure';
import { closedAtEnd } from '../../doubles/double';
import { webhookDouble } from '../../doubles/webhook';
import { saveChannel, saveRuleFor } from '../../harness/records';
import { serve, type Tenant, tasksOf } from '../tenant';
import type { Workload } from '../workload';

const SAVE_TOPIC = `mutation ($workspace: String!, $channels: [String!]!) {
  saveTopic(workspace: $workspace, name: "team", channels: $channels) { name }
}`;

/** Saves rules of 20 actions, each to a topic of channels that never answer. */
async function saveWideRules({ workspace, send }: Tenant, rules: number, size: number, more: object) {
  const origin = await serve((request) => request.resume());
  const channels = Array.from({ length: size }, (_, i) => `hook-${i}`);
  await inParallel(size, 4, (i) =>
    send(() => saveChannel(workspace, `hook-${i}`, { type: 'WEBHOOK', config: { url: `${origin}/${i}` } })),
  );
  await send(() => workspace.gql(SAVE_TOPIC, { channels }));
  const actions = Array.from({ length: 20 }, (_, i) => ({ name: `tell-${i}`, topic: 'team' }));
  for (let i = 0; i < rules; i++) await send(() => saveRuleFor(workspace, {}, { name: `rule-${i}`, actions, ...more }));
}

async function incidentsOf({ workspace, send }: Tenant): Promise<number> {
  return (await send(() => workspace.read('incidents(first: 500) { nodes { id } }'))).incidents.nodes.length;
}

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
  {
    name: 'wide-topic',
    what: 'Has 50 jobs fail, each told with a 10 KB text by 20 actions to a topic of 490 channels that never answer',
    async setUp(tenant) {
      const { size, saveJobs, startRun } = tenant;
      const message = { format: 'TEXT', content: ['$', '{error}'].join('').repeat(1200) };
      await saveWideRules(tenant, 1, size(490, 3), { message });
      const expect = `"${'x'.repeat(900)}" == ""`;
      const jobs = await saveJobs(size(50, 3), (i) => ({ name: `job-${i}`, tasks: { only: { wait: '0s', expect } } }));
      return {
        start: () => inParallel(jobs, 4, (i) => startRun(`job-${i}`)),
        // The default rule opens one too.
        progress: async () => ({ done: await incidentsOf(tenant), of: 2 * jobs }),
      };
    },
  },
  {
    name: 'gates',
    what: 'Holds a run at 10,000 gates, under 190 rules of 20 actions each',
    async setUp(tenant) {
      const { size, saveJobs, startRun } = tenant;
      await saveWideRules(tenant, size(190, 1), 1, { type: 'BLOCKED' });
      await saveJobs(1, () => ({
        name: 'held',
        tasks: tasksOf(size(10_000, 3), () => ({ gate: { message: 'Go on?' } })),
      }));
      return {
        start: () => startRun('held'),
        progress: async () => ({ done: await incidentsOf(tenant), of: size(500, 6) }),
      };
    },
  },
];
