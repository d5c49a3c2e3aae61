import { expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import type { TestWorkspace } from '../../harness/client';
import { ACCEPT, addMember, invite } from '../../harness/people';
import { CHECK, mutation } from '../../harness/rules';

const belfry = await testBelfry({ frozenAt: '2030-01-07T09:00:00Z' });
const other = await belfry.another();

const CHANGED = 'subscription ($workspace: String!) { workspaceChanged(workspace: $workspace) }';

const call = (ws: TestWorkspace, name: string, args: object, fields?: string) =>
  mutation(belfry, ws, name, args, fields);
const saveScript = (ws: TestWorkspace, name = 'load') => call(ws, 'saveScript', { name, source: '#!/bin/sh' }, 'name');

/** Follows a workspace, from after the prompt that comes at once. */
async function follow(ws: TestWorkspace) {
  const changes = await ws.subscribe(CHANGED);
  expect(await changes.next()).toEqual({ workspaceChanged: true });
  return changes;
}

/** Expects `act` to cause so many prompts for this caller, and no more once time has passed. */
async function expectPrompts(count: number, caller: TestWorkspace, act: () => Promise<unknown>) {
  const changes = await follow(caller);
  await act();
  for (let n = 0; n < count; n++) {
    await belfry.advance('1s');
    await changes.next();
  }
  await belfry.advance('5s');
  // A prompt that was due has a shorter way to go than this query.
  await caller.read('silences { nodes { id } }');
  expect(changes.events).toHaveLength(1 + count);
  await changes.close();
}

test('a change at one server prompts followers at both', async () => {
  const ws = await belfry.workspace();
  const [here, there] = [await follow(ws), await follow(ws.at(other))];
  await saveScript(ws);
  await belfry.advance('1s');
  for (const changes of [here, there]) {
    expect(await changes.next()).toEqual({ workspaceChanged: true });
    await changes.close();
  }
});

test('changes that write their own audit entry prompt too', async () => {
  const ws = await belfry.workspace();
  const guest = await addMember(belfry, await belfry.workspace(), 'VIEWER');
  const token = await invite(ws, guest.email, 'VIEWER');
  const board = await call(ws, 'createBoard', { name: 'wall', tags: ['wall'] }, 'id');
  await call(ws, 'createToken', { name: 'old', role: 'VIEWER' }, 'secret');
  const old = (await ws.read('tokens { id name }')).tokens.find(({ name }: { name: string }) => name === 'old');
  for (const act of [
    () => guest.gql(ACCEPT, { token }),
    () => mutation(belfry, belfry.admin, 'createPasswordResetLink', { email: guest.email }),
    () => call(ws, 'deleteBoard', board),
    () => call(ws, 'revokeToken', { id: old.id }),
  ]) {
    await expectPrompts(1, ws, act);
  }
});

test('a burst is one prompt', async () => {
  const ws = await belfry.workspace();
  const definitions = Array.from({ length: 1000 }, (_, n) =>
    JSON.stringify({ name: `job-${n}`, tasks: { a: { wait: '1s' } } }),
  );
  const burst = async () => {
    for (let n = 0; n < 20; n++) await saveScript(ws, `script-${n}`);
    await call(ws, 'saveJobs', { definitions }, 'id');
  };
  await expectPrompts(1, ws, burst);
});

test('a run, a refused change and a change in another workspace prompt nobody', async () => {
  const [ws, elsewhere] = [await belfry.workspace(), await belfry.workspace()];
  await ws.saveJob({ name: 'load', params: { ok: true }, tasks: CHECK });
  const unrelated = async () => {
    await ws.waitForRun(await ws.startRun('load'), 'SUCCESS');
    await expect(call(ws, 'deleteScript', { name: 'missing' })).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await saveScript(elsewhere);
  };
  await expectPrompts(0, ws, unrelated);
});

test.each([
  ['VIEWER', 0, 0],
  ['OPERATOR', 0, 0],
  ['EDITOR', 1, 0],
  ['ADMIN', 1, 1],
])('%s hears of secrets and tokens only if it may list them', async (role, ofSecrets, ofTokens) => {
  const ws = await belfry.workspace();
  const setSecret = () => call(ws, 'setSecret', { name: 'KEY', value: 'a long enough value' });
  await expectPrompts(ofSecrets, await ws.as(role), setSecret);
  await expectPrompts(ofTokens, await ws.as(role), () => ws.as('VIEWER'));
});

test('a silence prompts as it starts and as it ends', async () => {
  const ws = await belfry.workspace();
  const [from, until] = [1, 2].map((hours) => new Date(belfry.clock.now() + hours * 3_600_000).toISOString());
  await call(ws, 'createSilence', { from, until, comment: 'Upgrade' }, 'id');
  await expectPrompts(0, ws, () => belfry.advance('59m'));
  const changes = await follow(ws.at(other));
  for (const ended of [0, 1]) {
    await belfry.advance('1h');
    await changes.next();
    expect((await ws.read('silences(ended: true) { nodes { id } }')).silences.nodes).toHaveLength(ended);
  }
  await changes.close();
});
