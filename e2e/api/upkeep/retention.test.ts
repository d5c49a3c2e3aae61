import * as schema from '@belfry/db';
import { eq, getTableName } from 'drizzle-orm';
import { v7 } from 'uuid';
import { expect, test } from 'vitest';
import { deleteOldEvents } from '../../../api/src/upkeep/old-events';
import { deleteOldRuns } from '../../../api/src/upkeep/old-runs';
import { allTables, type TenantTable } from '../../../api/src/upkeep/tables';
import { closedAtEnd } from '../../doubles/double';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import type { TestWorkspace } from '../../harness/client';
import { invite } from '../../harness/people';
import { saveChannel, writeRecords } from '../../harness/records';
import { until } from '../../harness/until';

const DAY = 86_400_000;
const belfry = await testBelfry({ frozenAt: '2027-01-01T12:00:00Z' });
const { db } = belfry.app.database;

const rowsIn = (workspace: TestWorkspace, table: TenantTable) => db.$count(table, eq(table.workspaceId, workspace.id));
const runIds = async (workspace: TestWorkspace) =>
  (await db.select().from(schema.runs).where(eq(schema.runs.workspaceId, workspace.id))).map(({ id }) => id).sort();

/** Retention works in real time and rests on the clock, so a crowded machine may need more than one go. */
async function afterDays(days: number) {
  await belfry.jumpTo(belfry.clock.now() + days * DAY);
  await belfry.advance('1m');
}

async function ran(workspace: TestWorkspace, job: string, options?: Parameters<TestWorkspace['startRun']>[1]) {
  return (await workspace.waitForRun(await workspace.startRun(job, options), 'SUCCESS', 'FAILED', 'BLOCKED')).id;
}

const exiting = (name: string, more = {}) => ({
  name,
  params: { code: '0' },
  tasks: { only: { shell: 'echo printed; exit $CODE', env: { CODE: '${{ params.code }}' } } },
  ...more,
});
const FAIL = { params: { code: '1' } };

test('every table is either swept or cannot grow with time', () => {
  const swept = `attempts audit_entries backfills definitions events incident_entries incidents invitations jobs last_commits
    log_chunks occurrences records run_keys runs script_versions sessions silences stored_bytes tasks tokens tracks tries
    upstream_successes verifications workers`;
  const bounded = `accounts boards channels clock_state contact_points event_counters event_cursors instance lanes members notification_rules
    notification_settings notifiers queues scripts secrets storage_states spending suspensions topics users workspaces`;
  expect(allTables.map((table) => getTableName(table)).sort()).toEqual(`${swept} ${bounded}`.split(/\s+/).sort());
});

test('a run goes after 90 days with its tasks, attempts, log and key', async () => {
  const workspace = await belfry.workspace();
  await workspace.saveJob(exiting('load'));
  const old = await ran(workspace, 'load', { ...FAIL, idempotencyKey: 'once' });
  await workspace.gql(`mutation { retryFailed(workspace: "${workspace.slug}", run: "${old}") { id } }`);
  await until(async () => (await workspace.run(old)).endedAt && (await rowsIn(workspace, schema.attempts)) === 1);
  const latest = await ran(workspace, 'load');
  const counts = () =>
    Promise.all(
      [schema.tasks, schema.attempts, schema.logChunks, schema.runKeys].map((table) => rowsIn(workspace, table)),
    );

  await afterDays(89);
  expect(await counts()).toEqual([2, 1, 3, 1]);
  await afterDays(2);
  expect(await runIds(workspace)).toEqual([latest]);
  expect(await counts()).toEqual([1, 0, 1, 0]);
  await expect(
    workspace.gql(`mutation { rerun(workspace: "${workspace.slug}", run: "${old}") { id } }`),
  ).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('a run that is rerun at any step of its removal is whole or gone, and so is its log', async () => {
  const workspace = await belfry.workspace();
  await workspace.saveJob(exiting('load'));
  const outcomes = new Set();
  for (let steps = 0, done = false; !done; steps++) {
    const old = await ran(workspace, 'load');
    await ran(workspace, 'load');
    await belfry.jumpTo(belfry.clock.now() + 2000);
    const removal = deleteOldRuns({ db, rows: 500, workspaceId: workspace.id, cutoff: belfry.clock.now() - 1000 });
    for (let step = 0; step < steps; step++) done = (await removal.next()).done ?? false;
    const { errors } = await workspace.raw(`mutation { rerun(workspace: "${workspace.slug}", run: "${old}") { id } }`);
    if (!errors) await workspace.waitForRun(old, 'SUCCESS');
    for await (const _ of removal);
    outcomes.add(
      `${errors?.[0].extensions.code} ${await db.$count(schema.logChunks, eq(schema.logChunks.runId, old))}`,
    );
  }
  expect(outcomes).toEqual(new Set(['undefined 2', 'NOT_FOUND 0']));
});

test('logs that a crash left behind their runs are found', async () => {
  const { id: workspaceId } = await belfry.workspace();
  const chunk = { workspaceId, task: 'only', attempt: 1, start: 0, size: 1, consumed: 1, text: 'a' };
  await db.insert(schema.logChunks).values(Array.from({ length: 1200 }, () => ({ ...chunk, runId: v7() })));
  for await (const _ of deleteOldRuns({ db, rows: 500, workspaceId, cutoff: belfry.clock.now() }));
  expect(await db.$count(schema.logChunks, eq(schema.logChunks.workspaceId, workspaceId))).toBe(0);
});

test("what is unfinished stays with its child, and so do a job's latest run, its latest success and an open incident's runs", async () => {
  const workspace = await belfry.workspace();
  await workspace.saveJob(exiting('load'));
  await workspace.saveJob({ name: 'held', tasks: { child: { job: 'load' }, ask: { needs: ['child'], gate: {} } } });
  const held = await ran(workspace, 'held');
  const child = (await workspace.run(held, 'task(name: "child") { childRun { id } }')).task.childRun.id;
  await ran(workspace, 'load');
  const success = await ran(workspace, 'load');
  const opened = await ran(workspace, 'load', FAIL);
  await ran(workspace, 'load', FAIL);
  const latest = await ran(workspace, 'load', FAIL);
  await belfry.settle();

  await afterDays(400);
  expect(await runIds(workspace)).toEqual([held, child, success, opened, latest].sort());
  expect(
    (await workspace.read('incidents(open: true, job: "load") { nodes { failureCount } }')).incidents.nodes,
  ).toEqual([{ failureCount: 3 }]);

  const recovered = await ran(workspace, 'load');
  await belfry.settle();
  await afterDays(91);
  expect(await runIds(workspace)).toEqual([held, child, recovered].sort());
  expect((await workspace.read('incidents(job: "load") { nodes { id } }')).incidents.nodes).toEqual([]);
});

test('an old version stays while a run uses it, and an old slot never fires again', async () => {
  const workspace = await belfry.workspace();
  const version = (description: number) => ({
    name: 'monthly',
    description: `v${description}`,
    schedule: '@monthly',
    tasks: { only: { script: 'step' } },
  });
  const saveScript = (number: number) =>
    workspace.gql(
      'mutation ($workspace: String!, $source: String!) { saveScript(workspace: $workspace, name: "step", source: $source) { name } }',
      { source: `#!/bin/sh\necho ${number}` },
    );
  const versionsOf = async (table: typeof schema.definitions | typeof schema.scriptVersions) =>
    (
      await db
        .select({ version: table.version })
        .from(table)
        .where(eq(table.workspaceId, workspace.id))
        .orderBy(table.version)
    ).map(({ version }) => version);
  async function slots() {
    await until(async () =>
      (await workspace.read('runs { nodes { endedAt } }')).runs.nodes.every(({ endedAt = '' }) => endedAt),
    );
    return (await workspace.read('runs { nodes { scheduledFor } }')).runs.nodes.flatMap(
      ({ scheduledFor = '' }) => scheduledFor ?? [],
    );
  }

  await saveScript(1);
  await workspace.saveJob(version(1));
  const first = await ran(workspace, 'monthly');
  await workspace.gql(`mutation { pauseJob(workspace: "${workspace.slug}", job: "monthly") { id } }`);
  for (let number = 2; number <= 23; number++)
    await Promise.all([saveScript(number), workspace.saveJob(version(number))]);
  await workspace.gql(`mutation { resumeJob(workspace: "${workspace.slug}", job: "monthly") { id } }`);
  await afterDays(70);
  const early = await slots();
  await workspace.gql(`mutation { rerun(workspace: "${workspace.slug}", run: "${first}") { id } }`);
  await slots();
  await afterDays(30);
  const kept = [1, ...Array.from({ length: 20 }, (_, index) => index + 4)];
  expect(await versionsOf(schema.definitions)).toEqual(kept);
  expect(await versionsOf(schema.scriptVersions)).toEqual(kept);

  await slots();
  await afterDays(70);
  await belfry.settle();
  expect(early.length).toBeGreaterThan(1);
  expect((await slots()).filter((slot = '') => early.includes(slot))).toEqual([]);
  expect(await versionsOf(schema.definitions)).toEqual(kept.slice(1));
  await workspace.gql(`mutation { pauseJob(workspace: "${workspace.slug}", job: "monthly") { id } }`);
});

test('a deleted job goes whole once its runs are old', async () => {
  const workspace = await belfry.workspace();
  await workspace.saveJob(exiting('gone'));
  await ran(workspace, 'gone');
  await workspace.gql(`mutation { deleteJob(workspace: "${workspace.slug}", job: "gone") }`);
  await afterDays(91);
  expect(
    await Promise.all([schema.runs, schema.definitions, schema.jobs].map((table) => rowsIn(workspace, table))),
  ).toEqual([0, 0, 0]);
});

test('records and lapsed invitations go after 30 days, and audit entries after a year, however many there are', async () => {
  const workspace = await belfry.workspace();
  await saveChannel(workspace, 'hook', await closedAtEnd(webhookDouble()));
  await writeRecords(belfry, workspace, Array(1200).fill({ to: 'hook', status: 'SUPPRESSED' }));
  await invite(workspace, 'late@example.com', 'VIEWER');
  const counts = () =>
    Promise.all([schema.records, schema.invitations, schema.auditEntries].map((table) => rowsIn(workspace, table)));
  await afterDays(29);
  await writeRecords(belfry, workspace, [{ to: 'hook', status: 'SUPPRESSED' }]);
  expect(await counts()).toEqual([1201, 1, 4]);
  await afterDays(9);
  expect(await counts()).toEqual([1, 0, 4]);
  await afterDays(328);
  expect(await counts()).toEqual([0, 0, 0]);
});

test('the event log keeps a day, and an older cursor is told that it has expired', async () => {
  const workspace = await belfry.workspace();
  const { eventCursor: after } = await workspace.read('eventCursor');
  await workspace.saveJob(exiting('load'));
  await ran(workspace, 'load');
  await afterDays(0.9);
  expect(await rowsIn(workspace, schema.events)).toBeGreaterThan(1);
  await afterDays(0.2);
  expect(await rowsIn(workspace, schema.events)).toBe(0);
  const subscription = await workspace.subscribe(
    `subscription { runStatus(workspace: "${workspace.slug}", after: "${after}") { cursor } }`,
  );
  expect((await subscription.ended)?.message).toMatch(/expired/);
});

test('the event log loses only its start, and nothing that a consumer has yet to read', async () => {
  const workspaceId = v7();
  const event = (position: number) => ({
    workspaceId,
    position,
    at: position === 2400 ? 9 : 1,
    kind: 'record',
    notable: position % 1100 === 0,
    data: {},
  });
  await db.insert(schema.events).values(Array.from({ length: 2500 }, (_, index) => event(index + 1)));
  async function oldestAfterSweep(cursors: Record<string, number>) {
    await db.delete(schema.eventCursors).where(eq(schema.eventCursors.workspaceId, workspaceId));
    for (const [consumer, position] of Object.entries(cursors))
      await db.insert(schema.eventCursors).values({ workspaceId, consumer, position });
    for await (const _step of deleteOldEvents({ db, rows: 500, workspaceId, cutoff: 5 }, ['quick', 'slow']));
    return 2501 - (await db.$count(schema.events, eq(schema.events.workspaceId, workspaceId)));
  }
  expect(await oldestAfterSweep({ quick: 2200 })).toBe(1100);
  expect(await oldestAfterSweep({ quick: 2200, slow: 1100 })).toBe(2200);
  expect(await oldestAfterSweep({ quick: 2200, slow: 2200 })).toBe(2400);
});
