import { expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { ruleInput, rulesWorkspace } from '../../harness/rules';

const belfry = await testBelfry();
const ws = await rulesWorkspace(belfry);
await Promise.all([ws.webhook('a'), ws.webhook('b')]);
const board = await ws.call('createBoard', { name: 'board', tags: ['x'] }, 'id');
const hook = (name: string) => ({
  name: 'new',
  type: 'WEBHOOK',
  config: ws.hook.config,
  sendOn: name === 'a' ? 'ALL' : 'FAILURE',
});

/** For each mutation: the version that it starts at, and its arguments for one of two people. */
const SAVES: [string, number, (who: string) => object][] = [
  ['saveNotificationRule', 0, (who) => ({ input: ruleInput({ actions: [{ name: 'main', channel: who }] }) })],
  ['saveTopic', 0, (who) => ({ name: 'topic', channels: [who] })],
  ['saveChannel', 0, (who) => ({ input: hook(who) })],
  ['saveQueue', 0, (who) => ({ name: 'queue', limit: who === 'a' ? 1 : 2 })],
  ['saveScript', 0, (who) => ({ name: 'script', source: `#!/bin/sh\necho ${who} ${Math.random()}` })],
  ['updateBoard', 1, (who) => ({ id: board.id, name: 'board', tags: [who] })],
  ['updateWorkspace', 1, (who) => ({ name: who })],
  ['saveNotificationSettings', 1, (who) => ({ input: { defaultThrottle: who === 'a' ? '1m' : '2m' } })],
];

test.each(SAVES)('%s: of two who edited one version, the second gets a CONFLICT', async (name, first, argsOf) => {
  const save = (who: string, expectedVersion?: number) =>
    ws.call(name, { ...argsOf(who), expectedVersion }, 'version').then(
      ({ version }) => version,
      ({ code }) => code,
    );
  for (const version of [first, first + 1])
    expect((await Promise.all([save('a', version), save('b', version)])).sort()).toEqual([version + 1, 'CONFLICT']);
  expect(await save('a', 0)).toBe('CONFLICT');
  expect(await save('a')).toBe(first + 3);
});

test('switching a rule off does not stand in the way of someone who is editing it', async () => {
  const input = ruleInput({ name: 'switched' });
  await ws.rule(input);
  await ws.call('setNotificationRuleEnabled', { rule: 'switched', enabled: false }, 'id');
  expect(await ws.call('saveNotificationRule', { input, expectedVersion: 1 }, 'enabled')).toEqual({ enabled: false });
});

test('a save does not bring back what someone has deleted meanwhile', async () => {
  const topic = { name: 'deleted', channels: ['a'] };
  await ws.call('saveTopic', topic, 'id');
  await ws.call('deleteTopic', topic);
  await expect(ws.call('saveTopic', { ...topic, expectedVersion: 1 }, 'id')).rejects.toThrow('does not exist');
});
