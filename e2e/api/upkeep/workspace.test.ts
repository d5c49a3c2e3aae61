import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { spending, workspaces } from '@belfry/db';
import { eq, getTableName, sql } from 'drizzle-orm';
import { request } from 'undici';
import { expect, test } from 'vitest';
import { tenantTables } from '../../../api/src/upkeep/tables';
import { closedAtEnd } from '../../doubles/double';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import type { TestWorkspace } from '../../harness/client';
import { addMember } from '../../harness/people';
import { scratchFolder } from '../../harness/process';
import { saveChannel, writeRecords } from '../../harness/records';
import { until } from '../../harness/until';

const belfry = await testBelfry();
const { db } = belfry.app.database;
const hook = await closedAtEnd(webhookDouble());

async function busyWorkspace() {
  const workspace = await belfry.workspace();
  const member = await addMember(belfry, workspace, 'ADMIN');
  await workspace.gql(`mutation { setSecret(workspace: "${workspace.slug}", name: "KEY", value: "hidden-value") }`);
  await saveChannel(workspace, 'hook', hook);
  await workspace.saveJob({
    name: `job-of-${workspace.slug}`,
    tasks: { say: { shell: 'echo "hello $KEY"; false', env: { KEY: '${{ secrets.KEY }}' } } },
  });
  await workspace.waitForRun(await workspace.startRun(`job-of-${workspace.slug}`), 'FAILED');
  await belfry.settle();
  return { ...workspace, member };
}

/** Rows of spending come by themselves. */
async function rowCounts({ id }: TestWorkspace) {
  const counts = tenantTables
    .filter((table) => table !== spending)
    .map(async (table) => [getTableName(table), await db.$count(table, eq(table.workspaceId, id))] as const);
  return Object.fromEntries((await Promise.all(counts)).filter(([, count]) => count > 0));
}

/** A row that lands after the first erasure waits for the next, a minute later. */
const erased = (workspace: TestWorkspace) =>
  until(async () => {
    await belfry.advance('1m');
    return Object.keys(await rowCounts(workspace)).length === 0;
  });

const download = (slug: string, token?: string) =>
  request(`${belfry.url}/export/${slug}`, { headers: token ? { authorization: `Bearer ${token}` } : {} });

test("an export has each of the workspace's rows once, nothing of another's, and no credential", async () => {
  const [workspace, other] = [await busyWorkspace(), await busyWorkspace()];
  await writeRecords(belfry, workspace, Array(1100).fill({ to: 'hook', status: 'SUPPRESSED' }));
  for (const version of 'abcde') {
    const source = `#!/bin/sh\n# ${version.repeat(1_000_000)}`;
    await workspace.gql(
      'mutation ($workspace: String!, $source: String!) { saveScript(workspace: $workspace, name: "big", source: $source) { name } }',
      { source },
    );
  }
  await belfry.settle();
  const { body, headers } = await download(workspace.slug, workspace.token);
  const text = gunzipSync(await body.bytes()).toString();
  const lines = text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  const counts: Record<string, number> = {};
  for (const { table } of lines) counts[table] = (counts[table] ?? 0) + 1;
  const { lanes: _, stored_bytes: __, ...stored } = await rowCounts(workspace);

  expect(headers['content-disposition']).toContain(`${workspace.slug}.jsonl.gz`);
  expect(counts).toEqual({ ...stored, workspace: 1, users: 1 });
  expect(lines).toContainEqual({ table: 'log_chunks', row: expect.objectContaining({ text: 'hello ***\n' }) });
  expect(lines).toContainEqual({
    table: 'audit_entries',
    row: expect.objectContaining({ action: 'exportWorkspace', at: expect.stringMatching(/^\d{4}-.*Z$/) }),
  });
  expect(text).toContain(workspace.member.email);
  expect(text).not.toMatch(new RegExp(`${other.slug}|hidden-value|"sealed|"hash"|Hash"|pingKey`));
});

test('only an admin may export', async () => {
  const [workspace, other] = [await belfry.workspace(), await belfry.workspace()];
  const tokens = [undefined, (await workspace.as('EDITOR')).token, (await workspace.as('WORKER')).token, other.token];
  const answers = await Promise.all(tokens.map((token) => download(workspace.slug, token)));
  expect(answers.map(({ statusCode }) => statusCode)).toEqual([401, 403, 403, 404]);
});

test("deleting a workspace stops its processes, frees its slug and leaves no row, and touches nobody else's", async () => {
  const [workspace, other] = [await busyWorkspace(), await busyWorkspace()];
  const pidFile = join(scratchFolder(), 'pid');
  await workspace.saveJob({
    name: 'long',
    schedule: '* * * * *',
    tasks: { nap: { shell: `echo $$ > ${pidFile}; exec sleep 600` } },
  });
  await workspace.startRun('long');
  await workspace.startRun('long');
  const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
  const remove = (confirm: string) =>
    workspace.gql(`mutation { deleteWorkspace(workspace: "${workspace.slug}", confirm: "${confirm}") }`);
  await expect(remove('yes')).rejects.toMatchObject({ issues: [{ path: 'confirm' }] });
  const before = await rowCounts(other);

  await remove(workspace.slug);
  await expect(workspace.read('slug')).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
  expect(await workspace.member.gql('{ workspaces { slug } }')).toEqual({ workspaces: [] });
  const successor = await belfry.workspace({ slug: workspace.slug });
  expect(await successor.read('jobs { nodes { name } } secrets { name }')).toEqual({
    jobs: { nodes: [] },
    secrets: [],
  });

  await until(async () => !('runs' in (await rowCounts(workspace))));
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  await erased(workspace);
  await belfry.advance('11m');
  await until(async () => (await db.$count(workspaces, eq(workspaces.id, workspace.id))) === 0);
  expect(await rowCounts(workspace)).toEqual({});
  expect(await rowCounts(other)).toEqual(before);
});

test('deleting a workspace erases its waiting runs without first writing a row for each of their tasks', async () => {
  const workspace = await belfry.workspace();
  const later = Object.fromEntries(Array.from({ length: 50 }, (_, i) => [`t${i}`, { needs: ['ask'], wait: '1s' }]));
  await workspace.saveJob({ name: 'wide', overlap: 'queue', tasks: { ask: { gate: {} }, ...later } });
  await workspace.waitForRun(await workspace.startRun('wide'), 'BLOCKED');
  await workspace.startRun('wide');
  await db.execute(sql.raw(`alter table tasks add check (workspace_id <> '${workspace.id}') not valid`));
  await workspace.gql(`mutation { deleteWorkspace(workspace: "${workspace.slug}", confirm: "${workspace.slug}") }`);
  await erased(workspace);
  expect(belfry.logs.join()).not.toContain('violates check constraint');
});

test('a workspace may have two exports under way, and each that ends makes room', async () => {
  const workspace = await belfry.workspace();
  const answers = await db.transaction(async (tx) => {
    await tx.execute(sql`lock table audit_entries in share mode`);
    const all = Array.from({ length: 3 }, () => download(workspace.slug, workspace.token));
    expect((await Promise.race(all)).statusCode).toBe(429);
    return { all };
  });
  const statuses = (await Promise.all(answers.all)).map(({ statusCode }) => statusCode);
  expect(statuses.sort()).toEqual([200, 200, 429]);
  await until(async () => (await download(workspace.slug, workspace.token)).statusCode === 200);
});
