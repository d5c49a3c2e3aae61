import { describe, expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { pagerDutyDouble } from '../../doubles/pagerduty';
import { smtpServer } from '../../doubles/smtp';
import { testBelfry } from '../../harness/belfry';
import { ACTION_STATUS, nextDay, rulesWorkspace } from '../../harness/rules';
import { until } from '../../harness/until';

const belfry = await testBelfry({ frozenAt: '2027-01-04T00:00:00Z' });

describe('throttle and acknowledgement', () => {
  test('a second incident within the throttle is announced when the period ends', async () => {
    const at = await nextDay(belfry);
    const ws = await rulesWorkspace(belfry);
    await ws.rule({ throttle: '30m' });
    await ws.job('load');
    await ws.fail('load');
    await at('02:10');
    await ws.succeed('load');
    await at('02:21');
    await ws.fail('load');
    await at('03:30');
    expect(await ws.story()).toEqual(['02:00 SENT', '02:21 THROTTLED', '02:30 SENT']);
    expect(await ws.statuses('load')).toMatchObject([
      {
        ackState: 'ACKABLE',
        lastExecution: { at: expect.stringContaining('T02:30'), successful: true },
        lastThrottle: { at: expect.stringContaining('T02:21'), reason: expect.stringContaining('30m') },
      },
    ]);
  });

  test('one action is acknowledged while the other reminds, and saving everything again keeps that', async () => {
    const at = await nextDay(belfry);
    const ws = await rulesWorkspace(belfry);
    const pager = await ws.channel('pager', await closedAtEnd(pagerDutyDouble()));
    const actions = [
      { name: 'page', channel: 'pager' },
      { name: 'post', channel: 'hook' },
    ];
    const rule = { maxNotifications: 2, minIntervalMinutes: 10, actions };
    await ws.rule(rule);
    await ws.job('load');
    const acknowledge = () => ws.call('acknowledge', { rule: 'alerts', job: 'load', actions: ['page'] }, ACTION_STATUS);
    expect(await acknowledge()).toMatchObject(Array(2).fill({ ackState: 'AWAITS_SUCCESSFUL_EXECUTION' }));
    await ws.fail('load');
    expect(await acknowledge()).toMatchObject([{ ackState: 'ACKED' }, { ackState: 'ACKABLE' }]);
    await ws.rule(rule);
    await ws.job('load');
    await at('02:15');
    await ws.fail('load');
    expect(await ws.story('actionName', 'kind')).toEqual([
      ...['02:00 SENT page ALERT', '02:00 SENT post ALERT', '02:00 SENT page ACKNOWLEDGEMENT'],
      ...['02:10 SENT post REMINDER', '02:15 ACKED page ALERT', '02:15 GROUPED post ALERT'],
    ]);
    expect([...pager.alerts.values()]).toEqual(['acknowledged']);
    await ws.call('deleteNotificationRules', { rules: ['alerts'] });
    await ws.records();
    expect([...pager.alerts.values()]).toEqual(['resolved']);
  });

  test('a delivery that failed for good shows on the action, and does not count towards the throttle', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule({ type: 'SUCCESS', throttle: '1h' });
    await ws.job('load');
    ws.hook.fail({ status: 410 }, 1);
    await ws.succeed('load');
    expect(await ws.statuses('load')).toMatchObject([
      { lastExecution: { successful: false, reason: expect.stringContaining('410') } },
    ]);
    await ws.channel('hook', ws.hook);
    await ws.succeed('load');
    await ws.succeed('load');
    expect(await ws.records('rule: "alerts"')).toMatchObject([
      { status: 'FAILED' },
      { status: 'SENT' },
      { status: 'THROTTLED' },
    ]);
  });

  test('a mail that reached some of its recipients counts, though the others never get it', async () => {
    const ws = await rulesWorkspace(belfry);
    const smtp = await closedAtEnd(smtpServer());
    await ws.channel('mail', { ...smtp, config: { ...smtp.config, to: ['here@example.com', 'gone@example.com'] } });
    await ws.job('load');
    await ws.rule({ actions: [{ name: 'main', channel: 'mail' }] });
    smtp.refusals.set('gone@example.com', 450);
    await ws.startRun('load', { params: { ok: false } });
    await until(async () => (await ws.read('notifications { nodes { reason } }')).notifications.nodes[0]?.reason);
    smtp.refusals.set('gone@example.com', 550);
    await belfry.advance('10m');
    await ws.fail('load');
    expect((await ws.records()).map(({ status }) => status)).toEqual(['FAILED', 'GROUPED']);
    expect(smtp.messages.map(({ to }) => to)).toEqual([['here@example.com']]);
  });

  test('trying a rule by hand follows the mode of each action and changes no state', async () => {
    const ws = await rulesWorkspace(belfry);
    const modes = ['EXECUTE', 'FORCE_EXECUTE', 'SIMULATE', 'FORCE_SIMULATE', 'SKIP'];
    for (const mode of modes) await ws.webhook(mode);
    await ws.rule({
      throttle: '1h',
      message: { content: '${job_name} broke at ${failed_node_name}' },
      actions: modes.map((name) => ({ name, channel: name })),
    });
    await ws.job('load');
    const actionModes = modes.map((mode) => ({ action: mode, mode }));
    const execute = () =>
      ws.call('executeNotificationRule', { rule: 'alerts', job: 'load', actionModes }, 'status manual message');
    const statuses = async () => (await execute()).map((record: { status: string }) => record.status);
    expect((await execute())[2]).toEqual({ status: 'SIMULATED', manual: true, message: 'load broke at sample-task' });
    expect(await statuses()).toEqual(['PENDING', 'PENDING', 'SIMULATED', 'SIMULATED', 'SUPPRESSED']);
    await ws.fail('load');
    const before = await ws.statuses('load');
    expect(before).toMatchObject(Array(5).fill({ ackState: 'ACKABLE', lastThrottle: null }));
    await belfry.advance('1m');
    expect(await statuses()).toEqual(['THROTTLED', 'PENDING', 'THROTTLED', 'SIMULATED', 'SUPPRESSED']);
    expect((await ws.records()).at(-2).message).toBe('load broke at check');
    expect(await ws.statuses('load')).toEqual(before);
  });
});
