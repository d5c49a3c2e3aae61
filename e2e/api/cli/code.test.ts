import { readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import { atEnd } from '../../harness/cleanup';
import { cliFor } from '../../harness/cli';
import { setSecret } from '../../harness/tasks';

const belfry = await testBelfry();
const hook = await webhookDouble();
atEnd(hook.close);

const FILES = {
  'code/a-report.yaml': '# Runs last.\nname: report\nafter: load\ntasks:\n  send: { script: mail/send.sh }\n',
  'code/jobs/load.json': '{"name": "load", "tasks": {"go": {"shell": "false", "env": {"K": "${{ secrets.KEY }}"}}}}',
  'code/scripts/mail/send.sh': '#!/bin/sh\necho sent\n',
  'code/README.md': 'Not a definition.',
  'code/alerts.yaml': `channels:
  - name: hook
    type: webhook
    config: { url: "\${{ env.HOOK_URL }}", secret: "\${{ env.HOOK_SECRET }}" }
topics:
  - { name: ops, channels: [hook] }
rules:
  - name: Load failed
    type: abnormal
    job: load
    throttle: 90m
    sendResolved: yes
    actions: [{ name: ops, topic: ops }]
  - name: Late
    type: UNCOMPLETED
    dueBy: 6:00
    actions: { name: owner, owner: { protocols: inbox } }
`,
};

async function person(files: Record<string, string | Buffer> = FILES) {
  const ws = await belfry.workspace();
  const cli = cliFor(belfry.url, ws, { HOOK_URL: hook.config.url, HOOK_SECRET: hook.config.secret });
  cli.write(files);
  const state = () =>
    ws.read(`jobs { nodes { name version paused } } scripts { nodes { name version } } channels { name } topics { name }
      notificationRules { nodes { name enabled } }`);
  return { ws, cli, state };
}
const listed = (changes: { action: string; kind: string; name: string }[]) =>
  changes.map(Object.values).map((words) => words.slice(0, 3).join(' '));

test("a child's param is renamed in one apply, whichever file comes first, and not by halves", async () => {
  const parent = (param) => ({ 'code/a.yaml': `name: a\ntasks: { t: { job: z, params: { ${param}: 1 } } }` });
  const child = (param) => ({ 'code/z.yaml': `name: z\nparams: { ${param}: 0 }\ntasks: { t: { wait: 0s } }` });
  const { cli } = await person({ ...parent('size'), ...child('size') });
  expect(await cli.run('apply', 'code')).toMatchObject({ code: 0 });
  cli.write(child('count'));
  expect(await cli.run('apply', 'code')).toMatchObject({ code: 1, stderr: expect.stringMatching(/a.yaml:2:.*"size"/) });
  cli.write(parent('count'));
  expect((await cli.run('apply', 'code')).stdout).toContain('2 updated');
});

test('apply sets up a workspace that works, and applying again disturbs nothing', async () => {
  const { ws, cli, state } = await person();
  expect(await cli.run('apply', 'code')).toEqual({
    code: 0,
    stderr: `Warning: these secrets are not set in "${ws.slug}": KEY.\n`,
    stdout: `created script mail/send.sh
created job load
created job report
created channel hook
created topic ops
created rule Load failed
created rule Late
7 created.
`,
  });
  await ws.startRun('load');
  expect((await hook.untilMessages(1))[0].data.job).toBe('load');
  await ws.gql(`mutation ($workspace: String!) {
    pauseJob(workspace: $workspace, job: "load") { id }
    setNotificationRuleEnabled(workspace: $workspace, rule: "Late", enabled: false) { id }
  }`);
  const before = await state();
  cli.write(
    Object.fromEntries(Object.entries(FILES).map(([path, text]) => [path, `\uFEFF${text.replaceAll('\n', '\r\n')}`])),
  );
  expect((await cli.run('apply', 'code')).stdout).toBe('No changes.\n');
  expect(await state()).toEqual(before);
});

test('diff shows what would change, changes nothing, and needs no variables', async () => {
  const { ws, cli, state } = await person();
  await cli.json('apply', 'code');
  const before = await state();
  const viewer = cliFor(belfry.url, await ws.as('VIEWER'));
  expect((await viewer.run('diff', '--exit-code', `${cli.cwd}/code`)).code).toBe(0);
  cli.write({ 'code/alerts.yaml': FILES['code/alerts.yaml'].replace('90m', '2h') });
  const { code, stdout } = await viewer.run('diff', '--exit-code', `${cli.cwd}/code`);
  expect(code).toBe(2);
  expect(stdout).toMatch(/^update rule Load failed\n@@.*\n-throttle: 1h30m\n\+throttle: 2h\n.*\n1 to update.\n$/s);
  expect(await state()).toEqual(before);
});

test('every problem is named at its place, and then nothing is changed', async () => {
  const { cli, state } = await person({
    ...FILES,
    'code/b.yaml': 'name: b\ntasks:\n  one:\n    shel: date\n',
    'code/c.yaml': FILES['code/a-report.yaml'],
    'code/latin.yaml': Buffer.from('name: caf\xe9\n', 'latin1'),
    'code/more.yaml': 'topics:\n  - name: t\n    chanels: [hook]\n',
    'code/scripts/plain': 'echo',
  });
  const before = await state();
  const offline = await cli.run('apply', 'code');
  expect(offline).toMatchObject({ code: 1, stdout: '' });
  for (const line of [
    'code/b.yaml:4:5: tasks.one.shel: "shel" is not a key here. Did you mean "shell"?',
    'code/c.yaml:2:1: name: code/a-report.yaml has this name already.',
    'code/latin.yaml: Save the file as UTF-8.',
    'code/more.yaml:3:5: topics.0.chanels:',
    'code/scripts/plain:1:1:',
  ]) {
    expect(offline.stderr).toContain(line);
  }

  for (const path of ['c.yaml', 'latin.yaml', 'scripts/plain']) rmSync(`${cli.cwd}/code/${path}`);
  cli.write({
    'code/b.yaml': 'name: b\nafter: nowhere\ntasks: { one: { shell: date } }',
    'code/more.yaml': `channels:
  - { name: bare, type: slack }
  - { name: unset, type: slack, config: { url: "\${{ env.NEVER_SET }}" } }
  - { name: wrong, type: slack, config: { url: nonsense } }
rules:
  - name: r
    type: success
    actions: [{ name: a, channel: gone }]
`,
  });
  const { stderr } = await cli.run('apply', 'code');
  expect(stderr.split('\n')).toEqual([
    expect.stringMatching(/^code\/b.yaml:2:1: .*There is no job "nowhere"/),
    expect.stringMatching(/^code\/more.yaml:2:5: .*needs its "config"/),
    expect.stringMatching(/^code\/more.yaml:3:43: .*NEVER_SET is not set/),
    expect.stringMatching(/^code\/more.yaml:4:43: .*Give a whole URL/),
    expect.stringMatching(/^code\/more.yaml:8:26: .*There is no channel "gone"/),
    '5 problems. Nothing was changed.',
    '',
  ]);
  expect(await state()).toEqual(before);
});

test('only --prune deletes, only of the kinds that the files hold, and nothing that is in use', async () => {
  const { ws, cli, state } = await person();
  await cli.json('apply', 'code');
  await ws.saveJob({ name: 'busy', tasks: { hold: { gate: {} } } });
  const run = await ws.startRun('busy');
  cli.write({ 'few/other.yaml': 'name: other\ntasks: { go: { shell: date } }', 'none.yaml': 'channels: []' });
  expect(listed(await cli.json('apply', 'few'))).toEqual(['create job other']);
  const before = await state();
  expect((await cli.run('apply', '--prune', 'few', 'none.yaml')).stderr).toBe(
    '--prune: The topic "ops" still uses the channel "hook".\n' +
      '--prune: The job "busy" has unfinished runs. Cancel or wait for them.\n' +
      '2 problems. Nothing was changed.\n',
  );
  expect(await state()).toEqual(before);

  await cli.json('cancel', run, '--wait');
  expect(listed(await cli.json('apply', '--prune', 'few')).sort()).toEqual([
    'delete job busy',
    'delete job load',
    'delete job report',
    'delete rule Load failed',
  ]);
  expect(await state()).toMatchObject({ scripts: before.scripts, channels: before.channels });
  expect((await state()).notificationRules.nodes).toContainEqual({ name: 'Failed runs', enabled: true });
});

test('an export holds no secret, and is read back unchanged, whatever things are called', async () => {
  const { ws, cli, state } = await person();
  await setSecret(ws, 'KEY', 'marker-90ce1b');
  await cli.json('apply', 'code');
  for (const name of ['../up', 'Load', '..', '語'.repeat(200)])
    await ws.saveJob({ name, tasks: { go: { wait: '1s' } } });
  for (const name of ['../up', '.hidden', '50%25', 'a.sh', 'A.sh', 'e\u0301']) {
    await ws.gql(
      'mutation ($workspace: String!, $name: String!) { saveScript(workspace: $workspace, name: $name, source: "#!/bin/sh") { name } }',
      { name },
    );
  }
  const files: string[] = await cli.json('export', 'out');
  const everything = files.map((file) => readFileSync(`${cli.cwd}/${file}`, 'utf8')).join('');
  expect(files.filter((file) => !/^out\/((jobs|scripts)\/)?[^/]+$/.test(file))).toEqual([]);
  expect(everything).toContain('# Runs last.');
  expect(everything).toContain('- KEY');
  expect(everything).not.toMatch(/marker|url-token|whsec/);
  const before = await state();
  expect(await cli.run('apply', '--prune', 'out')).toEqual({ code: 0, stdout: 'No changes.\n', stderr: '' });
  expect(await state()).toEqual(before);
  expect((await cli.run('export', 'out')).stderr).toContain('not empty');
});

test('more jobs than one request takes are saved in the order in which they name each other', async () => {
  const job = (n: number) => [
    `many/${n}.yaml`,
    `name: j${n}\n${n < 1000 ? 'after: j1000\n' : ''}tasks: { go: { wait: 1s } }`,
  ];
  const { ws, cli } = await person(Object.fromEntries(Array.from({ length: 1001 }, (_, n) => job(n))));
  expect(await cli.json('apply', '--paused', 'many')).toHaveLength(1001);
  expect(await ws.read('jobCount job(name: "j0") { paused }')).toEqual({ jobCount: 1001, job: { paused: true } });
});
