import { closedAtEnd } from '../doubles/double';
import { webhookDouble } from '../doubles/webhook';
import type { TestBelfry } from './belfry';
import type { TestWorkspace } from './client';
import { until } from './until';

const RECORD =
  'id createdAt kind type outcome status reason manual ruleName actionName jobName destination runId incidentId message';
export const ACTION_STATUS = `action ackState acknowledgedBy lastExecution { at successful reason }
  lastSuccessfulExecution { at } lastThrottle { at reason }`;

/** Fails at once if the param `ok` is false, and needs no worker. */
export const CHECK = { check: { wait: '0s', expect: 'params.ok' } };

/** Calls a mutation of the workspace, with the types of its arguments taken from the server's schema. */
export function mutation(
  belfry: TestBelfry,
  caller: Pick<TestWorkspace, 'gql'>,
  name: string,
  args: object,
  fields = '',
) {
  const declared = belfry.schema.getMutationType()?.getFields()[name]?.args ?? [];
  const used = declared.filter((arg) => arg.name === 'workspace' || arg.name in args);
  const variables = used.map((arg) => `$${arg.name}: ${arg.type}`);
  const passed = used.map((arg) => `${arg.name}: $${arg.name}`);
  return caller
    .gql(`mutation (${variables}) { ${name}(${passed}) ${fields && `{ ${fields} }`} }`, { ...args })
    .then((data) => data[name]);
}

/** A workspace without its default rules, and with a webhook channel `hook`. */
export async function rulesWorkspace(belfry: TestBelfry, { defaults = false } = {}) {
  const ws = await belfry.workspace();
  const call = (name: string, args: object, fields?: string) => mutation(belfry, ws, name, args, fields);
  async function channel<Double extends { type: string; config: object }>(
    name: string,
    double: Double,
    sendOn = 'ALL',
  ) {
    await call('saveChannel', { input: { name, type: double.type, config: double.config, sendOn } }, 'id');
    return double;
  }
  const webhook = async (name: string, sendOn?: string) => channel(name, await closedAtEnd(webhookDouble()), sendOn);
  if (!defaults) await call('deleteNotificationRules', { rules: ['Failed runs', 'Held runs', 'Long waits'] });

  /** Oldest first, once everything has been decided and nothing is being delivered. */
  async function records(filter = '') {
    await belfry.settle();
    await until(
      async () =>
        (await ws.read('notifications(statuses: [PENDING]) { nodes { id } }')).notifications.nodes.length === 0,
    );
    return (await ws.read(`notifications(first: 500 ${filter}) { nodes { ${RECORD} } }`)).notifications.nodes.reverse();
  }

  async function runToEnd(job: string, ok: boolean, options?: { test?: boolean }) {
    const id = await ws.startRun(job, { params: { ok }, ...options });
    await ws.waitForRun(id, ok ? 'SUCCESS' : 'FAILED');
    await records();
    return id;
  }

  return {
    ...ws,
    call,
    channel,
    webhook,
    hook: await webhook('hook'),
    records,
    /** Each record as "HH:MM STATUS", followed by these fields. */
    async story(...fields: string[]): Promise<string[]> {
      return (await records()).map((record: Record<string, string>) =>
        [record.createdAt?.slice(11, 16), record.status, ...fields.map((field) => record[field])].join(' '),
      );
    },
    job: (name: string, more: object = {}) => ws.saveJob({ name, params: { ok: true }, tasks: CHECK, ...more }),
    /** Default: an ABNORMAL rule `alerts` for all jobs, whose action `main` posts to `hook`. */
    rule: (input: object = {}) => call('saveNotificationRule', { input: ruleInput(input) }, 'id name enabled'),
    fail: (job: string, options?: { test?: boolean }) => runToEnd(job, false, options),
    succeed: (job: string, options?: { test?: boolean }) => runToEnd(job, true, options),
    async incidents(fields = 'id type failureCount closedAt job { name }') {
      await belfry.settle();
      return (await ws.read(`incidents(first: 500) { nodes { ${fields} } }`)).incidents.nodes.reverse();
    },
    statuses: async (job: string, rule = 'alerts') =>
      (await ws.read(`notificationRule(name: "${rule}") { actionStatuses(job: "${job}") { ${ACTION_STATUS} } }`))
        .notificationRule.actionStatuses,
  };
}

export const ruleInput = (input: object) => ({
  name: 'alerts',
  scope: 'job' in input ? 'ONE_JOB' : 'ALL_JOBS',
  type: 'ABNORMAL',
  actions: [{ name: 'main', channel: 'hook' }],
  ...input,
});

/** Moves a frozen clock, in one step, to this time of a day on which nothing has happened yet. */
export async function nextDay(belfry: TestBelfry, time = '02:00') {
  const day = new Date(belfry.clock.now() + 2 * 86_400_000).toISOString().slice(0, 10);
  await belfry.jumpTo(`${day}T${time}:00Z`);
  return (later: string) => belfry.moveTo(`${day}T${later}:00Z`);
}

/** The workspaces share a clock, so one that is done stops what would go on firing. */
export async function retire(ws: Awaited<ReturnType<typeof rulesWorkspace>>, ...jobs: string[]) {
  const { notificationRules } = await ws.read('notificationRules { nodes { name } }');
  await ws.call('deleteNotificationRules', {
    rules: notificationRules.nodes.map(({ name }: { name: string }) => name),
  });
  await Promise.all(jobs.map((job) => ws.call('pauseJob', { job }, 'id')));
}
