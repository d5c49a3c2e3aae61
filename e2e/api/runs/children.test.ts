import { expect, test, vi } from 'vitest';
import { switchboard } from '../../doubles/switchboard';
import { testBelfry } from '../../harness/belfry';
import type { TestWorkspace } from '../../harness/client';
import { pictureOf, use } from '../../harness/controls';
import { until } from '../../harness/until';

const belfry = await testBelfry({ frozenAt: '2027-06-01T12:00Z' });

const CHILDREN = `task(name: "p") { childRun { id } childCounts { total going held succeeded failed }
  childRuns(first: 500) { nodes { id state params } } }`;
const childrenOf = async (ws: TestWorkspace, id: string) => (await ws.run(id, CHILDREN)).task;
const childOf = (ws: TestWorkspace, id: string): Promise<string> =>
  until(async () => (await childrenOf(ws, id)).childRun?.id);

async function startParent(child: object, task: object = {}, variables?: object) {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'child', params: { n: 0 }, ...child });
  await ws.saveJob({
    name: 'parent',
    params: { items: [] },
    tasks: { p: { job: 'child', ...task }, next: { needs: 'p', wait: '0s' } },
  });
  return { ws, id: await ws.startRun('parent', variables) };
}

const EACH = { forEach: 'params.items', params: { n: '${{ item }}' } };
const upTo = (count: number) => Array.from({ length: count }, (_, i) => i);

test("a retry of the parent's task resumes the child, whose earlier outputs still hold", async () => {
  const { task, broken } = await switchboard('y');
  const { ws, id } = await startParent({
    tasks: {
      x: task('x', {}, { batch: 42 }),
      y: task('y', { needs: 'x' }, { saw: '${{ tasks.x.output.body.batch }}' }),
    },
  });
  await ws.waitForRun(id, 'FAILED');
  const child = await childOf(ws, id);
  broken.clear();
  await use(ws, 'retryTask', id, { task: 'p' });
  expect((await ws.waitForRun(id, 'SUCCESS')).tasks[0].output.y.body).toEqual({ saw: 42 });
  expect(pictureOf(await ws.run(child))).toBe('SUCCESS x:SUCCESS:1 y:SUCCESS:2');
  expect(await ws.run(child, 'trigger parentRun { id } parentTask')).toEqual({
    trigger: 'PARENT',
    parentRun: { id },
    parentTask: 'p',
  });

  await use(ws, 'rerun', id);
  await ws.waitForRun(id, 'SUCCESS');
  expect(await childOf(ws, id)).not.toBe(child);
});

test('forcing a task of the child repairs the parent in the same commit, also after a restart', async () => {
  const { task } = await switchboard('y');
  const { ws, id } = await startParent({ tasks: { y: task('y') } });
  await ws.waitForRun(id, 'FAILED');
  await belfry.restart();
  await use(ws, 'forceSuccess', await childOf(ws, id), { task: 'y', output: 'by hand' });
  expect((await ws.run(id)).tasks[0]).toMatchObject({ state: 'FORCED_SUCCESS', output: { y: 'by hand' } });
  await ws.waitForRun(id, 'SUCCESS');
});

test('a held child keeps its parent waiting past its timeout, and is a test run if its parent is', async () => {
  const { ws, id } = await startParent({ tasks: { gate: { gate: {} } } }, { timeout: '1m' }, { test: true });
  const child = await childOf(ws, id);
  await belfry.advance('5m');
  expect(await ws.run(id)).toMatchObject({ state: 'RUNNING', reason: 'A child run of "p" is held for a person.' });
  expect((await ws.run(child)).trigger).toBe('TEST');
  await use(ws, 'approveTask', child, { task: 'gate' });
  await ws.waitForRun(id, 'SUCCESS');
});

test('children ignore overlap, keep to the parallelism, and are paused, resumed and cancelled with their parent', async () => {
  const { ws, id } = await startParent(
    { overlap: 'skip', tasks: { nap: { wait: '1h' } } },
    { ...EACH, parallelism: 3 },
    { params: { items: upTo(5) } },
  );
  const states = async () => {
    await belfry.settle();
    return (await childrenOf(ws, id)).childRuns.nodes.map(({ state }: { state: string }) => state);
  };
  expect(await states()).toEqual(Array(3).fill('RUNNING'));
  await use(ws, 'pauseRun', id);
  expect(await states()).toEqual(Array(3).fill('PAUSED'));
  await use(ws, 'resumeRun', id);
  expect(await states()).toEqual(Array(3).fill('RUNNING'));
  await use(ws, 'cancelRun', id);
  await ws.waitForRun(id, 'CANCELLED');
  expect(await states()).toEqual(Array(3).fill('CANCELLED'));
  await use(ws, 'retryFailed', id);
  await belfry.advance('2h');
  await ws.waitForRun(id, 'SUCCESS');
  expect(await states()).toEqual(Array(5).fill('SUCCESS'));
});

test('a forEach of 300 on two servers runs each item once, retries only what failed, and gives outputs in order', async () => {
  const other = await belfry.another();
  const { task, broken, calls } = await switchboard('7', '280');
  const { ws, id } = await startParent(
    { tasks: { x: task('${{ params.n }}', {}, { n: '${{ params.n }}' }) } },
    { ...EACH, parallelism: 40 },
    { params: { items: upTo(300) } },
  );
  expect((await ws.waitForRun(id, 'FAILED')).reason).toContain('2 of 300 child runs');
  broken.clear();
  await use(ws.at(other), 'retryFailed', id);
  const [{ output }] = (await ws.waitForRun(id, 'SUCCESS')).tasks;
  expect(output).toMatchObject(upTo(300).map((n) => ({ x: { body: { n } } })));
  expect(calls().sort()).toEqual([...upTo(300), 7, 280].map(String).sort());
  expect((await childrenOf(ws, id)).childCounts).toEqual({ total: 300, going: 0, held: 0, succeeded: 300, failed: 0 });
  const page = await ws.run(
    id,
    'task(name: "p") { childRuns(first: 2, after: "297") { nodes { params } pageInfo { hasNextPage } } }',
  );
  expect(page.task.childRuns).toEqual({
    nodes: [{ params: { n: 298 } }, { params: { n: 299 } }],
    pageInfo: { hasNextPage: false },
  });
  await other.stop();
});

test('a child that another server has just deleted and made anew is found by its name', async () => {
  const child = { tasks: { x: { wait: '0s' } } };
  const { ws, id } = await startParent(child);
  await ws.waitForRun(id, 'SUCCESS');
  const parent = { name: 'parent', tasks: { hold: { gate: {} }, p: { needs: 'hold', job: 'child' } } };
  await ws.saveJob(parent);
  const second = await ws.startRun('parent');
  await ws.waitForRun(await ws.startRun('child'), 'SUCCESS');
  const other = await belfry.another();
  vi.spyOn(other.app.signals, 'send').mockImplementation(() => {});
  await ws.at(other).saveJob({ name: 'parent', ...child });
  await ws.at(other).gql('mutation ($workspace: String!) { deleteJob(workspace: $workspace, job: "child") }');
  await ws.at(other).saveJob({ name: 'child', ...child });
  await other.stop();
  await use(ws, 'approveTask', second, { task: 'hold' });
  expect((await ws.waitForRun(second, 'SUCCESS', 'FAILED')).reason).toBe(null);
});

test('children that had yet to start when the server stopped are started after it is back', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'child', tasks: { x: { wait: '0s' } } });
  await ws.saveJob({ name: 'parent', tasks: { p: { job: 'child' } } });
  const { withNamed } = belfry.app.jobs;
  vi.spyOn(belfry.app.jobs, 'withNamed').mockImplementation((workspaceId, name, work) =>
    name === 'child' ? Promise.reject(new Error('Cut short.')) : withNamed(workspaceId, name, work),
  );
  const id = await ws.startRun('parent');
  await belfry.restart();
  expect((await childrenOf(ws, id)).childRun).toBeNull();
  await belfry.advance('5s');
  await ws.waitForRun(id, 'SUCCESS');
});

test('an item that cannot be given to a child fails the task by name, and stops the other children', async () => {
  const { ws, id } = await startParent(
    { tasks: { nap: { wait: '1h' } } },
    { forEach: 'params.items', params: { n: '${{ item.id }}' } },
    { params: { items: [{ id: 1 }, {}] } },
  );
  expect((await ws.waitForRun(id, 'FAILED')).tasks[0].reason).toContain('There is no value for item.id');
  expect((await childrenOf(ws, id)).childRuns.nodes).toMatchObject([{ state: 'CANCELLED' }]);
});

test("children's outputs that are too large together fail the task", async () => {
  const { ws, id } = await startParent({ tasks: { x: { shell: `printf '"%0400000d"' 0 > "$BELFRY_OUTPUT"` } } }, EACH, {
    params: { items: upTo(5) },
  });
  expect((await ws.waitForRun(id, 'FAILED')).tasks[0].reason).toBe('The output is over the limit of 1 MB.');
});

test('repairing a child starts nothing in a parent whose job has been deleted', async () => {
  const { ws, id } = await startParent({ tasks: { y: { wait: '0s', expect: 'false' } } });
  const failed = pictureOf(await ws.waitForRun(id, 'FAILED'));
  await ws.gql('mutation ($workspace: String!) { deleteJob(workspace: $workspace, job: "parent") }');
  expect(await use(ws, 'forceSuccess', await childOf(ws, id), { task: 'y' })).toMatchObject({ state: 'SUCCESS' });
  await belfry.settle();
  expect(pictureOf(await ws.run(id))).toBe(failed);
});

test('forcing a task two levels down marks the top run as forced, with the intervention', async () => {
  const { task } = await switchboard('x');
  const { ws, id: unrelated } = await startParent({ tasks: { x: task('x') } });
  await ws.saveJob({ name: 'top', tasks: { p: { job: 'parent' } } });
  const id = await ws.startRun('top');
  await ws.waitForRun(id, 'FAILED');
  const child = await childOf(ws, await childOf(ws, id));
  await use(ws, 'forceSuccess', child, { task: 'x', reason: 'Done by hand' });
  await ws.waitForRun(id, 'SUCCESS');
  const FORCED = 'forced interventions { action task childRunId childTask reason }';
  expect(await ws.run(id, FORCED)).toEqual({
    forced: true,
    interventions: [{ action: 'forceSuccess', task: 'p', childRunId: child, childTask: 'x', reason: 'Done by hand' }],
  });
  expect(await ws.run(unrelated, FORCED)).toEqual({ forced: false, interventions: [] });
});

test('`overlap: replace` lets the cleanup of a run and its child finish, and two cancels stop it', async () => {
  const { task } = await switchboard();
  const ws = await belfry.workspace();
  const cleanup = { needs: 'p', when: 'always' };
  await ws.saveJob({ name: 'child', tasks: { p: { wait: '1d' }, delete: task('delete', cleanup) } });
  await ws.saveJob({
    name: 'parent',
    overlap: 'replace',
    tasks: { p: { job: 'child' }, delete: { ...cleanup, wait: '1m' } },
  });
  const first = await ws.startRun('parent');
  const child = await childOf(ws, first);
  const second = await ws.startRun('parent');
  expect(pictureOf(await ws.waitForRun(child, 'CANCELLED'))).toBe('CANCELLED p:CANCELLED:1 delete:SUCCESS:1');
  await ws.waitForTask(first, 'delete', 'RUNNING');
  expect(await ws.run(first, 'state controls')).toEqual({ state: 'CANCELLING', controls: ['CANCEL_RUN'] });
  expect((await ws.run(second)).state).toBe('QUEUED');
  await use(ws, 'cancelRun', first);
  expect(pictureOf(await ws.run(first))).toBe('CANCELLED p:CANCELLED:1 delete:CANCELLED:1');
  await ws.waitForRun(second, 'RUNNING');
});
