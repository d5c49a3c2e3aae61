import { spending } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { request } from 'undici';
import { expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { ADMIN_TOKEN, type TestWorkspace } from '../../harness/client';
import { administratorOf } from '../../harness/suspension';

const belfry = await testBelfry({ frozenAt: '2027-03-01T02:00:00Z' });
const second = await belfry.another();

/** Far more than a test's own requests spend. */
const MANY = 1_000_000;

async function usageOf(ws: TestWorkspace, period: string) {
  const { usage } = await ws.read(`usage(period: ${period}) { processorMs rowsWritten memoryBytes }`);
  return Object.values<number>(usage).map((value) => Math.round(value / MANY));
}

async function listed(args: string) {
  const { workspacesByUsage } = await belfry.admin.gql(
    `{ workspacesByUsage(${args}) { nodes { slug } pageInfo { endCursor } } }`,
  );
  const nodes: { slug: string }[] = workspacesByUsage.nodes;
  return { slugs: nodes.map(({ slug }) => slug), endCursor: workspacesByUsage.pageInfo.endCursor };
}

test('use is summed over servers, outlives them, and leaves each period in its time', async () => {
  const [ws, other] = [await belfry.workspace(), await belfry.workspace()];
  belfry.app.meter.charge(ws.id, { processorMs: MANY, rowsWritten: 2 * MANY });
  second.app.meter.charge(ws.id, { processorMs: 3 * MANY });
  second.app.meter.charge('not a workspace', { processorMs: MANY });
  await belfry.settle();
  await second.restart();
  await belfry.jumpTo('2027-03-01T02:00:59Z');
  expect([await usageOf(ws, 'MINUTE'), await usageOf(other, 'MINUTE')]).toEqual([
    [4, 2, 0],
    [0, 0, 0],
  ]);

  // This takes the place in the ring that the first charges had.
  await belfry.jumpTo('2027-03-01T02:01:00Z');
  second.app.meter.charge(ws.id, { processorMs: 5 * MANY });
  await belfry.settle();
  expect([await usageOf(ws, 'MINUTE'), await usageOf(ws, 'DAY')]).toEqual([
    [5, 0, 0],
    [9, 2, 0],
  ]);
  await belfry.jumpTo('2027-03-02T01:59:00Z');
  expect(await usageOf(ws, 'DAY')).toEqual([9, 2, 0]);
  await belfry.jumpTo('2027-03-02T02:00:00Z');
  expect(await usageOf(ws, 'DAY')).toEqual([0, 0, 0]);
  expect(await belfry.app.database.db.$count(spending, eq(spending.workspaceId, ws.id))).toBeLessThanOrEqual(6 + 24);
});

test('a workspace that was heavy just before a restart is heavy after it, and is not charged again', async () => {
  const [heavy, light] = [await belfry.workspace(), await belfry.workspace()];
  second.app.meter.charge(heavy.id, { processorMs: 100 * MANY });
  await belfry.settle();
  await second.restart();
  expect([heavy, light].map(({ id }) => second.app.meter.isHeavy(id))).toEqual([true, false]);
  await belfry.settle();
  expect(await usageOf(heavy, 'MINUTE')).toEqual([100, 0, 0]);

  await belfry.advance('1m');
  await second.restart();
  expect(second.app.meter.isHeavy(heavy.id)).toBe(false);
});

test('the rows that a request writes count, and those that it reads do not', async () => {
  const ws = await belfry.workspace();
  async function rowsWritten(): Promise<number> {
    await belfry.settle();
    return (await ws.read('jobs { nodes { name } } usage(period: DAY) { rowsWritten }')).usage.rowsWritten;
  }
  const definitions = Array.from({ length: 50 }, (_, index) => `name: job${index}\ntasks: { a: { wait: 1s } }`);
  await ws.gql(
    'mutation ($workspace: String!, $definitions: [String!]!) { saveJobs(workspace: $workspace, definitions: $definitions) { id } }',
    { definitions },
  );
  const written = await rowsWritten();
  expect(written, 'each has a row, and so has its version').toBeGreaterThanOrEqual(100);
  expect(await rowsWritten()).toBe(written);
});

test('memory is the average of what was held', async () => {
  const ws = await belfry.workspace();
  await belfry.jumpTo('2027-03-03T00:00:00Z');
  await belfry.app.meter.memory.hold(ws.id, 40 * MANY, () => belfry.jumpTo('2027-03-03T00:00:25Z'));
  await belfry.jumpTo('2027-03-03T00:00:50Z');
  expect(await usageOf(ws, 'MINUTE')).toEqual([0, 0, 20]);
});

test('the administrator lists workspaces by each measure, and finds the suspended ones', async () => {
  const create = (slug: string) => belfry.workspace({ slug: `listed-${slug}`, trusted: false });
  const [busy, writing, scheduled, large] = [
    await create('a'),
    await create('b'),
    await create('c'),
    await create('d'),
  ];
  belfry.app.meter.charge(busy.id, { processorMs: 2 * MANY });
  belfry.app.meter.charge(large.id, { processorMs: MANY });
  belfry.app.meter.charge(writing.id, { rowsWritten: MANY });
  await scheduled.saveJob({ name: 'often', schedule: '*/5 * 1 1 *', tasks: { a: { wait: '1s' } } });
  await large.saveJob({ name: 'large', params: { text: 'x'.repeat(20_000) }, tasks: { a: { wait: '1s' } } });
  await administratorOf(belfry, writing).suspend();
  await belfry.settle();

  const first = (orderBy: string) => listed(`search: "LISTED-", orderBy: ${orderBy}, first: 1`);
  const firsts = await Promise.all(['PROCESSOR', 'ROWS', 'SLOTS', 'STORAGE'].map(first));
  expect(firsts.flatMap(({ slugs }) => slugs)).toEqual([busy.slug, writing.slug, scheduled.slug, large.slug]);
  expect((await listed(`search: "listed", first: 1, after: "${firsts[0]?.endCursor}"`)).slugs).toEqual([large.slug]);
  expect((await listed('suspended: true')).slugs).toEqual([writing.slug]);
  expect((await listed('suspended: false')).slugs).not.toContain(writing.slug);
  expect(await scheduled.read('usage { slotsPerHour }')).toEqual({ usage: { slotsPerHour: 12 } });
  await expect(listed('after: "-1"')).rejects.toMatchObject({ issues: [{ path: 'after' }] });
});

test('a gauge names only the ten workspaces that use most', async () => {
  await belfry.jumpTo('2027-03-04T00:00:00Z');
  for (let index = 1; index <= 12; index++) {
    const { id } = await belfry.workspace({ slug: `gauged-${index}` });
    second.app.meter.charge(id, { rowsWritten: index * MANY });
  }
  await belfry.settle();
  const { body } = await request(`${belfry.url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  const named = [...(await body.text()).matchAll(/^belfry_workspace_rows_written\{workspace="(.*)"\} (\d+)$/gm)];
  expect(named.map(([, slug, rows]) => [slug, Math.round(Number(rows) / MANY)])).toEqual(
    [12, 11, 10, 9, 8, 7, 6, 5, 4, 3].map((index) => [`gauged-${index}`, index]),
  );
});
