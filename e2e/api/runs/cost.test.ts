import { expect, test } from 'vitest';
import { endpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';

const belfry = await testBelfry();
const target = await endpoint();
const params = { list: Array.from({ length: 10_000 }, (_, i) => i) };
/** More than a shared round's budget, in a condition that is false. */
const COSTLY = '[1, 2, 3, 4].exists(k, params.list.exists(n, n < 0))';

test.each(['allow', 'queue'])(
  "costly runs with overlap %s all end, and let another workspace's by",
  async (overlap) => {
    const [busy, quiet] = [await belfry.workspace(), await belfry.workspace()];
    const job = await busy.saveJob({ name: 'job', overlap, params, tasks: { a: { wait: '1s', if: COSTLY } } });
    const other = await quiet.saveJob({ name: 'job', tasks: { a: { wait: '1s', if: 'false' } } });
    const order = [];
    const start = async (ws, { id }) => {
      const { run } = await belfry.app.runs.start({ workspaceId: ws.id, jobId: id, trigger: 'MANUAL' });
      order.push(id);
      return run.id;
    };
    const [ids] = await Promise.all([Promise.all([1, 2, 3, 4].map(() => start(busy, job))), start(quiet, other)]);
    if (overlap === 'allow') expect(order.indexOf(other.id)).toBeLessThan(4);
    for (const id of ids) await busy.waitForRun(id, 'SUCCESS');
  },
);

test("a task's templates share a budget, and costly tasks and children that keep to it all run", async () => {
  const ws = await belfry.workspace();
  const filled = `\${{ ${COSTLY} }}`;
  const post = (count) => ({ http: { url: target.url, method: 'POST', body: Array(count).fill(filled) } });
  await ws.saveJob({ name: 'child', params: { flag: true }, tasks: { a: { wait: '1s', if: 'params.flag' } } });
  const children = { job: 'child', forEach: '[1, 2, 3]', params: { flag: filled } };
  await ws.saveJob({
    name: 'job',
    params,
    onFailure: 'continue',
    tasks: { a: post(100), b: post(1), c: post(1), children },
  });
  const id = await ws.startRun('job');
  await ws.waitForRun(id, 'FAILED');
  expect((await ws.run(id, 'tasks { state reason }')).tasks).toMatchObject([
    { state: 'FAILED', reason: expect.stringContaining('too many steps') },
    ...Array(3).fill({ state: 'SUCCESS' }),
  ]);
});
