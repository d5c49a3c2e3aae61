import { inParallel } from '../../bench/measure';
import { ADMIN_TOKEN, clientOf } from '../../harness/client';
import type { Tenant } from '../tenant';
import type { Workload } from '../workload';

const AT_ONCE = { only: { wait: '0s' } };
const everySecond = (i: number) => ({ name: `tick-${i}`, schedule: '* * * * * *', tasks: AT_ONCE });
const SLOTS_OF_EVERY_SECOND = 10_000 * 3600;
const START_BACKFILL = `mutation ($workspace: String!, $to: String!) {
  startBackfill(workspace: $workspace, job: "weekly", from: "1970-01-01", to: $to) { id }
}`;
const CANCEL_BACKFILL =
  'mutation ($workspace: String!, $id: ID!) { cancelBackfill(workspace: $workspace, backfill: $id) { id } }';

const administer = ({ server, workspace, send }: Tenant, mutation: string, args = '', fields = '') =>
  send(() =>
    clientOf(server, ADMIN_TOKEN).gql(`mutation { ${mutation}(workspace: "${workspace.slug}" ${args}) ${fields} }`),
  );

/** Null restores the default. */
const setSlotQuota = (tenant: Tenant, slots: number | null) =>
  administer(tenant, 'setQuotas', `quotas: { slotsPerHour: ${slots} }`, '{ id }');

/** In ten requests at once, since jobs that are already running would slow the saving of the rest. */
async function saveAtOnce({ saveJobs }: Tenant, count: number, job: (i: number) => object) {
  const each = count / 10;
  const saves = Array.from({ length: 10 }, (_, part) => saveJobs(each, (i) => job(part * each + i)));
  return (await Promise.all(saves)).reduce((sum, saved) => sum + saved);
}

/** A workload of jobs that start by themselves once they are saved. It is done when as many runs have succeeded. */
const selfStarting = (job: (i: number) => object, count: [number, number]): Workload['setUp'] =>
  async function setUp(tenant) {
    let saved = 0;
    return {
      async start() {
        saved = await saveAtOnce(tenant, tenant.size(...count), job);
      },
      progress: () => tenant.succeeded(saved),
    };
  };

export const schedules: Workload[] = [
  {
    name: 'every-second',
    what: 'Has 10,000 schedules that fire every second, under a quota that allows them',
    async setUp(tenant) {
      await setSlotQuota(tenant, SLOTS_OF_EVERY_SECOND);
      // Beside the other workloads, saving them would take the whole trial.
      const saved = await saveAtOnce(tenant, tenant.size(10_000, 20), everySecond);
      await administer(tenant, 'suspendWorkspace', 'reason: "Until the trial begins"', '{ reason }');
      return { start: () => administer(tenant, 'resumeWorkspace'), progress: () => tenant.succeeded(saved) };
    },
  },
  {
    name: 'over-the-rate',
    what: 'Has 10,000 schedules that fire every second, under the default quota',
    async setUp(tenant) {
      let saved = 0;
      await setSlotQuota(tenant, SLOTS_OF_EVERY_SECOND);
      return {
        async start() {
          saved = await saveAtOnce(tenant, tenant.size(10_000, 10), everySecond);
          await setSlotQuota(tenant, tenant.size(null, 7200));
        },
        progress: () => tenant.succeeded(saved),
      };
    },
  },
  {
    name: 'restarts',
    what: 'Has 10,000 continuous jobs that end at once',
    setUp: selfStarting((i) => ({ name: `again-${i}`, continuous: true, tasks: AT_ONCE }), [10_000, 10]),
  },
  {
    name: 'fan',
    what: 'Runs a job five times that has 9,999 others after it',
    async setUp({ workspace, size, saveJobs, startRuns, succeeded }) {
      await workspace.saveJob({ name: 'first', tasks: AT_ONCE });
      const after = await saveJobs(size(9999, 5), (i) => ({ name: `after-${i}`, after: ['first'], tasks: AT_ONCE }));
      let started = 0;
      return {
        async start() {
          started = await startRuns('first', size(5, 2));
        },
        progress: () => succeeded(started * (1 + after)),
      };
    },
  },
  {
    name: 'waiting-slots',
    what: 'Has 270 schedules that fire every second, and wait for 100 upstream jobs with rare slots',
    async setUp(tenant) {
      const after = Array.from({ length: tenant.size(100, 2) }, (_, i) => `rare-${i}`);
      const rare = (i: number) => `${i % 60} ${i % 24} * 2 1#5`;
      await tenant.saveJobs(after.length, (i) => ({
        name: after[i],
        schedule: rare(i),
        timezone: 'America/New_York',
        tasks: AT_ONCE,
      }));
      const count = tenant.size(270, 1);
      return {
        start: () => tenant.saveJobs(count, (i) => ({ ...everySecond(i), after })),
        async progress() {
          const read = () => tenant.workspace.read(`runs(first: ${count}, states: [FAILED]) { nodes { id } }`);
          return { done: (await tenant.send(read)).runs.nodes.length, of: count };
        },
      };
    },
  },
  {
    name: 'cancelled-backfills',
    what: 'Starts and cancels backfills of 10,000 weekly slots, eight at a time',
    async setUp({ workspace, size, send }) {
      const job = { name: 'weekly', schedule: '@weekly', timezone: 'Europe/London', tasks: { only: { wait: '1h' } } };
      await workspace.saveJob(job, { paused: true });
      const to = size('2161-01-01', '1970-03-01');
      const progress = { done: 0, of: 0 };
      async function startAndCancel() {
        const started = await send(() => workspace.gql(START_BACKFILL, { to }));
        if (!started) return;
        progress.of++;
        await send(() => workspace.gql(CANCEL_BACKFILL, started.startBackfill));
        progress.done++;
      }
      const atOnce = size(8, 1);
      return { repeat: () => inParallel(atOnce, atOnce, startAndCancel), progress: async () => progress };
    },
  },
];
