import { expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { inWorkspace } from '../../harness/client';

const belfry = await testBelfry();
const MARKER = 'not-for-the-wall';
const BOARD = '{ id name jobs tags linked link token }';

async function withBoard() {
  const admin = await belfry.workspace();
  const tasks = { load: { shell: `echo ${MARKER}; exit 1` } };
  await admin.saveJob({ name: 'named', description: MARKER, params: { word: MARKER }, tasks });
  await admin.saveJob({ name: 'tagged', tags: ['wall', MARKER], tasks });
  await admin.saveJob({ name: MARKER, tasks });
  const change = async (mutation: string, args: string, fields = BOARD) =>
    (
      await admin.gql(
        `mutation ($workspace: String!) { result: ${mutation}(workspace: $workspace, ${args}) ${fields} }`,
      )
    ).result;
  const board = await change('createBoard', 'name: "Lobby", jobs: ["named"], tags: ["wall"]');
  const viewerOf = ({ token }) => inWorkspace(belfry, admin, token);
  return { admin, board, change, viewerOf, viewer: viewerOf(board) };
}

const follow = (viewer, more = '') =>
  viewer.subscribe(`subscription ($workspace: String!) {
    runStatus(workspace: $workspace, after: "0" ${more}) { run { state job { name } } changedTasks { name state } } }`);
const namesOn = async (viewer) =>
  (await viewer.gql('{ board { workspace { jobs { nodes { name } } } } }')).board.workspace.jobs.nodes.map(
    ({ name }) => name,
  );

test("its token reads its jobs' names, states and times, and finds no other job by any path", async () => {
  const { admin, board, viewer } = await withBoard();
  expect(board.link).toBe(`${belfry.url}/board#${board.token}`);
  const subscription = await follow(viewer);
  const hidden = await admin.waitForRun(await admin.startRun(MARKER), 'FAILED');
  const shown = await admin.waitForRun(await admin.startRun('named'), 'FAILED');

  const run = 'state endedAt job { name } tasks { name state }';
  const expected = {
    state: 'FAILED',
    endedAt: shown.endedAt,
    job: { name: 'named' },
    tasks: [{ name: 'load', state: 'FAILED' }],
  };
  const seen = await viewer.read(`
    jobs { nodes { name lastRun { ${run} } } } runs { nodes { ${run} } } taskStateCounts { state count }
    byName: job(name: "${MARKER}") { id } bySearch: jobs(search: "${MARKER}") { nodes { id } }
    byId: run(id: "${hidden.id}") { id } itsRuns: runs(job: "${MARKER}") { nodes { id } }`);
  expect(seen).toEqual({
    jobs: {
      nodes: [
        { name: 'named', lastRun: expected },
        { name: 'tagged', lastRun: null },
      ],
    },
    runs: { nodes: [expected] },
    taskStateCounts: expect.arrayContaining([{ state: 'FAILED', count: 1 }]),
    byName: null,
    bySearch: { nodes: [] },
    byId: null,
    itsRuns: { nodes: [] },
  });

  await subscription.next(({ runStatus }) => runStatus.run.state === 'FAILED');
  expect(JSON.stringify(subscription.events)).not.toContain(MARKER);
  await subscription.close();
  for (const filter of [`job: "${MARKER}"`, `run: "${hidden.id}"`]) {
    expect(await (await follow(viewer, filter)).ended).toMatchObject({ code: 'NOT_FOUND' });
  }
});

test('every other field of a job, a run or a task is refused to it', async () => {
  const { viewer } = await withBoard();
  const paths = { Job: 'jobs { nodes { _ } }', Run: 'runs { nodes { _ } }', TaskRun: 'runs { nodes { tasks { _ } } }' };
  const readable = {};
  for (const [type, path] of Object.entries(paths)) {
    readable[type] = [];
    for (const field of Object.values(belfry.schema.getType(type).getFields())) {
      const args = field.args.filter((arg) => `${arg.type}` === 'String!').map(({ name }) => `${name}: "load"`);
      const isObject = 'getFields' in belfry.schema.getType(`${field.type}`.replace(/\W/g, ''));
      const selection = `${field.name}${args.length ? `(${args})` : ''}${isObject ? '{ __typename }' : ''}`;
      const code = await viewer.read(path.replace('_', selection)).then(
        () => 'OK',
        (error) => error.code,
      );
      if (code !== 'FORBIDDEN' && code !== 'GRAPHQL_VALIDATION_FAILED') readable[type].push(field.name);
    }
    readable[type] = readable[type].sort().join(' ');
  }
  expect(readable).toEqual({
    Job: 'failingRun id lastRun name nextFireAt paused recentRuns',
    Run: 'createdAt endedAt forced id job scheduledFor startedAt state task taskCounts tasks trigger version',
    TaskRun: 'endedAt id name needs startedAt state',
  });
  await expect(viewer.read('boards { name }')).rejects.toMatchObject({ code: 'FORBIDDEN' });
  for (const filter of [`tag: "${MARKER}"`, 'owner: "ana@example.com"']) {
    await expect(viewer.read(`jobs(${filter}) { nodes { name } }`)).rejects.toMatchObject({ code: 'FORBIDDEN' });
  }
});

test.each([
  ['revokeBoardLink', BOARD],
  ['replaceBoardLink', BOARD],
  ['deleteBoard', ''],
])('%s ends its subscription and its token', async (mutation, fields) => {
  const { admin, board, change, viewer } = await withBoard();
  const subscription = await follow(viewer);
  await admin.startRun('named');
  await subscription.next();
  await change(mutation, `id: "${board.id}"`, fields);
  expect(await subscription.ended).toMatchObject({ code: 4403 });
  await expect(namesOn(viewer)).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
});

test('a board whose token was revoked among the tokens says so, and can get a new link', async () => {
  const { admin, board, change, viewerOf } = await withBoard();
  const token = (await admin.read('tokens { id name }')).tokens.find(({ name }) => name === 'Board: Lobby');
  await change('revokeToken', `id: "${token.id}"`, '');
  expect((await admin.read(`boards ${BOARD}`)).boards).toMatchObject([{ linked: false, link: null, token: null }]);
  expect(await namesOn(viewerOf(await change('replaceBoardLink', `id: "${board.id}"`)))).toEqual(['named', 'tagged']);
});

test('narrowing a board keeps its link, and closes the sockets that saw more', async () => {
  const { admin, board, change, viewer } = await withBoard();
  const changes = await viewer.subscribe(
    'subscription ($workspace: String!) { jobsChanged(workspace: $workspace, after: "0") { cursor } }',
  );
  await changes.next();
  expect((await change('updateBoard', `id: "${board.id}", name: "Hall", tags: ["wall"]`)).link).toBe(board.link);
  expect(await changes.ended).toMatchObject({ code: 4403 });
  await admin.saveJob({ name: 'newcomer', tags: ['wall'], tasks: { rest: { wait: '1s' } } });
  expect(await namesOn(viewer)).toEqual(['newcomer', 'tagged']);
  expect(await viewer.gql('{ board { name } }')).toEqual({ board: { name: 'Hall' } });
});

test('a bad board is refused at its field, and only an admin sees a link', async () => {
  const { admin, change } = await withBoard();
  const create = (args: string) => change('createBoard', args);
  await expect(create('name: "All"')).rejects.toMatchObject({ issues: [{ path: 'jobs' }] });
  await expect(create('name: " ", tags: ["a"]')).rejects.toMatchObject({ issues: [{ path: 'name' }] });
  await expect(create('name: "Typo", jobs: ["named", "nmaed"]')).rejects.toMatchObject({
    issues: [{ path: 'jobs.1' }],
  });
  await expect(create('name: "Lobby", tags: ["a"]')).rejects.toMatchObject({ code: 'CONFLICT' });
  const editor = await admin.as('EDITOR');
  expect(await editor.read('boards { name }')).toEqual({ boards: [{ name: 'Lobby' }] });
  await expect(editor.read('boards { link }')).rejects.toMatchObject({ code: 'FORBIDDEN' });
});
