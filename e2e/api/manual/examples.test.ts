import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../../api/src/package';
import { testBelfry } from '../../harness/belfry';
import { ADMIN_TOKEN, inWorkspace } from '../../harness/client';
import { newAddress, PASSWORD, postAuth, tokenOf } from '../../harness/people';
import { eventually, runsOf } from '../../harness/schedules';

const belfry = await testBelfry({ settings: { examples: true } });
const main = inWorkspace(belfry, { id: '', slug: 'main' }, ADMIN_TOKEN);

test('--examples leaves one job healthy, one failed and one at a gate, and adds them only once', async () => {
  const states = async () =>
    (await main.read('runs { nodes { job { name } state } }')).runs.nodes
      .map((run) => `${run.job.name} ${run.state}`)
      .sort();
  const expected = ['daily-report SUCCESS', 'failing-import FAILED', 'release-approval BLOCKED'];
  await eventually(states).toEqual(expected);
  const incidents = async () =>
    (await main.read('incidents(job: "failing-import") { nodes { type } }')).incidents.nodes;
  await eventually(incidents).toEqual([{ type: 'ABNORMAL' }]);
  await main.gql('mutation { deleteJob(workspace: "main", job: "failing-import") }');
  await belfry.restart();
  expect(await main.read('jobCount')).toEqual({ jobCount: 2 });
  expect(await states()).toEqual(expected);
});

test('every example saves, and the further ones run', async () => {
  const ws = await belfry.workspace();
  for (const file of readdirSync(packagePath('examples')).filter((name) => name.endsWith('.yaml'))) {
    const { name } = await ws.saveJob(readFileSync(packagePath(`examples/${file}`), 'utf8'), {
      paused: file !== 'send-report.yaml',
    });
    expect(`${name}.yaml`).toBe(file);
  }
  const started = await Promise.all([
    ws.startRun('branches'),
    ws.startRun('every-region'),
    ws.startRun('watch', { params: { url: `${belfry.url}/readyz` } }),
  ]);
  const ended = await Promise.all(started.map((id) => ws.waitForRun(id, 'SUCCESS', 'FAILED')));
  expect(ended.map((run) => run.tasks.map((task) => task.state).join(' '))).toEqual([
    'SKIPPED SUCCESS SUCCESS SKIPPED',
    'SUCCESS',
    'SUCCESS',
  ]);
  await eventually(async () => (await runsOf(ws, 'send-report')).map((run) => run.state)).toEqual(
    Array(3).fill('SUCCESS'),
  );
});

test("on a first start, the examples run once there is an administrator, whose inbox gets the failure's alert", async () => {
  const fresh = await testBelfry({ settings: { examples: true, adminToken: undefined } });
  const token = tokenOf(await fresh.app.setupLink());
  const { cookie } = await postAuth(fresh, 'sign-up/email', {
    email: newAddress(),
    name: 'Admin',
    password: PASSWORD,
    token,
  });
  const alerts = async () =>
    (
      await fresh
        .client({ cookie })
        .gql('{ workspace(slug: "main") { notifications(statuses: [SENT]) { nodes { jobName } } } }')
    ).workspace.notifications.nodes;
  await eventually(alerts).toContainEqual({ jobName: 'failing-import' });
});
