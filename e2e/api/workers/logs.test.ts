import { writeFileSync } from 'node:fs';
import { request } from 'undici';
import { expect, test, vi } from 'vitest';
import { BATCH_BYTES } from '../../../api/src/graphql/loaders';
import { lastLines } from '../../../api/src/workers/logs/read';
import { testBelfry } from '../../harness/belfry';
import { scratchFolder } from '../../harness/process';
import { endOf, logOf, runTask, setSecret, startTasks } from '../../harness/tasks';
import { until } from '../../harness/until';

const belfry = await testBelfry();
const ws = await belfry.workspace();

const field = async (run: string, selection: string) =>
  (await ws.run(run, `task(name: "only") { it: ${selection} }`)).task.it;
const page = (run: string, args: string) => field(run, `log(${args}) { text offset nextOffset size }`);
const WAIT = 'until [ -e go ]; do sleep 0.02; done';

test('a log is paged by bytes, in whole characters, with the last page first', async () => {
  const { run, log } = await runTask(ws, { shell: "printf 'aé🔔\\0\\377z'" });
  expect(log).toBe('aé🔔\uFFFD\uFFFDz');
  expect(await page(run, 'offset: 0, limit: 5')).toEqual({ text: 'aé', offset: 0, nextOffset: 3, size: 14 });
  expect(await page(run, 'offset: 3, limit: 1')).toMatchObject({ text: '🔔', nextOffset: 7 });
  expect(await page(run, 'limit: 5')).toMatchObject({ text: '\uFFFDz', offset: 10, nextOffset: 14 });
  expect(await page(run, 'offset: 2147483647')).toMatchObject({ text: '', offset: 14, nextOffset: 14 });
  await expect(page(run, 'offset: -1')).rejects.toMatchObject({ code: 'BAD_USER_INPUT' });
  await expect(page(run, 'limit: 2000000')).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
});

test('each attempt has its own log, and messages can read the last lines of many', async () => {
  const shell = 'seq 30000; printf "\\033[31mtry $BELFRY_ATTEMPT\\033[0m\\n"; false';
  const { run } = await runTask(ws, { shell, retry: { times: 1, delay: '1ms' } });
  expect((await page(run, 'attempt: 1')).text).toContain('try 1');
  const attempts = [2, 3, 1].map((attempt) => ({ workspaceId: ws.id, runId: run, task: 'only', attempt }));
  expect(await lastLines(belfry.app.database.db, attempts, 2)).toEqual(['30000\ntry 2', '', '30000\ntry 1']);
  for (const text of ['one ', 'two'])
    await belfry.app.appendLog({ workspaceId: ws.id, runId: run, task: 'only', attempt: 3 }, text);
  expect((await page(run, 'attempt: 3')).text).toBe('one two');
});

test('a secret that is printed in two pieces is masked', async () => {
  const cwd = scratchFolder();
  await setSecret(ws, 'KEY', 'marker-5d1e77');
  const run = await startTasks(ws, { only: { cwd, shell: `printf 'key: marker-'; ${WAIT}; printf '5d1e77, marker'` } });
  expect(await until(() => logOf(ws, run))).toBe('key: ');
  writeFileSync(`${cwd}/go`, '');
  expect((await endOf(ws, run)).log).toBe('key: ***, marker');
});

test('a subscriber at another server follows a log to its end', async () => {
  const other = await belfry.another();
  const cwd = scratchFolder();
  const run = await startTasks(ws, { only: { cwd, shell: `echo first; ${WAIT}; echo last` } });
  const follow = (task: string) =>
    ws
      .at(other)
      .subscribe(
        `subscription { taskLog(workspace: "${ws.slug}", run: "${run}", task: "${task}", offset: 0) { text } }`,
      );
  const live = await follow('only');
  await live.next(({ taskLog }) => taskLog.text === 'first\n');
  writeFileSync(`${cwd}/go`, '');
  expect(await live.ended).toBeNull();
  expect(live.events.map(({ taskLog }) => taskLog.text).join('')).toBe('first\nlast\n');
  expect(await (await follow('other')).ended).toMatchObject({ code: 'NOT_FOUND' });
  await other.stop();
});

test('a log is searched, and downloaded by those who may read it', async () => {
  const { run } = await runTask(ws, { shell: "echo 'é ERROR (a)'; seq 300000; echo 'an error (a), error (a)'" });
  const matches = await field(run, 'logSearch(text: "Error (a)") { offset line }');
  expect(matches.map(({ line }: { line: string }) => line)).toEqual(['é ERROR (a)', 'an error (a), error (a)']);
  expect((await page(run, `offset: ${matches[1].offset}`)).text).toBe('an error (a), error (a)\n');

  const url = belfry.url + (await field(run, 'logDownload'));
  const download = async (token?: string) => {
    const { statusCode, body } = await request(url, { headers: token ? { authorization: `Bearer ${token}` } : {} });
    return { status: statusCode, lines: (await body.text()).split('\n').length };
  };
  expect(await download((await ws.as('VIEWER')).token)).toEqual({ status: 200, lines: 300_003 });
  expect((await download()).status).toBe(401);
  expect((await download((await ws.as('STATUS')).token)).status).toBe(403);
  expect((await download((await belfry.workspace()).token)).status).toBe(404);
});

test('a flood keeps its head and tail within 100 MB, and counts the rest', async () => {
  const shell = 'echo head; head -c 130000000 /dev/zero | tr "\\0" x; echo tail';
  const { run, state, log } = await runTask(ws, { shell });
  expect([state, log.slice(-6)]).toEqual(['SUCCESS', 'xtail\n']);
  const { text, size } = await page(run, 'offset: 0, limit: 6');
  expect(text).toBe('head\nx');
  expect(size).toBeLessThanOrEqual(100 * 2 ** 20);
  const [notice] = await field(run, 'logSearch(text: "dropped", offset: 100000000) { line }');
  const notices = Number(/\d+/.exec(notice.line)) + size - 130_000_010;
  expect(notices).toBeGreaterThan(0);
  expect(notices).toBeLessThan(200);
});

test('many large pages are read a few at a time, and more than an answer holds are refused', async () => {
  const { run } = await runTask(ws, { shell: "printf '%01100000d' 7" });
  const fourToABatch = BATCH_BYTES / 4;
  const pages = (count: number, limit = fourToABatch) =>
    ws.run(
      run,
      `task(name: "only") { ${Array.from({ length: count }, (_, n) => `p${n}: log(offset: ${n}, limit: ${limit}) { nextOffset }`)} }`,
    );
  const statements = vi.spyOn(belfry.app.database, 'inWorkspace');
  await pages(1);
  const forOne = statements.mock.calls.length;
  statements.mockClear();
  expect(Object.values((await pages(12)).task)).toEqual(
    Array.from({ length: 12 }, (_, n) => ({ nextOffset: fourToABatch + n })),
  );
  expect(statements.mock.calls.length).toBe(forOne + 2);
  statements.mockRestore();
  await expect(pages(100, 1_000_000)).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
});
