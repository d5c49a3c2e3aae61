import { expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';

const belfry = await testBelfry({ frozenAt: '2027-01-04T10:00:00Z' });

const FORCE = `mutation ($workspace: String!, $run: ID!) {
  forceSuccess(workspace: $workspace, run: $run, task: "b", resume: true) { id }
}`;

async function history() {
  const ws = await belfry.workspace();
  const finished = async (job: string) => (await ws.waitForRun(await ws.startRun(job), 'SUCCESS', 'FAILED')).id;
  await ws.saveJob({ name: 'load', tasks: { a: { shell: 'true' }, b: { shell: 'false', needs: ['a'] } } });
  await ws.saveJob({ name: 'idle', tasks: { a: { shell: 'true' } } });
  const start = belfry.clock.now();
  const failed = await finished('load');
  await belfry.advance('1h');
  const forced = await finished('load');
  await ws.gql(FORCE, { run: forced });
  await ws.saveJob({ name: 'load', tasks: { c: { gate: {} }, a: { shell: 'true', needs: ['c'] } } });
  const held = await ws.startRun('load');
  await ws.waitForRun(held, 'BLOCKED');
  return { ws, start, failed, forced, held };
}

const { ws, start, failed, forced, held } = await history();

test('each job has its own recent runs, newest first, with a forced one told apart', async () => {
  const { jobs, runs } = await ws.read(`
    jobs { nodes { name two: recentRuns(first: 2) { id forced } all: recentRuns { id } } }
    runs { nodes { forced } }`);
  expect(jobs.nodes).toEqual([
    { name: 'idle', two: [], all: [] },
    {
      name: 'load',
      two: [
        { id: held, forced: false },
        { id: forced, forced: true },
      ],
      all: [{ id: held }, { id: forced }, { id: failed }],
    },
  ]);
  expect(runs.nodes).toEqual([{ forced: false }, { forced: true }, { forced: false }]);
});

test('the grid draws each run as its own version, and pages its tasks', async () => {
  const page = async (args: string) =>
    (await ws.read(`job(name: "load") { grid(${args}) { nodes { task states } pageInfo { endCursor hasNextPage } } }`))
      .job.grid;
  const first = await page('first: 2');
  expect(first.nodes).toEqual([
    { task: 'c', states: ['BLOCKED', null, null] },
    { task: 'a', states: ['PENDING', 'SUCCESS', 'SUCCESS'] },
  ]);
  expect(await page(`after: "${first.pageInfo.endCursor}"`)).toMatchObject({
    nodes: [{ task: 'b', states: [null, 'FORCED_SUCCESS', 'FAILED'] }],
    pageInfo: { hasNextPage: false },
  });
  expect((await ws.read('job(name: "idle") { grid { runs { id } nodes { task states } } }')).job.grid).toEqual({
    runs: [],
    nodes: [{ task: 'a', states: [] }],
  });
});

test('a run counts in the period that it was created in, and only for its own workspace', async () => {
  const query = `runsOverTime(from: "${new Date(start).toISOString()}", step: "1h", steps: 3) { counts { state forced count } }`;
  const [first, second, third] = (await ws.read(query)).runsOverTime;
  expect(first.counts).toEqual([{ state: 'FAILED', forced: false, count: 1 }]);
  expect(second.counts).toHaveLength(2);
  expect(second.counts).toContainEqual({ state: 'SUCCESS', forced: true, count: 1 });
  expect(second.counts).toContainEqual({ state: 'BLOCKED', forced: false, count: 1 });
  expect(third.counts).toEqual([]);
  expect((await (await belfry.workspace()).read(query)).runsOverTime).toEqual(Array(3).fill({ counts: [] }));
});

test("a period's tasks are those that are counted for its time", async () => {
  const at = (hours) => `"${new Date(start + hours * 3_600_000).toISOString()}"`;
  const fields = '{ state count }';
  const { runsOverTime, ...expected } = await ws.read(`
    runsOverTime(from: ${at(0)}, step: "1h", steps: 3) { taskCounts ${fields} }
    ${[0, 1, 2].map((i) => `hour${i}: taskStateCounts(from: ${at(i)}, to: ${at(i + 1)}) ${fields}`)}`);
  expect(runsOverTime.map(({ taskCounts }) => taskCounts)).toEqual(Object.values(expected));
  expect(runsOverTime[1].taskCounts).toContainEqual({ state: 'FORCED_SUCCESS', count: 1 });
});

test('what fires next is in order of time, without paused or unscheduled jobs', async () => {
  const other = await belfry.workspace();
  const tasks = { a: { wait: '1s' } };
  await other.saveJob({ name: 'a-late', schedule: '0 23 * * *', tasks });
  await other.saveJob({ name: 'b-soon', schedule: '0 12 * * *', tasks });
  await other.saveJob({ name: 'paused', schedule: '* * * * *', tasks }, { paused: true });
  await other.saveJob({ name: 'by-hand', tasks });
  expect((await other.read('upcomingJobs { name }')).upcomingJobs).toEqual([{ name: 'b-soon' }, { name: 'a-late' }]);
});

test.each([
  ['job(name: "load") { recentRuns(first: 101) { id } }', 'LIMIT_EXCEEDED'],
  ['job(name: "load") { grid(runs: 0) { runs { id } } }', 'BAD_USER_INPUT'],
  ['job(name: "load") { grid(after: "x") { runs { id } } }', 'BAD_USER_INPUT'],
  ['runsOverTime(from: "2027-01-01T00:00:00Z", step: "1h", steps: 201) { from }', 'LIMIT_EXCEEDED'],
  ['runsOverTime(from: "2027-01-01T00:00:00Z", step: "0s", steps: 2) { from }', 'BAD_USER_INPUT'],
  ['upcomingJobs(first: -1) { name }', 'BAD_USER_INPUT'],
])('%s is refused', async (fields, code) => {
  await expect(ws.read(fields)).rejects.toMatchObject({ code });
});
