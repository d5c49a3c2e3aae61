import { expect, test } from 'vitest';
import { belfryProcess } from '../../harness/process';

test('the built server reads a large definition in its thread, and still stops cleanly', async () => {
  const belfry = await belfryProcess();
  const ws = await belfry.workspace();
  const tasks = Array.from({ length: 1000 }, (_, i) => `  task-${i}: { wait: 1s }\n`).join('');
  const source = `name: large\ntasks:\n${tasks}`;
  await expect(ws.saveJob(`${source}  last: { job: missing }`)).rejects.toMatchObject({
    issues: [{ path: 'tasks.last.job', line: 1003 }],
  });
  await ws.saveJob(source);
  expect((await ws.read('job(name: "large") { tasks { name } }')).job.tasks).toHaveLength(1000);
  expect(await belfry.kill('SIGTERM')).toMatchObject({ code: 0 });
});
