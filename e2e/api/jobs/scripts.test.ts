import { describe, expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { conflict, deleteJob, job, mutate, saveScript } from './calls';

const belfry = await testBelfry();

describe('a script', () => {
  const printing = (n) => `#!/bin/sh\necho ${n} > "$BELFRY_OUTPUT"\n`;

  test('is versioned, and a run keeps the version that it started with', async () => {
    const ws = await belfry.workspace();
    await saveScript(ws, 'count', `\uFEFF${printing(1).replaceAll('\n', '\r\n')}`);
    expect(await saveScript(ws, 'count', printing(1))).toEqual({ version: 1 });
    await ws.saveJob(job('job', { tasks: { hold: { gate: {} }, count: { needs: 'hold', script: 'count' } } }));
    const ids = [await ws.startRun('job')];
    await saveScript(ws, 'count', printing(2));
    ids.push(await ws.startRun('job'));
    for (const id of ids) await mutate(ws, `approveTask(run: "${id}", task: "hold") { id }`);
    const ended = await Promise.all(ids.map((id) => ws.waitForRun(id, 'SUCCESS', 'FAILED')));
    expect(ended.map((run) => run.tasks[1].output)).toEqual([1, 2]);
    expect((await ws.read('scripts { nodes { jobs { name } versions { nodes { source } } } }')).scripts.nodes).toEqual([
      { jobs: [{ name: 'job' }], versions: { nodes: [{ source: printing(2) }, { source: printing(1) }] } },
    ]);
  });

  test('needs a #! line, cannot be deleted while in use, and never reuses a version', async () => {
    const ws = await belfry.workspace();
    await expect(saveScript(ws, 'count', 'print(1)')).rejects.toMatchObject({ issues: [{ path: 'source', line: 1 }] });
    await saveScript(ws, 'count', printing(1));
    await ws.saveJob(job('job', { tasks: { count: { script: 'count' } } }));
    await expect(mutate(ws, 'deleteScript(name: "count")')).rejects.toMatchObject(conflict('"job"'));
    await deleteJob(ws, 'job');
    await mutate(ws, 'deleteScript(name: "count")');
    expect(await ws.read('script(name: "count") { name }')).toEqual({ script: null });
    expect(await saveScript(ws, 'count', printing(1))).toEqual({ version: 2 });
  });
});
