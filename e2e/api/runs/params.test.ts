import { definitions } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { expect, test } from 'vitest';
import WebSocket from 'ws';
import { testBelfry } from '../../harness/belfry';
import { cliFor } from '../../harness/cli';

const belfry = await testBelfry();
const ws = await belfry.workspace();
const ID = '12345678901234567891';

await ws.saveJob({ name: 'p', params: { id: 0, python: '3.9', dry: true }, tasks: { nap: { wait: '1ms' } } });
const { createStartUrl } = await ws.gql(
  'mutation ($workspace: String!) { createStartUrl(workspace: $workspace, job: "p") { startUrl } }',
);

const start = (params) => `startRun(workspace: "${ws.slug}", job: "p", params: ${params}) { id }`;
/** As text, since JavaScript would round the numbers. */
const request = (json) =>
  `{"query": ${JSON.stringify(`mutation ($p: JSON) { ${start('$p')} }`)}, "variables": {"p": ${json}}}`;
const outcome = ({ data, errors }) => errors?.[0].message ?? data.startRun.id;

async function post(url, type, body) {
  const headers = { 'content-type': type, authorization: `Bearer ${ws.token}` };
  return (await fetch(url, { method: 'POST', headers, body })).json();
}

const FORM = 'application/x-www-form-urlencoded';
const latin1 = (text) => Buffer.from(text, 'latin1');

async function toStartUrl(body, type = FORM, query = '') {
  const { id, error } = await post(createStartUrl.startUrl + query, type, body);
  return error ?? id;
}

/** Each gives the run's id, or the refusal. */
const WAYS = {
  variables: async (json) => outcome(await post(`${belfry.url}/graphql`, 'application/json', request(json))),
  literal: async (text) => outcome(await ws.raw(`mutation { ${start(text)} }`)),
  socket: (json) =>
    new Promise((resolve) => {
      const socket = new WebSocket(`${belfry.url.replace('http', 'ws')}/graphql`, 'graphql-transport-ws');
      const payload = { authorization: `Bearer ${ws.token}` };
      socket.on('open', () => socket.send(JSON.stringify({ type: 'connection_init', payload })));
      socket.on('message', (data) => {
        const message = JSON.parse(String(data));
        if (message.type === 'connection_ack') socket.send(`{"type":"subscribe","id":"1","payload":${request(json)}}`);
        if (message.type !== 'next') return;
        socket.close();
        resolve(outcome(message.payload));
      });
    }),
  'start URL': toStartUrl,
  'start URL, in Latin-1': (text) => toStartUrl(latin1(text)),
  'start URL, in declared Latin-1': (text) => toStartUrl(latin1(text), `${FORM}; charset=ISO-8859-1`),
  'start URL, as multipart': (text) => toStartUrl(text, 'multipart/form-data; boundary=x'),
  "start URL's query": (query) => toStartUrl('', FORM, query),
  'variables, in Latin-1': async (json) =>
    outcome(await post(`${belfry.url}/graphql`, 'application/json', latin1(request(json)))),
  'long variables, in Latin-1': (json) => WAYS['variables, in Latin-1'](json + ' '.repeat(40_000)),
  async command(pair) {
    const { stdout, stderr } = await cliFor(belfry.url, ws).run('run', 'p', '-p', pair, '--json');
    return stdout ? JSON.parse(stdout).id : stderr;
  },
};

test.each([
  ['variables', `{"id": ${ID}}`, { id: ID }],
  ['variables', '{"id": 0.12345678901234567891}', { id: '0.12345678901234567891' }],
  ['variables', '{"id": 1.0}', { id: 1 }],
  ['literal', `{ id: [${ID}, 2.5], python: latest }`, { id: [ID, 2.5], python: 'latest' }],
  ['socket', `{"id": ${ID}}`, { id: ID }],
  ['start URL', `{"id": ${ID}}`, { id: ID }],
  ['start URL', 'id=5&python=3.10&dry=false', { id: 5, python: '3.10', dry: false }],
  ['start URL', 'python=%C3%A9+%26%2B%F0%9F%94%94%25', { python: 'é &+🔔%' }],
  ['start URL, in declared Latin-1', 'python=%E9%26é', { python: 'é&é' }],
  ["start URL's query", '?source=ci', { python: '3.9' }],
  ['command', 'python=3.10', { python: '3.10' }],
])('by %s, %s arrives whole', async (way, given, params) => {
  expect((await ws.run(await WAYS[way](given))).params).toMatchObject(params);
});

test.each([
  ['variables', '{"python": 3.10}', /params\.python: .*in quotes/],
  ['start URL', '{"python": 3.10}', /params\.python: .*in quotes/],
  ['start URL', 'id=3.10', /params\.id: 3\.10 would arrive as 3\.1/],
  ['start URL', 'python=a&python=b', /params\.python: .*twice/],
  ['start URL', 'python=caf%E9', /body: It is not UTF-8/],
  ['start URL, in Latin-1', '{"python": "café"}', /body: It is not UTF-8/],
  ['start URL, as multipart', '--x--', /multipart form is not read/],
  ["start URL's query", '?python=3.12', /params\.python: Send it in the body/],
  ['variables, in Latin-1', '{"python": "café"}', /not UTF-8/],
  ['long variables, in Latin-1', '{"python": "café"}', /not UTF-8/],
  ['command', 'python=caf\uFFFD', /python: .*not UTF-8/],
  ['command', 'id=3.10', /params\.id: 3\.10 would arrive as 3\.1/],
])('by %s, %s is refused', async (way, given, words) => expect(await WAYS[way](given)).toMatch(words));

test('a stored version that saving refuses still opens and runs', async () => {
  const own = await belfry.workspace();
  const written = (day, list) => ({
    name: 'old',
    tasks: { each: { job: 'child', forEach: list, params: { day, item: '${{ item }}' } } },
  });
  await own.saveJob({ name: 'child', params: { day: '', item: 0 }, tasks: { nap: { wait: '1ms' } } });
  const { id } = await own.saveJob(written('DAY', '[7]'));
  const day = `\${{ formatTime('2026-12-29', 'YYYY-MM-DD') }}`;
  const source = JSON.stringify(written(day, [7]));
  const { db } = belfry.app.database;
  const [{ parsed }] = await db.select().from(definitions).where(eq(definitions.jobId, id));
  const old = JSON.parse(JSON.stringify(parsed).replace('DAY', day));
  await db.update(definitions).set({ source, parsed: old }).where(eq(definitions.jobId, id));

  const run = await own.waitForRun(await own.startRun('old'), 'SUCCESS');
  const { tasks } = await own.run(run.id, 'tasks { childRun { params } }');
  expect(tasks[0].childRun.params).toEqual({ day: '2026-12-29', item: 7 });
  expect((await own.read('job(name: "old") { definition }')).job.definition).toBe(source);
  await expect(own.saveJob(source)).rejects.toThrow('write "yyyy-MM-dd"');
});
