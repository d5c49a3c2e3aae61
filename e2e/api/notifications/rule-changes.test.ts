import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { nextDay, rulesWorkspace } from '../../harness/rules';

const belfry = await testBelfry({ frozenAt: '2027-01-04T00:00:00Z' });

describe('changing rules', () => {
  test('a bad rule is refused with every problem at its field, and nothing is saved', async () => {
    const ws = await rulesWorkspace(belfry);
    const paths = (input: object) =>
      ws.rule(input).then(
        () => [],
        ({ issues }) => issues.map(({ path }: { path: string }) => path.replace('input.', '')),
      );
    expect(await paths({ name: ' ', job: 'nope', maxNotifications: 51 })).toEqual(['name', 'job', 'maxNotifications']);
    expect(await paths({ maxNotifications: 2 })).toEqual(['minIntervalMinutes']);
    expect(await paths({ maxNotifications: 2, minIntervalMinutes: 4 })).toEqual(['minIntervalMinutes']);
    expect(await paths({ minIntervalMinutes: 10 })).toEqual(['minIntervalMinutes']);
    expect(await paths({ type: 'SUCCESS', maxNotifications: 2, minIntervalMinutes: 10, dueBy: '06:00' })).toEqual([
      'maxNotifications',
      'dueBy',
    ]);
    expect(await paths({ type: 'UNCOMPLETED' })).toEqual(['dueBy']);
    expect(await paths({ type: 'UNCOMPLETED', dueBy: '24:00' })).toEqual(['dueBy']);
    expect(await paths({ scope: 'ONE_JOB', message: { content: '${jobname}' }, actions: [] })).toEqual([
      'job',
      'message.content',
      'actions',
    ]);
    const actions = [
      { name: 'a', channel: 'nope' },
      { name: 'a', channel: 'hook', topic: 'nope' },
      { name: 'c', owner: { protocols: [], cc: ['stranger@example.com'] } },
    ];
    expect(await paths({ actions })).toEqual([
      ...['actions.0.channel', 'actions.1.name', 'actions.1', 'actions.1.topic'],
      ...['actions.2.owner.protocols', 'actions.2.owner.cc.0'],
    ]);
    expect(await ws.read('notificationRules { nodes { id } }')).toEqual({ notificationRules: { nodes: [] } });
  });

  test('switching a rule off stops even its reminders, and saving it again leaves it off', async () => {
    const at = await nextDay(belfry);
    const ws = await rulesWorkspace(belfry);
    const rule = { maxNotifications: 3, minIntervalMinutes: 10 };
    await ws.rule(rule);
    await ws.job('load');
    await ws.fail('load');
    await ws.call('setNotificationRuleEnabled', { rule: 'alerts', enabled: false }, 'id');
    expect(await ws.rule(rule)).toMatchObject({ enabled: false });
    await ws.fail('load');
    await at('03:00');
    await ws.call('setNotificationRuleEnabled', { rule: 'alerts', enabled: true }, 'id');
    expect(await ws.story('kind')).toEqual(['02:00 SENT ALERT', '03:00 SENT REMINDER']);
    await ws.call('deleteNotificationRules', { rules: ['alerts'] });
  });

  test('narrowing a rule to one job closes only the incidents of the others', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule();
    for (const name of ['kept', 'dropped']) await ws.job(name).then(() => ws.fail(name));
    await ws.rule({ job: 'kept' });
    expect(await ws.incidents()).toMatchObject([{ closedAt: null }, { closedAt: expect.any(String) }]);
  });

  test('deleting several deletes all or none, and a channel in use cannot be deleted', async () => {
    const ws = await rulesWorkspace(belfry);
    for (const name of ['a', 'b']) await ws.rule({ name });
    await expect(ws.call('deleteNotificationRules', { rules: ['a', 'nope'] })).rejects.toMatchObject({
      code: 'NOT_FOUND',
    });
    await expect(ws.call('deleteChannel', { name: 'hook', channel: 'hook' })).rejects.toMatchObject({
      code: 'CONFLICT',
      message: expect.stringContaining('a, b'),
    });
    expect(await ws.call('deleteNotificationRules', { rules: ['a', 'b', 'a'] })).toBe(2);
  });

  test('many changes at once all go through, and a long list of names is no trouble', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.job('load');
    const names = Array.from({ length: 40 }, () => randomBytes(48).toString('hex'));
    await Promise.all(names.map((name) => ws.rule({ name })));
    await ws.call('setSecret', { name: 'EMPTIES_THE_CACHE', value: 'of secrets' });
    await Promise.all(names.map((rule) => ws.call('executeNotificationRule', { rule, job: 'load' }, 'id')));
    await expect(ws.rule({ name: names.join('') })).rejects.toMatchObject({ issues: [{ path: 'input.name' }] });
    expect(await ws.call('deleteNotificationRules', { rules: names })).toBe(40);
  });

  test('an incident can be closed by hand, once, and the next failure opens another', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule();
    await ws.job('load');
    await ws.fail('load');
    const [{ id }] = await ws.incidents();
    const close = () => ws.call('closeIncident', { incident: id, reason: 'Known.' }, 'closedAt timeline { text by }');
    expect((await close()).timeline.at(-1)).toEqual({
      text: 'Closed by hand: Known.',
      by: expect.stringContaining('admin-'),
    });
    await expect(close()).rejects.toMatchObject({ code: 'CONFLICT' });
    await ws.fail('load');
    expect(ws.hook.messages).toHaveLength(2);
  });
});
