import { afterAll, expect, test, vi } from 'vitest';
import { readDefinition } from '../definition/parse';
import { createMeter } from '../runtime/meter/meter';
import { createReader } from './reader';

const threads = vi.hoisted(() => []);
vi.mock('node:worker_threads', async (original) => {
  const { Worker } = await original();
  return {
    Worker: class extends Worker {
      constructor(...args) {
        super(...args);
        threads.push(this);
      }
    },
  };
});

const meter = createMeter();
const reader = createReader(meter, { idleMs: 1000, memoryMb: 96 });
afterAll(reader.stop);

const SMALL = 'name: a\nschedule: "*/5 * * * *"\ntasks:\n  a: { shell: "x && y" }\n  b: { job: other, needs: c }\n';
const LARGE = `${SMALL}# ${'.'.repeat(20_000)}\n`;

test('a small definition needs no thread, unless it has aliases', async () => {
  await reader.read('w', SMALL);
  expect(threads).toHaveLength(0);
  await reader.read('w', 'name: a\ntasks:\n  a: &base { wait: 1s }\n  b: *base');
  expect(threads).toHaveLength(1);
});

test('the thread gives the same definition, issues and refusals', async () => {
  const [there, here] = [await reader.read('w', LARGE), readDefinition(LARGE)];
  const more = [['tasks', 'b', 'job'], ['name']].map((path) => ({ path, message: 'No.' }));
  expect(there.definition).toEqual(here.definition);
  expect(there.issuesWith(more)).toEqual(here.issuesWith(more));
  expect(there.issuesWith(more).map(({ line }) => line)).toEqual([1, 5, 5]);
  await expect(reader.read('w', `${LARGE}]`)).rejects.toMatchObject({
    extensions: { code: 'BAD_USER_INPUT', issues: [{ line: 7 }] },
  });
});

test('workspaces share the thread, and are charged for its time', async () => {
  const order = [];
  await Promise.all(['a', 'a', 'a', 'b'].map((id) => reader.read(id, LARGE).then(() => order.push(id))));
  expect(order).toEqual(['a', 'b', 'a', 'a']);
  expect(meter.spent().get('b').processorMs).toBeGreaterThan(0);
});

test('what takes too much memory is refused, the next is read, and an idle thread ends', async () => {
  const [greedy, next] = [reader.read('a', `name: [${'a,'.repeat(450_000)}]`), reader.read('b', LARGE)];
  await expect(greedy).rejects.toMatchObject({ message: expect.stringContaining('96 MB of memory') });
  expect((await next).definition.name).toBe('a');
  await expect.poll(() => threads.every(({ threadId }) => threadId === -1)).toBe(true);
});
