import { jobs, tokens } from '@belfry/db';
import { eq, sql } from 'drizzle-orm';
import { describe, expect, test, vi } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { use } from '../../harness/controls';
import { addMember } from '../../harness/people';
import { switchJob } from '../../harness/schedules';
import { conflict, deleteJob, job, mutate, saveScript } from './calls';

const belfry = await testBelfry();
const namesOf = async (ws, args = 'first: 50') =>
  (await ws.read(`jobs(${args}) { nodes { name } }`)).jobs.nodes.map((node) => node.name);

describe('saving a job', () => {
  const SOURCE = '# Why it exists\nname: 夜間\nschedule: "30 2 * * 1-5"\ntasks:\n  a: { wait: 1s }\n';

  test('keeps each version as written, and makes none for an unchanged one', async () => {
    const ws = await belfry.workspace();
    const versions = [];
    for (const source of [
      SOURCE,
      SOURCE,
      `\uFEFF${SOURCE.replaceAll('\n', '\r\n')}`,
      `${SOURCE}  b: { gate: {}, needs: a }\n`,
    ]) {
      versions.push((await ws.saveJob(source)).version);
    }
    expect(versions).toEqual([1, 1, 1, 2]);
    const read = await ws.read(`job(name: "夜間") {
      scheduleInWords tasks { name kind needs } versions(first: 1, after: "2") { nodes { version definition } } }`);
    expect(read.job).toEqual({
      scheduleInWords: 'At 02:30, Monday through Friday',
      tasks: [
        { name: 'a', kind: 'wait', needs: [] },
        { name: 'b', kind: 'gate', needs: ['a'] },
      ],
      versions: { nodes: [{ version: 1, definition: SOURCE }] },
    });
  });

  test('lets only one of two editors of the same version win', async () => {
    const ws = await belfry.workspace();
    const race = (expectedVersion) =>
      Promise.allSettled(
        ['x', 'y'].map((text) => ws.saveJob(job('job', { description: text + expectedVersion }), { expectedVersion })),
      );
    for (const expectedVersion of [0, 1]) {
      const outcomes = (await race(expectedVersion)).map(({ value, reason }) => value?.version ?? reason.code);
      expect(outcomes.sort()).toEqual([expectedVersion + 1, 'CONFLICT']);
    }
  });

  test('never changes whether it is paused', async () => {
    const ws = await belfry.workspace();
    const state = async () => (await ws.read('job(name: "job") { paused nextFireAt }')).job;
    await ws.saveJob(job('job', { schedule: '@yearly' }), { paused: true });
    await ws.saveJob(job('job', { schedule: '@monthly' }));
    expect(await state()).toEqual({ paused: true, nextFireAt: null });
    await switchJob(ws, 'resumeJob', 'job');
    await ws.saveJob(job('job', { schedule: '@yearly' }), { paused: true });
    expect(await state()).toEqual({ paused: false, nextFireAt: expect.stringContaining('-01-01T00:00') });
  });

  test('makes its creator the owner, unless it names another or none', async () => {
    const ws = await belfry.workspace();
    const editor = await addMember(belfry, ws, 'EDITOR');
    const ownerAfter = async (client, more) =>
      (
        await mutate(
          client,
          'saveJob(definition: $text) { owner }',
          { workspace: ws.slug, text: JSON.stringify(job('job', more)) },
          '$text: String!',
        )
      ).owner;
    expect(await ownerAfter(editor)).toBe(editor.email);
    expect(await ownerAfter(ws, { owner: 'Bo@example.com' })).toBe('bo@example.com');
    expect(await ownerAfter(ws, { owner: null })).toBeNull();
    expect(await ownerAfter(ws)).toBe(editor.email);
  });

  test("reports the file's problems and the workspace's together, and changes nothing", async () => {
    const ws = await belfry.workspace();
    const source = 'name: job\nafter: [nobody]\nshedule: x\ntasks:\n  a: { script: nothing }\n  b: { job: job }\n';
    await expect(ws.saveJob(source)).rejects.toMatchObject({
      code: 'BAD_USER_INPUT',
      issues: [
        { line: 2, path: 'after.0' },
        { line: 3, path: 'shedule' },
        { line: 5, path: 'tasks.a.script' },
        { line: 6, path: 'tasks.b.job', message: expect.stringContaining('job → job') },
      ],
    });
    expect(await namesOf(ws)).toEqual([]);
  });

  test('refuses an approver who is no member, and a param that the child lacks, in a short text or a long', async () => {
    const ws = await belfry.workspace();
    const { email } = await addMember(belfry, ws, 'VIEWER');
    await ws.saveJob(job('child', { params: { region: 'eu' } }));
    const source = (approver, param) => `name: job
tasks:
  ask: { gate: { approvers: [${email.toUpperCase()}, ${approver}] } }
  run: { job: child, params: { ${param}: us } }
`;
    for (const padding of ['', `# ${'-'.repeat(20_000)}`]) {
      await expect(ws.saveJob(source('nobody@example.com', 'regoin') + padding)).rejects.toMatchObject({
        issues: [
          { line: 3, message: 'nobody@example.com is not a member of this workspace.' },
          { line: 4, message: 'The job "child" has no param "regoin". Did you mean "region"?' },
        ],
      });
    }
    expect(await ws.saveJob(source(email, 'region'))).toMatchObject({ version: 1 });
  });

  test.each([
    ['after', { after: 'a' }, { after: 'b' }, { after: 'c' }, 'a → c → b → a'],
    [
      'children',
      { tasks: { t: { job: 'a' } } },
      { tasks: { t: { job: 'b' } } },
      { tasks: { t: { job: 'c' } } },
      'a → c → b → a',
    ],
    ['both', { after: 'a' }, { after: 'b', tasks: { t: { wait: '1s' } } }, null, 'c → a → b → c'],
  ])('refuses a cycle of %s, by name', async (_, b, c, a, cycle) => {
    const ws = await belfry.workspace();
    for (const definition of [job('a'), job('b', b), job('c', c)]) await ws.saveJob(definition);
    const closing = a ? job('a', a) : job('c', { ...c, tasks: { t: { job: 'a' } } });
    await expect(ws.saveJob(closing)).rejects.toThrow(cycle);
  });

  test("stops at the workspace's quota, even when saves race", async () => {
    const ws = await belfry.workspace({ trusted: false });
    await belfry.admin.gql(`mutation { setQuotas(workspace: "${ws.slug}", quotas: { jobs: 2 }) { id } }`);
    const outcomes = await Promise.allSettled(['a', 'b', 'c', 'd'].map((name) => ws.saveJob(job(name))));
    expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['LIMIT_EXCEEDED', 'LIMIT_EXCEEDED']);
    expect((await ws.saveJob(job((await namesOf(ws))[0], { description: 'Edited' }))).version).toBe(2);
  });

  test('works with names that JavaScript keeps for itself', async () => {
    const ws = await belfry.workspace();
    await saveScript(ws, '__proto__', '#!/bin/sh\necho 7 > "$BELFRY_OUTPUT"');
    await ws.saveJob(`name: __proto__
params: { constructor: 7 }
tasks:
  __proto__: { script: __proto__ }
  toString: { needs: __proto__, shell: "true", expect: 'tasks["__proto__"].output == params.constructor' }`);
    expect(await ws.waitForRun(await ws.startRun('__proto__'), 'SUCCESS', 'FAILED')).toMatchObject({ reason: null });
  });

  test('takes effect at once on another server, as does deleting it and making it anew', async () => {
    const ws = await belfry.workspace();
    const other = await belfry.another();
    const versionThere = async () => (await ws.run(await ws.at(other).startRun('job'))).jobVersion;
    await ws.saveJob(job('job'));
    expect(await versionThere()).toBe(1);
    await ws.saveJob(job('job', { description: 'Second' }));
    expect(await versionThere()).toBe(2);
    await deleteJob(ws, 'job');
    await expect(versionThere()).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await ws.saveJob(job('job'));
    expect(await versionThere()).toBe(1);
    const lost = vi.spyOn(belfry.app.signals, 'send').mockImplementation(() => {});
    await deleteJob(ws, 'job');
    await ws.saveJob(job('job'));
    lost.mockRestore();
    expect(await versionThere()).toBe(1);
    await other.stop();
  });
});

describe('saving many jobs', () => {
  const saveJobs = (ws, all) =>
    mutate(
      ws,
      'saveJobs(definitions: $all) { name version }',
      { all: all.map((one) => JSON.stringify(one)) },
      '$all: [String!]!',
    );

  test('takes them in any order, and audits each that changed', async () => {
    const ws = await belfry.workspace();
    await saveJobs(ws, [job('later', { after: 'first' }), job('first')]);
    expect(await saveJobs(ws, [job('later', { after: 'first' }), job('first', { tags: ['new'] })])).toEqual([
      { name: 'later', version: 1 },
      { name: 'first', version: 2 },
    ]);
    expect((await ws.read('auditLog(target: "job:first") { nodes { action } }')).auditLog.nodes).toHaveLength(2);
    expect(await saveJobs(ws, [])).toEqual([]);
  });

  test('saves none if one is wrong, and says which', async () => {
    const ws = await belfry.workspace();
    const all = [job('fine'), job('a', { after: 'b' }), job('b', { after: 'a' }), job('fine')];
    await expect(saveJobs(ws, all)).rejects.toMatchObject({
      issues: [
        { path: 'definitions.1.after.0', message: expect.stringContaining('a → b → a') },
        { path: 'definitions.3.name' },
      ],
    });
    await expect(saveJobs(ws, [job('fine'), []])).rejects.toMatchObject({ issues: [{ path: 'definitions.1' }] });
    expect(await namesOf(ws)).toEqual([]);
  });
});

describe('deleting a job', () => {
  test('waits for its runs and for the jobs that name it, and keeps its history', async () => {
    const ws = await belfry.workspace();
    const { id } = await ws.saveJob(job('job', { tasks: { hold: { gate: {} } } }));
    await ws.saveJob(job('later', { after: 'job' }));
    await ws.saveJob(job('parent', { tasks: { child: { job: 'job' } } }));
    expect((await ws.read('job(name: "job") { downstream { name upstream { name } } }')).job.downstream).toEqual([
      { name: 'later', upstream: [{ name: 'job' }] },
    ]);
    const run = await ws.startRun('job');
    await expect(deleteJob(ws, 'job')).rejects.toMatchObject(conflict('"later", "parent"'));
    for (const name of ['later', 'parent']) await deleteJob(ws, name);
    await expect(deleteJob(ws, 'job')).rejects.toMatchObject(conflict('unfinished'));
    await mutate(ws, `cancelRun(run: "${run}") { id }`);
    await deleteJob(ws, 'job');
    expect(await namesOf(ws)).toEqual([]);
    expect((await ws.saveJob(job('job'))).id).not.toBe(id);
    expect(await ws.run(run, 'job { id } tasks { name }')).toEqual({ job: { id }, tasks: [{ name: 'hold' }] });
  });

  test('and reopening its run at the same moment never both succeed', async () => {
    const ws = await belfry.workspace();
    const { name } = await ws.saveJob(job('job', { tasks: { hold: { gate: {} } } }));
    const id = await ws.startRun(name);
    await use(ws, 'rejectTask', id, { task: 'hold' });
    // Deleted as by another server, after this one has let the control through and before it hears of that.
    await belfry.app.database.db
      .update(jobs)
      .set({ deletedAt: belfry.clock.now(), revision: sql`revision + 1` })
      .where(eq(jobs.workspaceId, ws.id));
    await expect(belfry.app.runs.command(ws.id, id, { type: 'retryFailed' })).rejects.toThrow('has been deleted');
    expect((await ws.run(id)).state).toBe('FAILED');
  });

  test('and starting it at the same moment never both succeed', async () => {
    const ws = await belfry.workspace();
    for (let round = 0; round < 10; round++) {
      const { name } = await ws.saveJob(job(`job-${round}`, { tasks: { hold: { gate: {} } } }));
      const start = () => new Promise((resolve) => setTimeout(resolve, round)).then(() => ws.startRun(name));
      const outcomes = await Promise.allSettled([deleteJob(ws, name), start()]);
      expect(outcomes.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
    }
  });
});

describe('the list of jobs', () => {
  test('is by name, filtered and paged', async () => {
    const ws = await belfry.workspace();
    await ws.saveJob(job('b-Load', { tags: ['etl'], owner: 'ana@example.com' }));
    await ws.saveJob(job('c-100%'), { paused: true });
    await ws.saveJob(job('a-load', { tags: ['etl', 'eu'] }));
    const filters = [
      'search: "LOAD"',
      'search: "%"',
      'tag: "eu"',
      'owner: "Ana@example.com"',
      'paused: true',
      'first: 1, after: "a-load"',
    ];
    expect(await Promise.all(filters.map((filter) => namesOf(ws, filter)))).toEqual([
      ['a-load', 'b-Load'],
      ['c-100%'],
      ['a-load'],
      ['b-Load'],
      ['c-100%'],
      ['b-Load'],
    ]);
    expect(await ws.read('jobCount jobTags')).toEqual({ jobCount: 3, jobTags: ['etl', 'eu'] });
  });

  test("shows a board's token only its own jobs", async () => {
    const ws = await belfry.workspace();
    for (const definition of [job('named'), job('tagged', { tags: ['wall'] }), job('other')])
      await ws.saveJob(definition);
    const board = await ws.as('STATUS');
    await belfry.app.database.db
      .update(tokens)
      .set({ scope: { jobs: ['named'], tags: ['wall'] } })
      .where(eq(tokens.role, 'STATUS'));
    expect(await namesOf(board)).toEqual(['named', 'tagged']);
    expect(await board.read('job(name: "other") { name }')).toEqual({ job: null });
    await expect(board.read('job(name: "named") { definition }')).rejects.toMatchObject({ code: 'FORBIDDEN' });
  });
});
