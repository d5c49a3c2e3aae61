import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createDispatcher } from './dispatcher';

const rules = new Map([['w', { queueRules: { workspace: { id: 'w' }, queues: new Map() } }]]);

function dispatcherServing(queues: string[]) {
  const dispatcher = createDispatcher();
  const serves = { workspaceId: 'w', queues };
  dispatcher.workers.set('box', { id: 'box', serves, capabilities: new Set(['http']), reserve: () => true });
  const ready = (queue: string, rank: number, runId: string) =>
    dispatcher.ready({ workspaceId: 'w', queue, requires: 'http' }, { rank, runId, task: 't' });
  return { dispatcher, ready };
}

test("a workspace's tasks are claimed by rank and then by age, over all its queues", () => {
  const task = fc.tuple(fc.constantFrom(...'abcde'), fc.nat(2), fc.constantFrom(...'pqrstu'));
  const property = fc.property(fc.array(task, { size: 'medium' }), (tasks) => {
    const { dispatcher, ready } = dispatcherServing([...'abcd']);
    for (const [queue, rank, runId] of tasks) ready(queue, rank, runId);
    const claimed = dispatcher.claimSuccessors(rules, Infinity, () => true).map(({ hint }) => hint.rank + hint.runId);
    expect(claimed).toEqual(tasks.flatMap(([queue, rank, runId]) => (queue === 'e' ? [] : rank + runId)).sort());
  });
  fc.assert(property, { seed: 5 });
});

test('of many queues, it keeps only those that a worker serves', async () => {
  const { dispatcher, ready } = dispatcherServing(['q7']);
  const queues = Array.from({ length: 500 }, (_, n) => `q${n}`);
  for (const queue of queues) ready(queue, 0, 'run');
  await dispatcher.claimBacklog(undefined, rules, 0);
  expect(queues.filter((queue) => dispatcher.requirementsIn({ workspaceId: 'w', queue }).length > 0)).toEqual(['q7']);
});
