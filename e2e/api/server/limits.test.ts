import { expect, test } from 'vitest';
import { belfryProcess } from '../../harness/process';

// With so small a heap, a server that took an input in before measuring it would crash.
const belfry = await belfryProcess({ env: { NODE_OPTIONS: '--max-old-space-size=192' } });
const ws = await belfry.workspace();

const MB = 2 ** 20;
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const job = (name, tasks, more = {}) => ws.saveJob({ name, tasks, ...more });
const pause = { only: { wait: '1h' } };
await job('plain', pause, { schedule: '* * * * *', params: { text: '' } });

const aliases = [
  'a0: &a0 [x, x, x, x, x, x, x, x, x]',
  ...times(12, (i) => `a${i + 1}: &a${i + 1} [${times(9, () => `*a${i}`)}]`),
];
const nested = (depth) => (depth === 0 ? 'name' : `lastRun { job { ${nested(depth - 1)} } }`);
const backfill =
  'mutation ($workspace: String!) { startBackfill(workspace: $workspace, job: "plain", from: "1990-01-01", to: "2026-01-01") { id } }';

test.each([
  ['10,000 tasks', () => job('many', Object.fromEntries(times(10_001, (i) => [`t${i}`, { wait: '1s' }])))],
  ['4 MB', () => ws.saveJob(`name: long\n# ${'x'.repeat(5 * MB)}`)],
  ['8 MB', () => ws.saveJob('x'.repeat(40 * MB))],
  ['aliases', () => ws.saveJob(`name: bomb\ntasks: { only: { wait: 1s } }\nparams:\n  ${aliases.join('\n  ')}`)],
  ['nested', () => ws.saveJob(`name: deep\nparams: ${'['.repeat(500_000)}`)],
  ['64 KB', () => ws.startRun('plain', { params: { text: 'x'.repeat(7 * MB) } })],
  ['10,000 slots', () => ws.gql(backfill)],
  ['depth', () => ws.read(`job(name: "plain") { ${nested(12)} }`)],
  ['fields', () => ws.read(times(1500, (i) => `a${i}: name`).join(' '))],
  ['500', () => ws.read('runs(first: 1000000) { nodes { id } }')],
])('past the limit "%s", a request is refused by that name', async (name, request) => {
  await expect(request()).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED', message: expect.stringContaining(name) });
});

const list = `[${times(100, (i) => i)}]`;

test.each([
  ['1 MB', { shell: `head -c ${300 * MB} /dev/zero | tr '\\0' 1 > "$BELFRY_OUTPUT"` }],
  ['10,000', { job: 'plain', forEach: 'params.items' }],
  [
    'too many steps',
    { wait: '1s', if: `${list}.all(a, ${list}.all(b, ${list}.all(c, ${list}.all(d, ${list}.all(e, e >= 0)))))` },
  ],
])('past the limit "%s", a task fails by that name', async (name, only) => {
  await job('over', { only }, { params: { items: times(10_001, () => 0) } });
  const { tasks } = await ws.waitForRun(await ws.startRun('over'), 'FAILED');
  expect(tasks[0].reason).toContain(name);
});
