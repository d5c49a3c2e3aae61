import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { sql } from 'drizzle-orm';
import { auditServer } from 'graphql-http';
import { describe, expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { ADMIN_TOKEN } from '../../harness/client';

const belfry = await testBelfry();
const tenant = await belfry.workspace();
const endpoint = `${belfry.url}/graphql`;
const post = (body: string, headers = {}) =>
  fetch(endpoint, { method: 'POST', headers: { 'content-type': 'application/json', ...headers }, body });
const repeat = (times: number, text: (index: number) => string) =>
  Array.from({ length: times }, (_, index) => text(index)).join(' ');
const inWorkspace = (fields: string) => `query ($workspace: String!) { workspace(slug: $workspace) { ${fields} } }`;

test('a workspace and its token outlive a restart, and work on a second server', async () => {
  await belfry.restart();
  expect(await tenant.read('slug')).toEqual({ slug: tenant.slug });
  const second = await belfry.another();
  expect(await tenant.at(second).read('slug')).toEqual({ slug: tenant.slug });
  await second.stop();
});

test('the GraphQL over HTTP audit finds no error', async () => {
  const results = await auditServer({ url: endpoint });
  expect(results.filter(({ status }) => status === 'ok').length).toBeGreaterThan(40);
  expect(results.filter(({ status }) => status === 'error').map(({ name }) => name)).toEqual([]);
});

const overSocket = async (query: string, variables?: Record<string, unknown>) => {
  const operation = await tenant.subscribe(query, variables);
  return operation.next().finally(operation.close);
};

describe.each([
  ['HTTP', tenant.gql],
  ['WebSocket', overSocket],
])('over %s', (_transport, ask) => {
  const doubling = repeat(
    40,
    (n) => `fragment F${n} on __Type { a: ofType { ...F${n + 1} } b: ofType { ...F${n + 1} } }`,
  );
  test.each([
    ['depth', `{ __schema { queryType { ${'ofType {'.repeat(30)} name ${'}'.repeat(30)} } } }`, 'depth is at most 20'],
    ['width', `{ ${repeat(6000, (n) => `a${n}: __typename`)} }`, 'at most 1000 fields'],
    ['repeats', `{ ${repeat(4000, () => '__typename')} }`, 'at most 50 times'],
    ['tokens', `{ ${repeat(60_000, () => 'a')} }`, 'at most 50000 tokens'],
    ['lines', `{ __typename ${'#\n'.repeat(60_000)} }`, 'at most 50000 lines'],
    ['repeated arguments', `{ ${repeat(50, () => `__type(name: "${'a'.repeat(100)}") { name }`)} }`, 'in variables'],
    ['nesting', `{ a(b: ${'['.repeat(20_000)}`, 'nest this deeply'],
    ['fragments', `{ __schema { queryType { ...F0 } } } ${doubling} fragment F40 on __Type { name }`, 'at most'],
    [
      'unused fragments',
      `{ __typename } fragment F on Query { ${repeat(4000, () => '__typename')} }`,
      'at most 50 times',
    ],
  ])('a query past the limit on %s is refused by name', async (_limit, query, message) => {
    await expect(ask(query)).rejects.toMatchObject({
      code: 'LIMIT_EXCEEDED',
      message: expect.stringContaining(message),
    });
  });

  test.each([
    ['{', 'GRAPHQL_PARSE_FAILED', 'Syntax Error'],
    ['{ workspacs { id } }', 'GRAPHQL_VALIDATION_FAILED', 'Did you mean'],
    ['{ ...A } fragment A on Query { ...A }', 'GRAPHQL_VALIDATION_FAILED', 'within itself'],
    ['query A { __typename } query B { __typename }', 'BAD_USER_INPUT', 'operationName'],
    ['query ($slug: String!) { workspace(slug: $slug) { id } }', 'BAD_USER_INPUT', '$slug'],
    ['{ workspace(slug: "nowhere") { id } }', 'NOT_FOUND', 'nowhere'],
  ])('%s is %s', async (query, code, message) => {
    await expect(ask(query)).rejects.toMatchObject({ code, message: expect.stringContaining(message) });
  });

  test('a long request and a long answer arrive whole, and their memory is given back', async () => {
    const description = 'é"\n'.repeat(50_000);
    const definition = JSON.stringify({ name: 'wordy', description, tasks: { a: { wait: '1h' } } });
    const save = `mutation ($workspace: String!, $definition: String!) {
      saveJob(workspace: $workspace, definition: $definition) { description definition } }`;
    expect(await ask(save, { definition })).toEqual({ saveJob: { description, definition } });
    await expect.poll(() => belfry.app.meter.memory.heldBy(tenant.id)).toBe(0);
  });

  test('variables with too many values are refused by name', async () => {
    const query =
      'query ($workspace: String!, $all: [RunState!]) { workspace(slug: $workspace) { runs(states: $all) { nodes { id } } } }';
    await expect(ask(query, { all: Array(50_001).fill('FAILED') })).rejects.toThrow('at most 50000 values');
  });

  test('a value that its scalar refuses is explained', async () => {
    const query = `mutation ($workspace: String!, $life: Duration) {
      createToken(workspace: $workspace, name: "a", role: VIEWER, expiresIn: $life) { id } }`;
    await expect(ask(query, { life: 'soon' })).rejects.toMatchObject({
      code: 'BAD_USER_INPUT',
      issues: [{ path: 'life' }],
    });
    await expect(ask(query.replace(', $life: Duration', '').replace('$life', '"soon"'))).rejects.toMatchObject({
      code: 'GRAPHQL_VALIDATION_FAILED',
      message: expect.stringContaining('with its unit'),
    });
  });

  test('NUL in text is refused at its place', async () => {
    const refusal = (path: string) => ({
      code: 'BAD_USER_INPUT',
      issues: [{ path, message: expect.stringContaining('NUL') }],
    });
    await expect(ask(inWorkspace('job(name: "a\\u0000") { id }'))).rejects.toMatchObject(refusal('name'));
    await expect(
      ask(
        'mutation ($workspace: String!, $all: [String!]) { updateWorkspace(workspace: $workspace, allowedOrigins: $all) { id } }',
        {
          all: ['https://example.com', 'a\0'],
        },
      ),
    ).rejects.toMatchObject(refusal('all.1'));
    await expect(
      ask(
        'mutation ($workspace: String!, $input: ChannelInput!) { saveChannel(workspace: $workspace, input: $input) { id } }',
        {
          input: { name: '\0', type: 'INDEX', config: {} },
        },
      ),
    ).rejects.toMatchObject(refusal('input.name'));
  });

  test('an unexpected error is logged under an id, without its parameters, and the caller gets only the id', async () => {
    const { db } = belfry.app.database;
    await db.execute(sql`alter table scripts rename to scripts_elsewhere`);
    const error = await ask(inWorkspace('script(name: "a-private-name") { name }')).catch((error) => error);
    await db.execute(sql`alter table scripts_elsewhere rename to scripts`);
    expect(error).toMatchObject({ code: 'INTERNAL_SERVER_ERROR', message: expect.not.stringContaining('scripts') });
    const line = belfry.logs.find((line) => line.includes(error.message.match(/[\da-f-]{36}/)[0]));
    expect(line).toContain('does not exist');
    expect(line).not.toContain('a-private-name');
  });
});

test('a run of 10,000 tasks can be read whole, but not twenty times in one query', async () => {
  const tasks = Object.fromEntries(Array.from({ length: 9999 }, (_, n) => [`t${n}`, { needs: ['first'], wait: '1h' }]));
  await tenant.saveJob({ name: 'wide', tasks: { first: { wait: '1h' }, ...tasks } });
  const id = await tenant.startRun('wide');
  const fields = 'tasks { id name needs state reason attemptCount output startedAt endedAt }';
  expect((await tenant.run(id, fields)).tasks).toHaveLength(10_000);
  await expect(
    tenant.run(
      id,
      repeat(20, (n) => `a${n}: ${fields}`),
    ),
  ).rejects.toThrow('cost is at most');
  await expect(tenant.run(id, 'tasks { log { text } }')).rejects.toThrow('cost is at most');
  await expect(tenant.read(`job(name: "wide") { ${repeat(200, (n) => `a${n}: definition`)} }`)).rejects.toMatchObject({
    message: expect.stringContaining('at most 64 MB'),
    limit: 'answerSize',
  });
});

test('jobs that expand past 24 MB in all are not saved at once', async () => {
  const tasks = repeat(70, (n) => `t${n}: { shell: *long },`);
  const definitions = [1, 2, 3, 4].map(
    (n) => `{ name: big${n}, description: &long ${'x'.repeat(100_000)}, tasks: { ${tasks} } }`,
  );
  const save =
    'mutation ($workspace: String!, $definitions: [String!]!) { saveJobs(workspace: $workspace, definitions: $definitions) { id } }';
  await expect(tenant.gql(save, { definitions })).rejects.toThrow('at most 24 MB');
});

test('a request past 8 MB is refused, and closes a socket', async () => {
  const variables = { padding: 'x'.repeat(8 * 1024 * 1024) };
  const response = await post(JSON.stringify({ query: '{ __typename }', variables }));
  expect(response.status).toBe(413);
  expect(await response.json()).toMatchObject({ errors: [{ message: 'A request is at most 8 MB.' }] });
  await expect(overSocket('{ __typename }', variables)).rejects.toMatchObject({ code: 1009 });
});

test('a body with a byte order mark is read, and one that is not JSON is explained', async () => {
  expect(await (await post('\uFEFF{"query":"{ __typename }"}')).json()).toEqual({ data: { __typename: 'Query' } });
  const broken = await post('{"query":');
  expect([broken.status, await broken.text()]).toEqual([400, expect.stringContaining('not JSON')]);
});

test('a value that is nested past all reason is refused', async () => {
  await tenant.saveJob({ name: 'plain', params: { a: 1 }, tasks: { a: { wait: '1h' } } });
  const query = `mutation ($params: JSON) { startRun(workspace: \\"${tenant.slug}\\", job: \\"plain\\", params: $params) { id } }`;
  const body = `{"query": "${query}", "variables": {"params": {"a": ${'['.repeat(30_000)}${']'.repeat(30_000)}}}}`;
  const { errors } = await (await post(body, { authorization: `Bearer ${tenant.token}` })).json();
  expect(errors[0].extensions.code).toMatch(/LIMIT_EXCEEDED|BAD_USER_INPUT/);
});

test('a client that offers to upgrade to HTTP/2 is answered in HTTP/1.1', async () => {
  const headers = { connection: 'Upgrade', upgrade: 'h2c', 'content-type': 'application/json' };
  const [answer] = await once(
    request(endpoint, { method: 'POST', headers }).end('{"query":"{ __typename }"}'),
    'response',
  );
  expect(await json(answer)).toEqual({ data: { __typename: 'Query' } });
  const [health] = await once(request(`${belfry.url}/healthz`, { headers }).end(), 'response');
  expect(health.resume().statusCode).toBe(200);
});

test('a variable that is null where a value is needed is bad input, at the place of its field', async () => {
  const query =
    'query ($workspace: String!, $n: Int) { workspace(slug: $workspace) { jobs(first: $n) { nodes { id } } } }';
  expect((await tenant.raw(query, { n: null })).errors).toMatchObject([
    { path: ['workspace', 'jobs'], extensions: { code: 'BAD_USER_INPUT', issues: [{ path: 'first' }] } },
  ]);
  const following = await tenant.subscribe('subscription ($w: String = "a") { queuesChanged(workspace: $w) }', {
    w: null,
  });
  expect(await following.ended).toMatchObject({ code: 'BAD_USER_INPUT' });
});

test('a subscription whose field is skipped is bad input', async () => {
  const skipped = await tenant.subscribe('subscription { queuesChanged(workspace: "a") @skip(if: true) }');
  expect(await skipped.ended).toMatchObject({ code: 'BAD_USER_INPUT' });
});

test('a subscription over HTTP is pointed to the WebSocket', async () => {
  await expect(
    tenant.gql('subscription ($workspace: String!) { runStatus(workspace: $workspace) { cursor } }'),
  ).rejects.toThrow('WebSocket');
});

test("another origin may ask, but without cookies, and a token works there only once it is on the workspace's list", async () => {
  const origin = 'https://wall.example.com';
  const { headers } = await fetch(endpoint, { method: 'OPTIONS', headers: { origin } });
  expect(headers.get('access-control-allow-headers')).toContain('authorization');
  expect([headers.get('access-control-allow-origin'), headers.get('access-control-allow-credentials')]).toEqual([
    '*',
    null,
  ]);

  const page = belfry.client({ origin, authorization: `Bearer ${tenant.token}` });
  const query = `{ workspace(slug: "${tenant.slug}") { slug } }`;
  await expect(page.gql(query)).rejects.toMatchObject({ code: 'FORBIDDEN' });
  await expect((await page.subscribe(query)).next()).rejects.toMatchObject({ code: 'FORBIDDEN' });
  await tenant.gql(
    `mutation ($workspace: String!) { updateWorkspace(workspace: $workspace, allowedOrigins: ["${origin}"]) { id } }`,
  );
  expect(await page.gql(query)).toEqual({ workspace: { slug: tenant.slug } });
  expect(await (await page.subscribe(query)).next()).toEqual({ workspace: { slug: tenant.slug } });
});

test('health is for anyone, and metrics for the administrator', async () => {
  const get = (path: string, token?: string) =>
    fetch(belfry.url + path, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  const answers = await Promise.all([get('/healthz'), get('/readyz'), get('/metrics'), get('/metrics', tenant.token)]);
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 401, 403]);
  expect(await (await get('/metrics', ADMIN_TOKEN)).text()).toMatch(/^belfry_request_duration_seconds_count [1-9]/m);
});
