import { auditEntries, spending, workers as workersTable, workspaces as workspacesTable } from '@belfry/db';
import { eq, getTableName, sql } from 'drizzle-orm';
import { isObjectType } from 'graphql';
import { describe, expect, test } from 'vitest';
import { tenantTables } from '../../../api/src/upkeep/tables';
import { boards } from './boards';
import { call, type Operation, operations, takesWorkspace } from './call';
import { channels } from './channels';
import { jobs } from './jobs';
import { ANYONE, type Args, BAD_CURSOR, NOT_AUDITED, type Row, SPENDS } from './row';
import { rules } from './rules';
import { runs } from './runs';
import { belfry, type Caller, type CallerName, elsewhere, newScene, outsider, type Scene } from './scene';
import { workers } from './workers';
import { workspaces } from './workspaces';

const AREAS = { workspaces, jobs, runs, workers, channels, rules, boards };
const { db } = belfry.app.database;

async function argsFor([, ...parts]: Row, scene: Scene, caller: Caller) {
  const args: Args = { workspace: scene.slug };
  for (const part of parts) Object.assign(args, typeof part === 'function' ? await part(scene, caller) : part);
  return args;
}

/** A hash of each table's rows in both workspaces. Workers' rows and those of spending change by themselves. */
async function digest({ id }: Scene) {
  const hashes = [...tenantTables.filter((table) => table !== workersTable && table !== spending), workspacesTable].map(
    (table) => {
      const own = 'workspaceId' in table ? sql`workspace_id in (${id}, ${elsewhere.id})` : sql`deleted_at is null`;
      const hash = sql`select md5(string_agg(t::text, '' order by t::text)) from ${table} t where ${own}`;
      return sql`(${hash}) as ${sql.identifier(getTableName(table))}`;
    },
  );
  return { ...(await db.execute(sql`select ${sql.join(hashes, sql`, `)}`))[0] };
}

function refusalFor(name: CallerName, operation: Operation) {
  if (name === 'nobody') return 'UNAUTHENTICATED';
  return name.startsWith('outside') && takesWorkspace(operation) ? 'NOT_FOUND' : 'FORBIDDEN';
}

async function expectRefusals(operation: Operation, row: Row, scene: Scene) {
  const [may, ...parts] = row;
  const refused = ANYONE.filter((name) => !may.includes(name));
  const args = await argsFor(row, scene, scene.callers.ADMIN);
  const changes = operation.kind === 'mutation';
  if (changes) await scene.records();
  const before = changes && (await digest(scene));

  const answers = refused.map(async (name) => [name, (await call(operation, scene.callers[name], args)).code]);
  expect(await Promise.all(answers)).toEqual(refused.map((name) => [name, refusalFor(name, operation)]));
  if (takesWorkspace(operation) && parts.some((part) => part.existing)) {
    const { code, result } = await call(operation, outsider, { ...args, workspace: elsewhere.slug });
    expect(code === 'OK' ? result : code, "with another workspace's ids").toBeOneOf([
      null,
      'NOT_FOUND',
      'BAD_USER_INPUT',
    ]);
  }
  if (changes) expect(await digest(scene)).toEqual(before);
}

async function expectSuccesses(operation: Operation, row: Row, shared: Scene) {
  const audited = () => db.$count(auditEntries, eq(auditEntries.action, operation.field.name));
  const audits = operation.kind === 'mutation' && !row.includes(NOT_AUDITED);
  for (const name of row[0]) {
    const scene = row.includes(SPENDS) ? await newScene() : shared;
    const args = await argsFor(row, scene, scene.callers[name]);
    const before = audits ? await audited() : 0;
    const { code, message, result } = await call(operation, scene.callers[name], args);
    expect(code, `${name}: ${message}`).toBe(row.includes(BAD_CURSOR) ? 'BAD_USER_INPUT' : 'OK');
    if (row.some((part) => 'existing' in part)) expect(result).not.toBeNull();
    if (audits) expect(await audited(), `the audit entries after ${name}`).toBeGreaterThan(before);
  }
}

test('every query, mutation, subscription and field of a workspace has a row', () => {
  expect(Object.values(AREAS).flatMap(Object.keys).sort()).toEqual([...operations.keys()].sort());
});

describe.each(Object.entries(AREAS))('%s', async (_area, rows) => {
  const scene = await newScene();
  test.each(Object.entries(rows))('%s', async (name, row) => {
    const operation = operations.get(name);
    if (!operation) throw new Error(`There is no operation ${name}.`);
    await expectRefusals(operation, row, scene);
    await expectSuccesses(operation, row, scene);
  });
});

test('below a workspace, only these fields take less or more than a viewer', () => {
  const marked: Record<string, string> = {};
  for (const type of Object.values(belfry.schema.getTypeMap()).filter(isObjectType)) {
    if (['Query', 'Mutation', 'Subscription', 'Workspace'].includes(type.name)) continue;
    for (const { name, extensions } of Object.values(type.getFields())) {
      const key = `${extensions.permission} ${type.name}`;
      if (extensions.permission && extensions.permission !== 'read')
        marked[key] = `${marked[key] ?? ''} ${name}`.trim();
    }
  }
  expect(marked).toMatchInlineSnapshot(`
    {
      "anyone LinkedIncident": "id workspace jobName ruleName type runId failureCount openedAt closedAt acknowledged acknowledgedBy acknowledgedUntil",
      "edit Job": "pingUrl startUrl",
      "manage Board": "token link",
      "watch BoardView": "name workspace",
      "watch Job": "id name paused nextFireAt recentRuns lastRun failingRun",
      "watch JobsChange": "cursor",
      "watch Run": "id version state trigger scheduledFor createdAt startedAt endedAt forced job taskCounts tasks task",
      "watch RunEvent": "cursor run changedTasks",
      "watch TaskRun": "id name state needs startedAt endedAt",
      "watch TaskStateCount": "state count",
    }
  `);
});
