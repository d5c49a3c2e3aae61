import { closedAtEnd } from '../doubles/double';
import { webhookDouble } from '../doubles/webhook';
import type { TestWorkspace } from '../harness/client';
import { addMember, invite } from '../harness/people';
import { saveChannel } from '../harness/records';
import { logOf, saveQueue, setSecret } from '../harness/tasks';
import { until } from '../harness/until';

export const SECRET = 'the-warehouse-password';

/** A fixture's channel holds this address and key. The port is below those that a system hands out by itself. */
export const sceneWebhook = (now?: () => number) =>
  until(() => closedAtEnd(webhookDouble({ port: 28_461, key: Buffer.alloc(24, 'fixture'), now })));

const CHECK = { params: { ok: true }, tasks: { check: { wait: '0s', expect: 'params.ok' } } };

const JOBS = {
  held: {
    params: { region: 'eu' },
    tasks: {
      count: {
        shell: `echo "Zürich $PASSWORD"; echo '{"rows": 42}' > "$BELFRY_OUTPUT"`,
        env: { PASSWORD: '${{ secrets.WAREHOUSE }}' },
      },
      skipped: { needs: 'count', if: 'tasks.count.output.rows > 100', wait: '0s' },
      review: { needs: 'count', gate: { message: 'Load ${{ tasks.count.output.rows }} rows?' } },
      load: {
        needs: 'review',
        script: 'report',
        env: { ROWS: '${{ tasks.count.output.rows }}', AT: '${{ params.region }}', KEY: '${{ secrets.WAREHOUSE }}' },
      },
    },
    overlap: 'queue',
  },
  retrying: { tasks: { only: { shell: 'test "$BELFRY_ATTEMPT" = 2', retry: { times: 1, delay: '20m' } } } },
  interrupted: {
    tasks: {
      only: {
        shell: 'echo "attempt $BELFRY_ATTEMPT"; test "$BELFRY_ATTEMPT" = 2 || sleep 600',
        retry: { times: 1, delay: '1s' },
      },
    },
  },
  blocked: { tasks: { load: { shell: 'exit 3', block: 'on-failure' }, publish: { needs: 'load', wait: '0s' } } },
  shard: { params: { n: 0 }, tasks: { rest: { if: 'params.n > 1', wait: '5m' } } },
  shards: { tasks: { all: { job: 'shard', forEach: [1, 2, 3, 4, 5], parallelism: 2, params: { n: '${{ item }}' } } } },
  remote: { tasks: { only: { shell: 'echo on a worker', queue: 'outside' } } },
  announced: CHECK,
  unannounced: CHECK,
  orders: CHECK,
  customers: CHECK,
  revenue: { ...CHECK, after: ['orders', 'customers'] },
  hourly: { ...CHECK, schedule: '0 * * * *' },
  daily: { schedule: '0 0 * * *', startPaused: true, tasks: { rest: { wait: '5m' } } },
  backup: { heartbeat: { grace: '2d' }, schedule: '0 0 1 1 *' },
};

/** Fills a workspace with one of everything, and leaves work of each kind in mid-flight. */
export async function writeScene(server: { url: string }, ws: TestWorkspace) {
  const call = async (field: string, args: string, fields = '') =>
    (await ws.gql(`mutation ($workspace: String!) { it: ${field}(workspace: $workspace, ${args}) ${fields} }`)).it;
  const hook = await sceneWebhook();
  const member = await addMember(server, ws, 'OPERATOR', 'operator@example.com');
  const invitation = await invite(ws, 'invited@example.com', 'VIEWER');
  await setSecret(ws, 'WAREHOUSE', SECRET);
  await saveQueue(ws, { name: 'outside', limit: 3, servedBy: 'OUTSIDE' });
  const source = JSON.stringify('#!/bin/sh\necho "$ROWS rows to $AT with a key of ${#KEY}"');
  await call('saveScript', `name: "report", source: ${source}`, '{ name }');
  await ws.saveJob({ name: 'hourly', ...CHECK });
  for (const [name, job] of Object.entries(JOBS)) await ws.saveJob({ name, ...job });

  await saveChannel(ws, 'hook', hook);
  await call('saveTopic', 'name: "team", channels: ["hook"]', '{ id }');
  for (const job of ['announced', 'unannounced']) {
    const rule = `name: "${job}", scope: ONE_JOB, job: "${job}", type: ABNORMAL, sendResolved: true,
      maxNotifications: 2, minIntervalMinutes: 30, actions: [{ name: "team", topic: "team" }]`;
    await call('saveNotificationRule', `input: { ${rule} }`, '{ id }');
  }
  const nextYear = new Date(Date.now() + 365 * 86_400_000).toISOString();
  await call('createSilence', `comment: "Known", jobs: ["blocked"], until: "${nextYear}"`, '{ id }');
  const board = await call('createBoard', 'name: "Wall", jobs: ["orders"]', '{ token }');
  const { startUrl } = await call('createStartUrl', 'job: "customers"', '{ startUrl }');
  const { pingUrl } = (await ws.read('job(name: "backup") { pingUrl }')).job;

  async function started(job: string, task: string, state: string, params?: object) {
    const run = await ws.startRun(job, { params, idempotencyKey: `${job}-key` });
    await ws.waitForTask(run, task, state);
    return run;
  }
  const announced = await started('announced', 'check', 'FAILED', { ok: false });
  const [alert] = await hook.untilMessages(1);
  await until(
    async () =>
      (await ws.read('notifications(rule: "announced", statuses: [SENT]) { nodes { id } }')).notifications.nodes.length,
  );
  hook.fail({ status: 503, headers: { 'retry-after': '120' } });
  const runs = {
    announced,
    unannounced: await started('unannounced', 'check', 'FAILED', { ok: false }),
    held: await started('held', 'review', 'BLOCKED', { region: 'us' }),
    queued: await ws.startRun('held'),
    retrying: await started('retrying', 'only', 'RETRY_WAIT'),
    interrupted: await started('interrupted', 'only', 'RUNNING'),
    blocked: await started('blocked', 'load', 'BLOCKED'),
    shards: await started('shards', 'all', 'RUNNING'),
    remote: await started('remote', 'only', 'QUEUED'),
    orders: await started('orders', 'check', 'SUCCESS'),
  };
  const backfill = await call('startBackfill', 'job: "daily", from: "2026-03-01", to: "2026-03-03"', '{ id }');
  await hook.untilRequests(2);
  await until(() => logOf(ws, runs.interrupted));
  await until(async () => (await ws.read('runs(job: "shard") { nodes { id } }')).runs.nodes.length === 3);

  return {
    workspace: { id: ws.id, slug: ws.slug },
    token: ws.token,
    member: { email: member.email, cookie: member.cookie },
    invitation,
    boardToken: board.token,
    startPath: new URL(startUrl).pathname,
    pingPath: new URL(pingUrl).pathname,
    acknowledgeUrl: alert?.data.acknowledgeUrl,
    backfill: backfill.id,
    runs,
  };
}

const TASK = `name kind state attemptCount output startedAt endedAt retryAt hold { after message }
  childCounts { total succeeded going } attempts { number state reason startedAt endedAt } log { text }`;

/** All that people can read of the scene, which every later version must answer alike. */
export const EVERYTHING = `name trusted
  jobs { nodes { id name definition paused schedule timezone params createdAt versions { nodes { version definition createdBy } } } }
  runs { nodes { id state trigger params date scheduledFor createdAt startedAt endedAt jobVersion parentTask backfillId tasks { ${TASK} } } }
  incidents { nodes { id type ruleName summary failureCount openedAt closedAt timeline { at kind text } actionStatuses { action ackState } } }
  notifications { nodes { id kind status ruleName actionName jobName destination message sentAt deliveryAttempts } }
  notificationRules { nodes { id name type enabled maxNotifications sendResolved actions { name topic owner { protocols } } } }
  channels { id name type } topics { id name channels { name } } silences { nodes { id comment jobs until } }
  secrets { name updatedAt } scripts { nodes { name version source } } queues { name limit servedBy }
  members { id email role } invitations { email role } tokens { id name role } boards { id name jobs }
  auditLog(first: 100) { nodes { id action actor target at } }`;
