import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Refusal } from '../runtime/errors';
import { formatDuration, parseDuration } from './duration';
import { parseDefinition } from './parse';
import { referencedSecrets, referencedTasks } from './references';
import { jobJsonSchema } from './schema';

const NIGHTLY = `name: nightly
schedule: "30 2 * * *"
timezone: Europe/Berlin
params: { region: eu }
tasks:
  fetch:
    shell: |
      ./fetch.sh "$REGION"
      echo done
    env: { REGION: "\${{ params.region }}", TOKEN: "\${{ secrets.SHOP }}" }
    retry: { times: 2, delay: 30s }
  approve:
    needs: [fetch]
    gate: { message: Go on?, timeout: 2h }
  publish:
    needs: [approve]
    if: tasks.fetch.output.rows > 0
    http: { url: "https://example.com/refresh", method: POST }
`;

function refusalOf(source) {
  try {
    parseDefinition(source);
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
const issuesOf = (source) => refusalOf(source)?.extensions.issues;
const withTask = (task) => `name: a\ntasks:\n  t:\n    ${task.replaceAll('\n', '\n    ')}\n`;
const taskOf = (task) => parseDefinition(withTask(task)).tasks[0];

describe('a definition', () => {
  test('gets every default', () => {
    const job = parseDefinition(NIGHTLY);
    expect(job).toMatchObject({ missed: 'all', overlap: 'queue', onFailure: 'continue', continuous: false, after: [] });
    expect(job.tasks).toMatchObject([
      {
        kind: 'shell',
        queue: 'default',
        when: 'success',
        retry: { times: 2, delay: 30_000, backoff: 2, maxDelay: 3_600_000 },
      },
      { kind: 'gate', timeout: 7_200_000, approvers: [], retry: { times: 0 } },
      { kind: 'http', timeout: 600_000, headers: {} },
    ]);
    expect(job.tasks.map(referencedSecrets)).toEqual([['SHOP'], [], []]);
    expect(job.tasks.map(referencedTasks)).toEqual([[], [], ['fetch']]);
    expect(JSON.parse(JSON.stringify(job))).toEqual(job);
  });

  test.each([
    ['schedule: "*/5 * * * *"', { missed: 'latest', overlap: 'queue' }],
    ['schedule: "@hourly"', { missed: 'all' }],
    ['after: b', { after: ['b'], overlap: 'queue' }],
    ['owner: null\ntags:', { owner: null, tags: [], overlap: 'allow' }],
    ['owner: Ana@Example.com\ncontinuous: yes', { owner: 'ana@example.com', continuous: true }],
    [
      'params: { on: no, at: 06:00, zip: 01234, id: 12345678901234567890, rate: 1.5 }',
      { params: { on: 'no', at: '06:00', zip: '01234', id: '12345678901234567890', rate: 1.5 } },
    ],
  ])('with %s', (keys, expected) => {
    expect(parseDefinition(`${keys}\n${withTask('wait: 1s')}`)).toMatchObject(expected);
  });

  test.each([
    ['CRLF', NIGHTLY.replaceAll('\n', '\r\n')],
    ['numbers in quotes', NIGHTLY.replace('times: 2', 'times: "2"')],
    ['a BOM', `\uFEFF${NIGHTLY}`],
    ['blank lines and markers', `\n---\n${NIGHTLY.replace('tasks:', '\n  \ntasks:')}\n\n`],
    [
      'other letter case',
      NIGHTLY.replace('POST', 'post').replace('Europe/Berlin', 'europe/berlin').replace('2h', '2H'),
    ],
  ])('saved with %s reads the same', (_, source) => expect(parseDefinition(source)).toEqual(parseDefinition(NIGHTLY)));

  test('may be JSON, indented with tabs', () => {
    const source = JSON.stringify({ name: '夜間', tasks: { a: { shell: 'true', retry: 2 } } }, null, '\t');
    expect(parseDefinition(source)).toMatchObject({ name: '夜間', tasks: [{ command: 'true', retry: { times: 2 } }] });
  });

  test('keeps text as it is written', () => {
    expect(taskOf('shell: true\nenv: { A: 1.10, B: 007, C: no, D: True, E: 80, F: 06:00, G: 1e3 }')).toMatchObject({
      command: 'true',
      env: { A: '1.10', B: '007', C: 'no', D: 'True', E: '80', F: '06:00', G: '1e3' },
    });
  });

  test('keeps the order of tasks, whatever their names', () => {
    const names = ['b', '2', '__proto__', '1', 'constructor', 'on', '1.10'];
    const job = parseDefinition(`name: a\ntasks:\n${names.map((name) => `  ${name}: { wait: 1s }\n`).join('')}`);
    expect(job.tasks.map((task) => task.name)).toEqual(names);
  });

  test('may share settings through anchors', () => {
    const job = parseDefinition('name: a\ntasks:\n  a: &base { shell: x, retry: 3 }\n  b: { shell: y, <<: *base }');
    expect(job.tasks[1]).toMatchObject({ command: 'y', retry: { times: 3 } });
  });

  test('of a heartbeat has one task, which waits for the ping', () => {
    expect(parseDefinition('name: a\nschedule: "@daily"\nheartbeat: { grace: 2m }').tasks).toMatchObject([
      { name: 'ping', kind: 'ping', timeout: 120_000 },
    ]);
  });
});

describe('a bad definition', () => {
  test('has all its problems reported at once, each at its place', () => {
    const issues = issuesOf(`name: a
shedule: "@daily"
schedule: "0 0 30 2 *"
timezone: Mars/Olympus
tasks:
  one: { shell: x, needs: [two], timeout: 30 }
  two: { shell: x, needs: [one, thre] }
  three:
    shell: echo \${{ run.date }}
    if: 1 +
    allow_failure: true
`);
    expect(issues.map(({ line, column, path }) => `${line}:${column} ${path}`).sort()).toEqual([
      '10:5 tasks.three.if',
      '11:5 tasks.three.allow_failure',
      '2:1 shedule',
      '3:1 schedule',
      '4:1 timezone',
      '6:20 tasks.one.needs',
      '6:34 tasks.one.timeout',
      '7:33 tasks.two.needs.1',
      '9:5 tasks.three.shell',
    ]);
    const messages = issues.map((issue) => issue.message).join('\n');
    for (const words of ['mean "schedule"', 'mean "three"', 'mean "allowFailure"', 'one → two → one', '"env"']) {
      expect(messages).toContain(words);
    }
  });

  test.each([
    ['retry: 1', 't', 'needs one of shell'],
    ['shell: x\nwait: 1s', 't.wait', 'one kind'],
    ['wait: 1s\nenv: { A: b }', 't.env', 'only for a task with "shell" or "script"'],
    ['shell: x\nshell: y', 't.shell', 'written twice'],
    ['shell: x\nenv: { A-B: c }', 't.env.A-B', 'letters, digits'],
    ['shell: x\nenv: { __proto__: c }', 't.env.__proto__', 'reserved'],
    ['shell: x\nenv: { A: "${{ params.nope }}" }', 't.env.A', 'do not have "nope"'],
    ['shell: x\nenv: { A: "${{ run.dat }}" }', 't.env.A', 'mean "date"'],
    ['shell: x\nenv: { A: "${{ run.date" }', 't.env.A', 'never closed'],
    ['shell: x\nenv: { A: "${{ secrets[run.id] }}" }', 't.env.A', 'Write the name out'],
    ['shell: x\nif: secrets.A == "b"', 't.if', 'Secrets can be used only'],
    ['shell: x\nif: output.a', 't.if', 'only in "expect"'],
    ['shell: x\nif: tasks.t.ok', 't.if', 'does not come before'],
    ['shell: x\nif: ${{ true }}', 't.if', 'bare'],
    ['shell: x\nif: 1 + 1', 't.if', 'true or false'],
    ['shell: x\nif: !tasks.a.ok', 't.if', 'in quotes'],
    ['shell: ! grep x y', 't.shell', 'in quotes'],
    ['shell: x\nretry: -1', 't.retry.times', 'whole number'],
    ['shell: x\nwhen: sometimes', 't.when', 'one of success, failure, always'],
    ['sql: { connection: c, query: "select ${{ run.id }}" }', 't.sql.query', '"params"'],
    ['http: { url: example.com }', 't.http.url', 'http://'],
    ['http: { method: GET }', 't.http.url', 'required'],
    ['gate:\nallowFailure: true', 't.allowFailure', 'gate'],
    ['job: b\nparams: { a: "${{ item }}" }', 't.params.a', '"forEach"'],
  ])('with the task %j', (task, path, words) => {
    expect(issuesOf(withTask(task))).toMatchObject([
      { path: `tasks.${path}`, message: expect.stringContaining(words) },
    ]);
  });

  test.each([
    ['', 'a map with a "name"'],
    ['name: a', 'needs a map of tasks'],
    ['name: a\ntasks: [a]', 'needs a map of tasks'],
    ['name: a\nschedule: */5 * * * *', 'in quotes'],
    ['name: a\nschedule: @daily', 'in quotes'],
    ['name: a\ntasks:\n\ta: {}', 'not tabs'],
    ['name: a\nparams:\n  a: 1\n\tb: 2', 'not tabs'],
    ['name: a\n---\nname: b', 'second document'],
    ['n\0a\0m\0e\0', 'UTF-8'],
    ['name:\u00a0a\ntasks: {}', 'no-break spaces'],
    ['```yaml\nname: a\n```', 'Remove the ``` lines'],
    ['name: a\nheartbeat: {}', 'needs the "schedule"'],
    [`schedule: 0 0 6 ? * 2\n${withTask('wait: 1s')}`, 'write "0 6 * * 1"'],
  ])('%j', (source, words) => {
    expect(issuesOf(source)[0]).toMatchObject({ line: expect.any(Number), message: expect.stringContaining(words) });
  });

  const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');
  test.each([
    ['4 MB', `# ${'x'.repeat(4 * 1024 * 1024)}`],
    ['10,000 tasks', `name: a\ntasks:\n${Array.from({ length: 10_001 }, (_, n) => `  t${n}:\n`).join('')}`],
    ['64 KB', `params: { a: ${'x'.repeat(70_000)} }\n${withTask('wait: 1s')}`],
    ['aliases', `a0: &a0 x\n${bomb}`],
    ['1,000,000 words', `a: [${','.repeat(1_000_000)}]`],
    ['deep', '['.repeat(4_000_000)],
    ['deep', `${'['.repeat(100)}${']'.repeat(100)}`],
  ])('past the limit of %s is refused by name', (limit, source) => {
    expect(refusalOf(source)).toMatchObject({
      extensions: { code: 'LIMIT_EXCEEDED' },
      message: expect.stringContaining(limit),
    });
  });
});

test('a chain of 10,000 tasks may read far ancestors, and is named when it closes', () => {
  const task = (n) => `  t${n}: { wait: 1s, needs: [t${n - 1}], if: tasks.t${n >> 1}.ok }\n`;
  const chain = Array.from({ length: 9999 }, (_, n) => task(n + 1)).join('');
  expect(parseDefinition(`name: a\ntasks:\n  t0: { wait: 1s }\n${chain}`).tasks).toHaveLength(10_000);
  expect(issuesOf(`name: a\ntasks:\n  t0: { wait: 1s, needs: t9999 }\n${chain}`)).toMatchObject([
    { message: expect.stringContaining('t0 → t9999 → t9998') },
  ]);
}, 60_000);

test('any change to a definition gives a definition or a refusal', () => {
  const piece = fc.constantFrom(
    ...': |- |[|]|{|}|"|\n|\n  |&a |*a|<<: |!!binary |!!set |? |~|,|1.0|.nan|${{|}}|#|\t|__proto__|\ud800'.split('|'),
  );
  const edit = fc.tuple(fc.nat(NIGHTLY.length), fc.nat(12), fc.oneof(piece, fc.string({ maxLength: 3 })));
  fc.assert(
    fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
      const source = edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), NIGHTLY);
      for (const issue of issuesOf(source) ?? []) expect(issue.line).toBeGreaterThan(0);
    }),
    { seed: 1, numRuns: 3000 },
  );
}, 60_000);

test('any text is a duration that survives formatting, or is none', () => {
  const pieces = fc.array(fc.constantFrom(...'0 1 90 1.5 . - e d h m s ms H'.split(' '), ' '), { maxLength: 6 });
  fc.assert(
    fc.property(pieces, (parts) => {
      const ms = parseDuration(parts.join(''));
      if (ms !== null) expect(parseDuration(formatDuration(ms))).toBe(ms);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test('the JSON Schema describes the written form', () => {
  const schema = jobJsonSchema();
  expect(schema).toMatchObject({ required: ['name'], additionalProperties: false });
  expect(schema.properties.tasks.additionalProperties.properties).toMatchObject({
    retry: { type: ['object', 'integer'] },
    needs: { type: ['array', 'string'] },
    timeout: { type: 'string' },
    block: { enum: ['on-success', 'on-failure'] },
  });
});

describe('what would be misread, or fail only when it runs', () => {
  const after = (task) =>
    `name: a\nparams: { p: 1 }\ntasks:\n  e: { wait: 1s }\n  t:\n    needs: e\n    ${task.replaceAll('\n', '\n    ')}\n`;

  test.each([
    ['wait: 1s\nif: tasks.e.success', 'if', 'It has ok, failed, skipped, output'],
    ['shell: x\nenv:\n  N: ${{ tasks["e"].outputs.n }}', 'env.N', 'no "outputs"'],
    ['wait: 1s\nif: tasks.e.ok and params.p > 0', 'if', '&&'],
    ['wait: 1s\nif: params.p = "this or that"', 'if', 'Compare with =='],
    ['wait: 1s\nif: tasks.提取.ok', 'if', 'in brackets'],
    ['shell: x\nqueue: ${{ params.p }}', 'queue', 'fixed'],
    ['gate:\n  approvers: ana@example.com, bo@example.com', 'gate.approvers.0', 'e-mail address'],
    ['gate: { approvers: [admin] }', 'gate.approvers.0', 'e-mail address'],
    ['gate: { approvers: ["${{ params.p }}"] }', 'gate.approvers.0', 'e-mail address'],
    ['job: b\nforEach: [params.p, 2]', 'forEach', 'quote the whole'],
  ])('is refused: %j', (task, path, words) => {
    expect(issuesOf(after(task))).toMatchObject([{ path: `tasks.t.${path}`, message: expect.stringContaining(words) }]);
  });

  test.each([
    ['params: { day: "${{ run.date }}" }', 'params.day'],
    ['owner: Ana <ana@example.com>', 'owner'],
  ])('is refused: %j', (keys, path) => {
    expect(issuesOf(`${keys}\n${withTask('wait: 1s')}`)).toMatchObject([{ path, line: 1 }]);
  });

  test('a list under forEach needs no quotes around it', () => {
    expect(taskOf('job: b\nforEach: ["eu", us, 007, { n: 1.5 }]').forEach).toEqual(['eu', 'us', '007', { n: 1.5 }]);
  });

  test('a closing --- is no second document', () => {
    expect(parseDefinition(`---\n${NIGHTLY}---\n\n`)).toEqual(parseDefinition(NIGHTLY));
  });

  test('one slip of syntax is one issue', () => {
    expect(issuesOf(`schedule: */5 * * * *\n${withTask('wait: 1s')}`)).toMatchObject([{ line: 1 }]);
  });
});
