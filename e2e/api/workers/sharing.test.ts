import type { ServerResponse } from 'node:http';
import { workers } from '@belfry/db';
import { and, eq, gt, sql } from 'drizzle-orm';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { holdingEndpoint, serve } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { createDatabase } from '../../harness/database';
import { administratorOf } from '../../harness/suspension';
import { endOf, outsideWorker, runTask, startTasks } from '../../harness/tasks';
import { until } from '../../harness/until';

const belfry = await testBelfry({ settings: { leaseMs: 1000 } });
const { meter } = belfry.app;
const connection = await createDatabase({ template: 'template0' });
afterEach(() => void vi.restoreAllMocks());

const MB = 1024 * 1024;
const TEXT = Array.from({ length: 50_000 }, (_, n) => `é${n}`).join(' ');
const many = (count: number, task: object) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`t${n}`, task]));
const site = await serve((_, response) => response.end(TEXT));

test('an endpoint that stops in the middle of its replies ties up no memory', async () => {
  const ws = await belfry.workspace();
  const begun: ServerResponse[] = [];
  const url = await serve((_, response) => response.write(TEXT, () => begun.push(response)));
  const run = await startTasks(ws, many(8, { http: { url }, expect: `output.body.endsWith("é49999 end")` }));
  await until(() => begun.length === 8);
  expect((await runTask(ws, { http: { url: site } })).output.body).toBe(TEXT);
  await until(() => meter.memory.heldBy(ws.id) === 0);
  for (const response of begun) response.end(' end');
  await ws.waitForRun(run, 'SUCCESS');
});

test.each([
  ['its length', `content-length: ${Buffer.byteLength(TEXT)}\r\n\r\n${TEXT}`],
  ['chunks', `transfer-encoding: chunked\r\n\r\n${Buffer.byteLength(TEXT).toString(16)}\r\n${TEXT}\r\n0\r\n\r\n`],
  ['the end of the connection', `\r\n${TEXT}`],
])('a long reply that is framed by %s is whole, though the site hangs up at once', async (_, rest) => {
  const url = await serve(({ socket }) => socket.end(`HTTP/1.1 200 OK\r\n${rest}`));
  expect((await runTask(await belfry.workspace(), { http: { url } })).output).toEqual({ status: 200, body: TEXT });
});

test.each([
  ['a reply', { http: { url: site } }],
  ['rows', { sql: { connection, query: "select n, repeat('x', 200000) as x from generate_series(1, 3) n" } }],
  ['an output', { shell: `printf '"%09000d"' 0 > "$BELFRY_OUTPUT"` }],
])('reading %s waits for memory without timing out, and holds it until the commit', async (_, task) => {
  const [ws, neighbour] = [await belfry.workspace(), await belfry.workspace()];
  const all = meter.memory.open(ws.id, 'results');
  await all.waitFor(Infinity);
  const asked = vi.spyOn(meter.memory, 'open');
  onTestFinished(all.release);
  const run = await startTasks(ws, { only: { ...task, timeout: '1m' } });
  await until(() => asked.mock.calls.some(([account, use]) => account === ws.id && use === 'results'));
  expect((await runTask(neighbour, task)).state).toBe('SUCCESS');
  const { command } = belfry.app.runs;
  const commands = vi.spyOn(belfry.app.runs, 'command');
  // The engine gives a worker 30 s past the timeout.
  for (const ms of [70_000, 25_000]) {
    commands.mockClear();
    await belfry.jumpTo(belfry.clock.now() + ms);
    await until(() => commands.mock.settledResults[0]?.type === 'fulfilled');
  }
  expect((await ws.run(run)).state).toBe('RUNNING');

  const heldAtCommit = new Promise<number>((resolve) => {
    commands.mockImplementation((...request) => command(...request).finally(() => resolve(meter.memory.heldBy(ws.id))));
  });
  all.release();
  expect(await heldAtCommit).toBeGreaterThan(100_000);
  expect((await endOf(ws, run)).state).toBe('SUCCESS');
  await until(() => meter.memory.heldBy(ws.id) === 0);
});

test('large requests to a silent endpoint hold up only more of the same', async () => {
  const [ws, neighbour] = [await belfry.workspace(), await belfry.workspace()];
  const silent = await holdingEndpoint();
  const source = { http: { url: await serve((_, response) => response.end('x'.repeat(MB - 1024))) } };
  const post = (url: string) => ({ needs: ['source'], http: { url, body: '${{ tasks.source.output.body }}' } });
  const run = await startTasks(ws, { source, ...many(36, post(silent.url)) });
  await silent.untilHeld(32);
  expect((await runTask(ws, { http: { url: site } })).state).toBe('SUCCESS');
  await neighbour.waitForRun(await startTasks(neighbour, { source, only: post(site) }), 'SUCCESS');
  expect(silent.most()).toBe(32);
  silent.open();
  await ws.waitForRun(run, 'SUCCESS');
});

test("a suspended workspace's worker keeps its lease and its task, and gets no other until it is resumed", async () => {
  const ws = await belfry.workspace();
  const [endpoint, administrator] = [await holdingEndpoint(), administratorOf(belfry, ws)];
  await outsideWorker(ws, belfry.url, { lease: 2000, slots: 1 });
  const run = await startTasks(ws, many(2, { http: { url: endpoint.url } }));
  await endpoint.untilHeld(1);
  await administrator.suspend();
  endpoint.open();
  const { db } = belfry.app.database;
  const [start] = await db.execute<{ at: string }>(sql`select now()::text as at`);
  const pastTheLease = gt(workers.seenAt, sql`${start?.at}::timestamptz + interval '2.5 seconds'`);
  await until(() => db.$count(workers, and(eq(workers.workspaceId, ws.id), pastTheLease)));
  expect(endpoint.calls).toHaveLength(1);
  await administrator.resume();
  expect((await ws.waitForRun(run, 'SUCCESS')).tasks).toMatchObject([{ attemptCount: 1 }, { attemptCount: 1 }]);
});
