import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { pictureOf, use } from '../../harness/controls';
import { codeOf } from '../../harness/manual';
import { addMember } from '../../harness/people';
import { scratchFolder } from '../../harness/process';

const belfry = await testBelfry({ frozenAt: '2027-06-01T12:00Z' });

const [withApprover, withCondition] = codeOf('docs/runs.md', 'yaml');
const [force, preview] = codeOf('docs/runs.md', 'graphql');

/** Starts a job of the page, whose programs are these scripts. */
async function start(source: string, scripts: Record<string, string>) {
  const [ws, folder] = [await belfry.workspace(), scratchFolder()];
  for (const [name, text] of Object.entries(scripts)) writeFileSync(join(folder, name), text, { mode: 0o755 });
  const approver = source.includes('approvers') && (await addMember(belfry, ws, 'VIEWER', 'finance@example.com'));
  const run = await ws.startRun((await ws.saveJob(source.replaceAll('./', `${folder}/`))).name);
  const send = (operation: string) => ws.gql(operation.replace('"main"', `"${ws.slug}"`), { run });
  return { ws, run, approver, send, reaches: async (state: string) => pictureOf(await ws.waitForRun(run, state)) };
}

test('a load is held after its retries, is forced, and is published once finance approves', async () => {
  const { ws, run, approver, send, reaches } = await start(withApprover, { 'load.sh': 'false', 'publish.sh': 'true' });
  for (const [attempts, delay] of ['10s', '20s'].entries()) {
    await expect.poll(async () => pictureOf(await ws.run(run))).toContain(`load:RETRY_WAIT:${attempts + 1}`);
    await belfry.advance(delay);
  }
  expect(await reaches('BLOCKED')).toBe('BLOCKED load:BLOCKED:3 signoff:PENDING:0 publish:PENDING:0');
  expect((await send(preview)).previewControl).toMatchObject({
    runState: 'RUNNING',
    tasks: [{ name: 'load', from: 'BLOCKED', starts: true }],
  });
  expect(await send(force)).toEqual({ forceSuccess: { state: 'BLOCKED' } });
  await use(approver, 'approveTask', run, { task: 'signoff' });
  expect((await ws.waitForRun(run, 'SUCCESS')).tasks).toMatchObject([
    { state: 'FORCED_SUCCESS', output: { rows: 1200 } },
    { output: { by: 'finance@example.com' } },
    { state: 'SUCCESS' },
  ]);
});

test('a review is left out if the checks pass', async () => {
  const { reaches } = await start(withCondition, { check: 'true', 'publish.sh': 'true' });
  expect(await reaches('SUCCESS')).toMatch(/review:SKIPPED:0 publish:SUCCESS:1$/);
});

test('a review that is approved publishes, and the failed check stands', async () => {
  const { ws, run, reaches } = await start(withCondition, { check: 'test "$1" = orders', 'publish.sh': 'true' });
  await reaches('BLOCKED');
  await use(ws, 'approveTask', run, { task: 'review' });
  expect(await reaches('FAILED')).toMatch(/refunds:FAILED:1 review:SUCCESS:\d publish:SUCCESS:1$/);
});
