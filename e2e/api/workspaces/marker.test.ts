import { text } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { channelType } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { request } from 'undici';
import { expect, test } from 'vitest';
import * as chats from '../../doubles/chat';
import { closedAtEnd } from '../../doubles/double';
import { pagerDutyDouble } from '../../doubles/pagerduty';
import { indexDouble } from '../../doubles/search-index';
import { serve } from '../../doubles/sites';
import { smtpServer } from '../../doubles/smtp';
import { twilioDouble } from '../../doubles/twilio';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import { ADMIN_TOKEN } from '../../harness/client';
import { addMember, PASSWORD } from '../../harness/people';
import { rulesWorkspace } from '../../harness/rules';
import { outsideWorker, setSecret } from '../../harness/tasks';
import { until } from '../../harness/until';

/** No encoding changes this part, so it is what the test looks for. */
const CORE = '9f3e51c2d7a8';
const MARKER = `a "mark/er" ${CORE} é&`;

const belfry = await testBelfry();
const ws = await rulesWorkspace(belfry, { defaults: true });

const received: string[] = [];
const mirror = await serve(async (incoming, response) => {
  const reflection = JSON.stringify({ url: incoming.url, headers: incoming.headers, body: await text(incoming) });
  received.push(reflection);
  response
    .writeHead(incoming.url?.startsWith('/fail') ? 500 : 200, { 'content-type': 'application/json' })
    .end(reflection);
});

const env = { MARKER: '${{ secrets.MARKER }}' };
const made = '${{ tasks.make.output.value }}';
const after = (task: object) => ({ needs: ['make'], ...task });
const SAY = 'echo "$MARKER"; printf %s "${MARKER:0:16}" >&2; sleep 0.1; echo "${MARKER:16}" >&2';
const call = (path: string) => ({
  url: `${mirror}/${path}?key=${env.MARKER}`,
  method: 'POST',
  headers: { 'x-key': '${{ secrets.PLAIN }}' },
  body: { key: env.MARKER },
});
const query = (query: string) => ({ sql: { connection: '${{ secrets.DATABASE }}', query, params: [made] } });

const TASKS = {
  make: { script: 'make', env },
  shell: { shell: `${SAY}; exit 1`, env, retry: { times: 1, delay: '0s' } },
  remote: { shell: `${SAY}; exit 1`, env, queue: 'far' },
  'bad-output': { shell: 'echo "$MARKER" > $BELFRY_OUTPUT', env },
  'bad-folder': after({ shell: 'true', cwd: made }),
  http: { http: call('ok') },
  'http-error': { http: call('fail') },
  'bad-url': { http: { url: env.MARKER } },
  sql: after(query('select $1::text as value')),
  'sql-error': after(query('select $1::text::int')),
  'bad-login': { sql: { connection: '${{ secrets.WRONG_LOGIN }}', query: 'select 1' } },
  child: after({ job: 'child', params: { value: made } }),
  each: after({ job: 'child', forEach: '[tasks.make.output.value]', params: { value: '${{ item }}' } }),
  wait: after({ wait: '0s', expect: 'int(tasks.make.output.value) > 0' }),
  'missing-key': after({ wait: '0s', if: 'tasks.make.output[tasks.make.output.value]' }),
};

const RUN = `id state reason params job { definition } interventions { reason }
  tasks { name state reason output hold { message } log { text } }`;

async function download(path: string) {
  const { body, statusCode } = await request(belfry.url + path, {
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
  });
  expect(statusCode).toBe(200);
  return Buffer.from(await body.bytes());
}

async function databaseDump() {
  const { db } = belfry.app.database;
  const tables = await db.execute(sql`select relid::regclass::text as name from pg_stat_user_tables`);
  const dumps = tables.map(async ({ name }) => [
    name,
    await db.execute(sql`select t::text from ${sql.raw(String(name))} t`),
  ]);
  return Object.fromEntries(await Promise.all(dumps));
}

test('a secret that goes through every kind of task and channel is stored, shown, logged and sent nowhere', async () => {
  const starting = [
    ...Object.values(chats).map((start) => start()),
    webhookDouble(),
    pagerDutyDouble(),
    indexDouble(),
    smtpServer(),
    twilioDouble('SMS'),
    twilioDouble('PHONE'),
  ];
  const doubles = await Promise.all(starting.map((double) => closedAtEnd<Awaited<typeof double>>(double)));
  expect(doubles.map(({ type }) => type).sort()).toEqual(channelType.enumValues.toSorted());
  for (const double of doubles) await ws.channel(double.type, double);
  await ws.call('saveTopic', { name: 'all', channels: doubles.map(({ type }) => type) }, 'id');
  await ws.rule({ actions: [{ name: 'main', topic: 'all' }], message: { content: '${failed_node_name}: ${error}' } });
  await ws.rule({ name: 'held', type: 'BLOCKED', actions: [{ name: 'main', topic: 'all' }] });
  const member = await addMember(belfry, ws, 'ADMIN');
  const worker = await outsideWorker(ws, belfry.url, { queues: ['far'] });

  const database = new URL(belfry.databaseUrl);
  const login = Object.assign(new URL(database), { username: `user-${CORE}`, password: `user-${CORE}` });
  const secrets = { MARKER, PLAIN: `plain-${CORE}`, DATABASE: database.href, WRONG_LOGIN: login.href };
  for (const [name, value] of Object.entries(secrets)) await setSecret(ws, name, value);
  const source = `#!/usr/bin/env node
    const value = process.env.MARKER;
    console.log(value, JSON.stringify(value), encodeURIComponent(value));
    require('node:fs').writeFileSync(process.env.BELFRY_OUTPUT, JSON.stringify({ value, nested: { [value]: [value] } }));`;
  await ws.call('saveScript', { name: 'make', source }, 'name');
  await ws.saveJob({
    name: 'child',
    params: { value: '' },
    tasks: { say: { shell: `${SAY}; exit 1`, env: { MARKER: '${{ params.value }}' } } },
  });
  await ws.saveJob({ name: 'everything', params: { given: '' }, tasks: TASKS });
  await ws.saveJob({ name: 'gated', tasks: { make: TASKS.make, ask: after({ gate: { message: `Use ${made}?` } }) } });

  const live = await ws.subscribe(
    `subscription { runStatus(workspace: "${ws.slug}", after: "0") { run { reason params } changedTasks { reason output } } }`,
  );
  const run = await ws.startRun('everything', { params: { given: MARKER } });
  const { tasks } = await ws.waitForRun(run, 'FAILED');
  await ws.waitForRun(await ws.startRun('gated'), 'BLOCKED');
  const forced = await ws.call(
    'forceSuccess',
    { run, task: 'shell', reason: `It is ${MARKER}`, output: { value: MARKER } },
    RUN,
  );
  await ws.call('pauseJob', { job: 'gated', reason: `It is ${MARKER}` }, 'id');
  await until(() => doubles.every(({ messages }) => messages.length >= 2));

  // The secret did get where the tasks sent it.
  const succeeded = tasks.filter(({ state = '' }) => state === 'SUCCESS').map(({ name = '' }) => name);
  expect(succeeded).toEqual(['make', 'http', 'sql']);
  expect(received.filter((reflection) => reflection.includes(CORE))).toHaveLength(2);
  expect(forced.tasks.find(({ name = '' }) => name === 'remote').log.text).toBe('***\n***\n');

  const places = {
    ...(await databaseDump()),
    api: await ws.read(`runs { nodes { ${RUN} } } notifications(first: 500) { nodes { message reason } }
      incidents { nodes { summary } } auditLog(first: 500) { nodes { target part reason } }`),
    replies: [forced, live.events],
    export: gunzipSync(await download(`/export/${ws.slug}`)).toString(),
    metrics: (await download('/metrics')).toString(),
    logs: [belfry.logs, worker.said],
  };
  const credentials = doubles.flatMap(({ config }) =>
    Object.entries(config).flatMap(([key, value]) => (/url|secret|key|token/i.test(key) ? [String(value)] : [])),
  );
  const leaks = (where: object, hidden: string[]) =>
    Object.entries(where).flatMap(([place, content]) => {
      const all = JSON.stringify(content);
      return hidden
        .filter((one) => all.includes(one))
        .map((one) => `${place}: ${all.slice(Math.max(0, all.indexOf(one) - 150), all.indexOf(one) + 30)}`);
    });
  expect(leaks(places, [CORE, PASSWORD, ws.token, worker.token, member.cookie, ...credentials])).toEqual([]);
  expect(leaks(Object.fromEntries(doubles.map(({ type, messages }) => [type, messages])), [CORE])).toEqual([]);
  await live.close();
});
