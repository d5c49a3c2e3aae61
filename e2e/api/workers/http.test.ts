import { text } from 'node:stream/consumers';
import { logChunks } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { describe, expect, test } from 'vitest';
import { holdingEndpoint, serve } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { cancel, endOf, runTask, setSecret, startTasks } from '../../harness/tasks';

const belfry = await testBelfry();
const ws = await belfry.workspace();

/** Echoes a request, unless its query asks for another answer. */
const site = () =>
  serve(async (request, response) => {
    const { method, url = '', headers } = request;
    const { status = '200', to, say, times = '1' } = Object.fromEntries(new URL(url, 'http://site').searchParams);
    const body = await text(request);
    response.writeHead(Number(status), to === undefined ? {} : { location: to || url });
    response.end(say?.repeat(Number(times)) ?? JSON.stringify({ method, url, headers, body }));
  });
const [here, elsewhere] = [await site(), await site()];
const redirect = (status: number, to: string) => `${here}/?${new URLSearchParams({ status: String(status), to })}`;

describe('an http task', () => {
  test("hands on a 64-bit id with all its digits, as do a process and a query's JSON", async () => {
    const json = '{"id": 1234567890123456789}';
    const run = await startTasks(ws, {
      use: {
        needs: ['http', 'shell', 'sql'],
        http: {
          url: `${here}/\${{ tasks.http.output.body.id }}/\${{ tasks.shell.output.id }}/\${{ tasks.sql.output.rows[0].j.id }}`,
        },
      },
      http: { http: { url: `${here}/?${new URLSearchParams({ say: json })}` } },
      shell: { shell: `echo '${json}' > "$BELFRY_OUTPUT"` },
      sql: { sql: { connection: belfry.databaseUrl, query: `select '${json}'::jsonb as j` } },
    });
    const { tasks } = await ws.waitForRun(run, 'SUCCESS');
    expect(tasks[0].output.body.url).toBe('/1234567890123456789'.repeat(3));
  });

  test('sends its values as data, parses the answer, and leaves no log', async () => {
    const http = {
      url: `${here.replace('//', '//ana:p%40ss@')}/to/\${{ params.place }}`,
      headers: { 'X-Count': '${{ params.count }}' },
      body: { count: '${{ params.count }}' },
    };
    const { output, run } = await runTask(ws, { http }, { params: { place: 'a/b?c', count: 3 } });
    expect(output).toMatchObject({ status: 200, body: { method: 'POST', url: '/to/a%2Fb%3Fc', body: '{"count":3}' } });
    expect(output.body.headers).toMatchObject({
      'x-count': '3',
      'content-type': 'application/json',
      authorization: `Basic ${btoa('ana:p@ss')}`,
    });
    expect(await belfry.app.database.db.$count(logChunks, eq(logChunks.runId, run))).toBe(0);
  });

  test('hides a secret in each form in which it sent it, when the site quotes that', async () => {
    await setSecret(ws, 'WORD', "it's!(mine)");
    await setSecret(ws, 'HOOK', `${here.replace('//', '//ana:hunter22@')}/hooks/T0123456789ABC`);
    expect((await runTask(ws, { http: { url: `${here}/?k=\${{ secrets.WORD }}` } })).output.body.url).toBe('/?k=***');
    expect((await runTask(ws, { http: { url: '${{ secrets.HOOK }}' } })).output.body).toMatchObject({
      url: '***',
      headers: { authorization: 'Basic ***' },
    });
  });

  test('fails on a status outside 2xx and logs the answer, unless the status is listed', async () => {
    const url = `${here}/?status=404&say=nothing`;
    expect(await runTask(ws, { http: { url } })).toMatchObject({
      state: 'FAILED',
      reason: expect.stringContaining('status 404'),
      log: expect.stringContaining('nothing'),
    });
    expect(await runTask(ws, { http: { url, status: [404] } })).toMatchObject({
      state: 'SUCCESS',
      output: { status: 404, body: 'nothing' },
    });
  });

  test.each([
    ['x', 30_000_000],
    ['%01', 500_000],
    ['%F0%9F%94%94', 300_000],
  ])('cuts and flags a body of %s times %d', async (say, times) => {
    const { state, output } = await runTask(ws, { http: { url: `${here}/?say=${say}&times=${times}` } });
    expect([state, output.truncated]).toEqual(['SUCCESS', true]);
    expect(Buffer.byteLength(JSON.stringify(output))).toBeGreaterThan(1_000_000);
  });

  test('follows redirects, and keeps its headers from other sites', async () => {
    const follow = async (url: string) =>
      (await runTask(ws, { http: { url, method: 'POST', body: 'hi', headers: { 'x-key': 'mine' } } })).output.body;
    expect(await follow(redirect(307, '/next'))).toMatchObject({
      method: 'POST',
      body: 'hi',
      headers: { 'x-key': 'mine' },
    });
    const foreign = await follow(redirect(302, elsewhere));
    expect(foreign).toMatchObject({ method: 'GET', body: '' });
    expect(foreign.headers).not.toHaveProperty('x-key');
  });

  test.each([
    [{ url: redirect(302, '') }, 'more than 10 redirects'],
    [{ url: redirect(302, 'mailto:ana@example.com') }, 'not an http'],
    [{ url: '${{ params.text }}' }, 'not an http'],
    [{ url: here, headers: { note: '${{ params.text }}' } }, 'note header can hold only one line'],
  ])('fails clearly for %j', async (http, reason) => {
    const task = await runTask(ws, { http }, { params: { text: 'two\nlines' } });
    expect(task).toMatchObject({ state: 'FAILED', reason: expect.stringContaining(reason) });
  });

  test('shows no secret that the other side sends back', async () => {
    await setSecret(ws, 'TOKEN', 'marker/7f3a 91');
    const http = { url: `${here}/\${{ secrets.TOKEN }}?status=500`, headers: { key: '${{ secrets.TOKEN }}' } };
    const task = await runTask(ws, { http });
    expect(task.log).toContain('"key":"***"');
    expect(JSON.stringify(task)).not.toContain('7f3a');
  });

  test('hangs up when it is cancelled, and after 10 minutes', async () => {
    const endpoint = await holdingEndpoint();
    const start = () => startTasks(ws, { only: { http: { url: endpoint.url } } });
    const [cancelled, slow] = [await start(), await start()];
    await endpoint.untilHeld(2);
    await cancel(ws, cancelled);
    expect((await endOf(ws, cancelled)).state).toBe('CANCELLED');
    await endpoint.untilHeld(1);
    await belfry.advance('10m');
    expect((await endOf(ws, slow)).reason).toContain('timed out after 10m');
    await endpoint.untilHeld(0);
  });
});

describe('an untrusted workspace', () => {
  const refused = { state: 'FAILED', reason: expect.stringContaining('private or local address') };

  test('reaches no local server, however its address is written, nor a connection that a trusted one left open', async () => {
    const endpoint = await holdingEndpoint();
    endpoint.open();
    expect((await runTask(ws, { http: { url: endpoint.url } })).state).toBe('SUCCESS');
    const stranger = await belfry.workspace({ trusted: false });
    for (const host of ['127.0.0.1', 'localhost', '2130706433', '[::ffff:127.0.0.1]']) {
      expect(await runTask(stranger, { http: { url: endpoint.url.replace('127.0.0.1', host) } })).toMatchObject(
        refused,
      );
    }
    const connection = endpoint.url.replace('http://', 'postgres://ana@');
    for (const each of [connection, connection.replace('postgres', 'mysql'), belfry.databaseUrl]) {
      expect(await runTask(stranger, { sql: { connection: each, query: 'select 1' } })).toMatchObject(refused);
    }
    expect(endpoint.calls).toHaveLength(1);
  });

  test('reaches an allowed range, but is not redirected out of it', async () => {
    await belfry.restart({ allowedRanges: ['127.0.0.1/32'] });
    const stranger = await belfry.workspace({ trusted: false });
    const outside = await serve((_, response) => response.end(), '127.0.0.2');
    expect((await runTask(stranger, { http: { url: redirect(302, elsewhere) } })).state).toBe('SUCCESS');
    expect(await runTask(stranger, { http: { url: redirect(302, outside) } })).toMatchObject(refused);
  });
});
