import { describe, expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { eventually } from '../../harness/schedules';
import { job, mutate } from './calls';

const belfry = await testBelfry();

describe('the editor', () => {
  test('gets issues, the graph so far and the next fires from one query', async () => {
    const ws = await belfry.workspace();
    const check = async (text) =>
      (
        await ws.gql(
          `query ($workspace: String!, $text: String!) { checkDefinition(workspace: $workspace, definition: $text) {
        issues { path line column } name tasks { name needs block } scheduleInWords nextFires } }`,
          { text },
        )
      ).checkDefinition;
    expect(await check('name: a\nschedule: "@yearly"\ntasks:\n  b: { shell: x, needs: c, block: on-failure }')).toEqual(
      {
        issues: [{ path: 'tasks.b.needs.0', line: 4, column: 18 }],
        name: 'a',
        tasks: [{ name: 'b', needs: ['c'], block: 'on-failure' }],
        scheduleInWords: expect.stringContaining('January'),
        nextFires: Array(5).fill(expect.stringContaining('-01-01T00:00')),
      },
    );
    expect(await check('name: [')).toMatchObject({ issues: [{ line: 1 }], name: null, tasks: [] });
    expect(await (await fetch(`${belfry.url}/schema/job.json`)).json()).toMatchObject({ required: ['name'] });
  });

  test('can test a draft, of a saved job or a new one, without saving it', async () => {
    const ws = await belfry.workspace();
    await ws.saveJob(job('saved'));
    const tryOut = (client, name) =>
      mutate(
        client,
        `startRun(job: "${name}", test: true, draft: $draft) { id }`,
        { draft: `name: ${name}\ntasks: { fresh: { wait: 0s } }` },
        '$draft: String',
      );
    for (const name of ['saved', 'new']) {
      const { id } = await tryOut(ws, name);
      await eventually(() => ws.run(id, 'state jobVersion job { name } tasks { name }')).toEqual({
        state: 'SUCCESS',
        jobVersion: 0,
        job: { name },
        tasks: [{ name: 'fresh' }],
      });
    }
    expect((await ws.read('jobs { nodes { name version } }')).jobs.nodes).toEqual([{ name: 'saved', version: 1 }]);
    await expect(tryOut(await ws.as('OPERATOR'), 'saved')).rejects.toMatchObject({ code: 'FORBIDDEN' });
  });

  test('gets one test of a job that was never saved for each idempotency key', async () => {
    const ws = await belfry.workspace();
    const draft = JSON.stringify(job('new'));
    const tryOut = (key) =>
      mutate(
        ws,
        `startRun(job: "new", test: true, draft: $draft, idempotencyKey: "${key}") { id }`,
        { draft },
        '$draft: String',
      );
    const [first, again, other] = await Promise.all(['one', 'one', 'two'].map(tryOut));
    expect([again, await tryOut('one')]).toEqual([first, first]);
    expect(other).not.toEqual(first);
  });
});
