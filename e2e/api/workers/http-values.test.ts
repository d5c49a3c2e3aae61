import { buffer } from 'node:stream/consumers';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { serve } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { runTask, startTasks } from '../../harness/tasks';

const belfry = await testBelfry();
const ws = await belfry.workspace();

const replying = (body: Buffer | string, headers = {}, status = 200) =>
  serve((_, response) => response.writeHead(status, headers).end(body));
const echo = await serve(async (request, response) => {
  const body = await buffer(request);
  const { method, url } = request;
  response.end(JSON.stringify({ method, url, text: body.toString(), hex: body.toString('hex') }));
});

const typed = (contentType: string) => ({ 'content-type': contentType });
const packed = (coding: string) => ({ 'content-encoding': coding });
const FORM = typed('application/x-www-form-urlencoded');
const records = JSON.stringify(Array.from({ length: 20_000 }, (_, id) => ({ id, name: 'x'.repeat(80) })));

describe('a reply', () => {
  const json = '{"city": "Zürich"}';
  const city = { city: 'Zürich' };

  test.each([
    [typed('text/plain; charset=ISO-8859-15'), Buffer.from('5afc72696368a4', 'hex'), 'Zürich€'],
    [typed('text/plain;charset="windows-1252"'), Buffer.from('8093', 'hex'), '€“'],
    [typed('text/html; Charset=GBK'), Buffer.from('d6d0cec4', 'hex'), '中文'],
    [typed('application/json; charset=utf-16'), Buffer.from(`\uFEFF${json}`, 'utf16le').swap16(), city],
    [typed('application/json'), `\uFEFF${json}`, city],
    [typed('Application/JSON'), '0.1234567890123456789012', '0.1234567890123456789012'],
    [typed('text/plain'), 'a real \uFFFD', 'a real \uFFFD'],
    [packed('gzip'), gzipSync(json), city],
    [packed('deflate'), deflateSync(json), city],
    [packed('br'), brotliCompressSync(json), city],
    [packed('identity'), json, city],
    [packed('gzip'), '', ''],
  ])('with %j is read as it was written', async (headers, bytes, body) => {
    expect((await runTask(ws, { http: { url: await replying(bytes, headers) } })).output).toEqual({
      status: 200,
      body,
    });
  });

  test.each([
    [{}, records, 'limit of 1 MB'],
    [packed('gzip'), gzipSync(records), 'limit of 1 MB'],
    [typed('text/plain; charset=utf-16le'), Buffer.from(records, 'utf16le'), 'limit of 1 MB'],
    [packed('gzip'), gzipSync(json).subarray(0, 20), 'could not be decompressed'],
    [packed('zstd'), json, 'could not be decompressed'],
    [typed('text/plain'), Buffer.from('Zürich', 'latin1'), 'not UTF-8'],
    [typed('text/plain; charset=us-ascii'), json, 'not us-ascii'],
    [typed('text/plain; charset=klingon'), json, 'klingon, is not known'],
  ])('with %j that is not whole fails only what reads its body', async (headers, bytes, why) => {
    const http = { url: await replying(bytes, headers) };
    const after = (body: string) => ({ needs: 'get', http: { url: echo, body: `\${{ ${body} }}` } });
    const run = await startTasks(ws, {
      get: { http, expect: 'output.status == 200 && (has(output.truncated) || "unreadable" in output)' },
      status: after('tasks.get.output.status'),
      expecting: { http, expect: 'size(output.body) > 0' },
      body: after('tasks.get.output.body'),
      whole: after('tasks.get.output'),
      fallback: after('tasks.get.output.?body.orValue("")'),
      condition: { ...after('1'), if: 'tasks.get.output["body"].contains("x")' },
    });
    const [get, status, ...readers] = (await ws.waitForRun(run, 'FAILED')).tasks;
    expect([get.state, status.state]).toEqual(['SUCCESS', 'SUCCESS']);
    expect(readers).toMatchObject(Array(5).fill({ state: 'FAILED', reason: expect.stringContaining(why) }));
  });

  test("that was cut cannot be read through a child run's output either", async () => {
    await ws.saveJob({ name: 'fetch', tasks: { get: { http: { url: await replying(records) } } } });
    const { reason } = await runTask(ws, { job: 'fetch', expect: 'toText(output) != ""' });
    expect(reason).toContain('cannot be read. The limit of 1 MB');
  });
});

describe('a request', () => {
  const awkward = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: fc.constantFrom(...'"\\&=+% \r\n<]>é') }));
  const values = ['p+w&é=1', ...fc.sample(awkward, { seed: 1, numRuns: 20 })].map((text) => text.replaceAll('\0', ''));
  const V = '${{ params.v }}';
  const field = (text: string) => new URLSearchParams(text).get('v');

  test.each([
    ['a query', { url: `${echo}/?v=${V}&w` }, ({ url }) => field(url.slice(1))],
    ['a path', { url: `${echo}/v${V}` }, ({ url }) => decodeURIComponent(url.slice(2))],
    ['a map', { body: { v: V } }, ({ text }) => JSON.parse(text).v],
    ['a form', { headers: FORM, body: { v: V } }, ({ text }) => field(text)],
    ['a form written as text', { headers: FORM, body: `u=1&v=${V}` }, ({ text }) => field(text)],
    [
      'JSON written as text',
      { headers: typed('application/json'), body: `{"\\"": \${{ [1, "a"] }}, "u": "${V}", "v": "${V}"}` },
      ({ text }) => JSON.parse(text).v,
    ],
  ])('carries any text in %s', async (_, http, read) => {
    const runs = values.map((v) => runTask(ws, { http: { url: echo, ...http } }, { params: { v } }));
    expect((await Promise.all(runs)).map(({ output }) => read(output.body))).toEqual(values);
  });

  const send = (http: object, v: unknown) => runTask(ws, { http: { url: echo, ...http } }, { params: { v } });

  test.each([
    [{ headers: FORM, body: V }, { a: [1, 2], b: { c: true } }, { text: 'a=1&a=2&b=%7B%22c%22%3Atrue%7D' }],
    [{ headers: FORM, body: V }, 'a=1&b=2', { text: 'a=1&b=2' }],
    [{ headers: typed(`${FORM['content-type']}; charset=GBK`), body: { v: V } }, '中', { text: 'v=%D6%D0' }],
    [{ headers: typed('text/plain; charset=ISO-8859-15'), body: V }, 'ü€', { hex: 'fca4' }],
    [
      { headers: typed('text/xml'), body: `<a b="${V}"><![CDATA[${V}]]></a>` },
      '"&]]>',
      { text: '<a b="&quot;&amp;]]&gt;"><![CDATA[]]>&quot;&amp;]]&gt;<![CDATA[]]></a>' },
    ],
  ])('with %j sends %j', async (http, value, received) => {
    expect((await send(http, value)).output.body).toMatchObject(received);
  });

  test.each([
    [{ headers: FORM, body: { v: V } }, null, 'field "v": it is null'],
    [{ headers: FORM, body: V }, [1], 'must be a map'],
    [{ headers: typed('application/soap+xml'), body: { v: V } }, 'a', 'written out as text'],
    [{ headers: typed('multipart/form-data'), body: { v: V } }, 'a', 'written out as text'],
    [{ headers: typed('text/plain; charset=ISO-8859-1'), body: V }, '中', 'ISO-8859-1, does not have'],
    [{ headers: { city: V } }, '東京', 'city header can hold only one line of Latin-1'],
    [{ headers: { city: V, City: 'b' } }, 'a', 'city header is given twice'],
  ])('with %j refuses %j', async (http, value, why) => {
    expect(await send(http, value)).toMatchObject({ state: 'FAILED', reason: expect.stringContaining(why) });
  });

  test('passes half a character on in JSON, and refuses it as text', async () => {
    const half = '${{ tasks.get.output.body[0] }}';
    const run = await startTasks(ws, {
      get: { http: { url: await replying('["\\ud83d"]') } },
      json: { needs: 'get', http: { url: echo, body: [half] } },
      text: { needs: 'get', http: { url: echo, body: half } },
      url: { needs: 'get', http: { url: `${echo}/${half}` } },
      env: { needs: 'get', shell: 'true', env: { HALF: half } },
      sql: { needs: 'get', sql: { connection: belfry.databaseUrl, query: 'select $1', params: [half] } },
    });
    const [, json, ...others] = (await ws.waitForRun(run, 'FAILED')).tasks;
    expect(json.output.body.text).toBe('["\\ud83d"]');
    expect(others).toMatchObject(Array(4).fill({ reason: expect.stringContaining('half of a surrogate pair') }));
  });

  test.each([
    [301, '/new', { method: 'POST', text: 'hi' }],
    [302, '/orders', { method: 'POST', text: 'hi' }],
    [302, '/orders/7', { method: 'GET', text: '' }],
    [303, '/orders', { method: 'GET', text: '' }],
    [307, Buffer.from('/ü').toString('latin1'), { url: '/%c3%bc' }],
  ])('to /orders follows a %d to %s', async (status, path, received) => {
    const moved = await replying(Buffer.from(records), { location: `${echo}${path}` }, status);
    expect((await send({ url: `${moved}/orders`, body: V }, 'hi')).output.body).toMatchObject(received);
  });
});
