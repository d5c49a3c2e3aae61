import { afterCommit, workspaces } from '@belfry/db';
import { expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';

const belfry = await testBelfry();
const ws = await belfry.workspace();
const { database } = belfry.app;
const fail = () => Promise.reject(new Error('Rolled back'));

test.each([
  ['background work', (work) => database.db.transaction(work)],
  ['a caller', (work) => database.inWorkspace(ws.id, work)],
])('what %s leaves for after the commit is done then, unless it was rolled back', async (_who, begin) => {
  const done: string[] = [];
  const leave = (tx, name: string) => afterCommit(tx, () => done.push(name));
  await expect(begin((tx) => fail(leave(tx, 'failed')))).rejects.toThrow('Rolled back');
  await begin(async (tx) => {
    leave(tx, 'outer');
    await tx.transaction(async (savepoint) => leave(savepoint, 'released'));
    await expect(tx.transaction((savepoint) => fail(leave(savepoint, 'undone')))).rejects.toThrow('Rolled back');
    expect(done).toEqual([]);
  });
  expect(done).toEqual(['outer', 'released']);
});

test("a caller's read cannot write, and leaves its connection able to", async () => {
  const caller = await belfry.app.identify({ headers: { authorization: `Bearer ${ws.token}` } });
  const access = await caller.context().enter(ws.slug);
  const rename = (tx) => tx.update(workspaces).set({ name: 'Renamed' });
  await expect(access.read(rename)).rejects.toMatchObject({ cause: { code: '25006' } });
  await access.read((tx) => tx.select().from(workspaces));
  await access.change({ action: 'updateWorkspace', target: `workspace:${ws.slug}` }, rename);
  expect((await ws.read('name')).name).toBe('Renamed');
});
