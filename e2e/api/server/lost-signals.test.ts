import { expect, test, vi } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { inWorkspace } from '../../harness/client';
import { cancel, endOf } from '../../harness/tasks';

const belfry = await testBelfry();
const gated = { name: 'job', tasks: { only: { gate: {} } } };
const brief = { name: 'job', tasks: { only: { wait: '0s' } } };

/** A workspace with a job that the server remembers, and a run of it. */
async function remembered(job) {
  const ws = await belfry.workspace();
  await ws.saveJob(job);
  const run = await ws.startRun('job');
  await belfry.settle();
  return { ws, run };
}

/** Does `work` at a second server, which tells nobody and then goes. */
async function unheard(ws, work) {
  const other = await belfry.another();
  vi.spyOn(other.app.signals, 'send').mockImplementation(() => {});
  const result = await work(ws.at(other));
  await other.stop();
  return result;
}

const follow = (ws, more = '') =>
  ws.subscribe(`subscription ($workspace: String!) { runStatus(workspace: $workspace ${more}) { run { id } } }`);
const cursorOf = async (ws) => `after: "${(await ws.read('eventCursor')).eventCursor}"`;

test('admission follows the overlap that another server has saved', async () => {
  const { ws } = await remembered({ ...gated, overlap: 'allow' });
  const [second, third] = await unheard(ws, async (there) => {
    await there.saveJob({ ...gated, overlap: 'queue' });
    return [await there.startRun('job'), await there.startRun('job')];
  });
  await cancel(ws, second);
  await belfry.settle();
  expect(await ws.run(third)).toMatchObject({ state: 'QUEUED' });
});

test("a run's previous date follows the schedule that another server has saved", async () => {
  const { ws } = await remembered(brief);
  const tasks = { only: { shell: 'echo $DAY', env: { DAY: '${{ run.previousDate }}' } } };
  await unheard(ws, (there) => there.saveJob({ name: 'job', schedule: '0 0 1 * *', tasks }, { paused: true }));
  const { startRun } = await ws.gql(`mutation ($workspace: String!) {
    startRun(workspace: $workspace, job: "job", date: "2024-03-20") { id } }`);
  expect((await endOf(ws, startRun.id)).log).toBe('2024-03-01\n');
});

test('a subscription by name follows the job that another server has made anew', async () => {
  const { ws } = await remembered(brief);
  await unheard(ws, async (there) => {
    await there.gql('mutation ($workspace: String!) { deleteJob(workspace: $workspace, job: "job") }');
    await there.saveJob(brief);
  });
  const events = await follow(ws, `job: "job", ${await cursorOf(ws)}`);
  const id = await unheard(ws, (there) => there.startRun('job'));
  expect(await events.next()).toEqual({ runStatus: { run: { id } } });
  await events.close();
});

test.each([
  ['shows', [], ['wall']],
  ['hides', ['wall'], []],
])('a board %s the runs of a job whose tags another server has changed', async (what, before, after) => {
  const { ws } = await remembered({ ...brief, tags: before });
  await ws.saveJob({ ...brief, name: 'last', tags: ['wall'] });
  const { createBoard } = await ws.gql(`mutation ($workspace: String!) {
    createBoard(workspace: $workspace, name: "Lobby", tags: ["wall"]) { token } }`);
  const events = await follow(inWorkspace(belfry, ws, createBoard.token), await cursorOf(ws));
  const [changed, last] = await unheard(ws, async (there) => {
    await there.saveJob({ ...brief, tags: after });
    return [await there.startRun('job'), await there.startRun('last')];
  });
  expect((await events.next()).runStatus.run.id).toBe(what === 'shows' ? changed : last);
  await events.close();
});
