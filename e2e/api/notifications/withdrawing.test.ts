import { expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { pagerDutyDouble } from '../../doubles/pagerduty';
import { testBelfry } from '../../harness/belfry';
import { recordsOf } from '../../harness/records';
import { rulesWorkspace } from '../../harness/rules';

const belfry = await testBelfry({ frozenAt: '2027-01-04T00:00:00Z' });

type Workspace = Awaited<ReturnType<typeof rulesWorkspace>>;

const switchTo = (ws: Workspace, enabled: boolean) =>
  ws.call('setNotificationRuleEnabled', { rule: 'alerts', enabled }, 'id');

/** The hook refuses the first try of the message about one run, and would take the second. */
async function retrying(rules: object[] = [{}], ok = false) {
  const ws = await rulesWorkspace(belfry);
  await Promise.all([ws.job('load'), ws.job('other')]);
  for (const rule of rules) await ws.rule(rule);
  ws.hook.fail({ status: 503 }, 1);
  await ws.waitForRun(await ws.startRun('load', { params: { ok } }), ok ? 'SUCCESS' : 'FAILED');
  await ws.hook.untilRequests();
  await belfry.settle();
  return ws;
}

test.each<[string, (ws: Workspace) => Promise<unknown>]>([
  ['switched off', (ws) => switchTo(ws, false)],
  ['switched off', (ws) => ws.rule({ enabled: false })],
  ['deleted', (ws) => ws.call('deleteNotificationRules', { rules: ['alerts'] })],
  ['changed', (ws) => ws.rule({ type: 'BLOCKED' })],
  ['changed', (ws) => ws.rule({ job: 'other' })],
])('a message that is being retried is not sent once its rule is %s (%#)', async (why, change) => {
  const ws = await retrying();
  await change(ws);
  await belfry.advance('5s');
  expect(await recordsOf(ws)).toMatchObject([{ status: 'SUPPRESSED', reason: expect.stringContaining(why) }]);
  expect(ws.hook.requests).toHaveLength(1);
});

test('an edit that keeps the action keeps its message', async () => {
  const ws = await retrying();
  await ws.rule({ job: 'load', sendResolved: true });
  await belfry.advance('5s');
  expect(await recordsOf(ws)).toMatchObject([{ status: 'SENT' }]);
});

test('an action that is given another channel sends there instead', async () => {
  const ws = await retrying();
  const working = await ws.webhook('working');
  await ws.rule({ actions: [{ name: 'main', channel: 'working' }] });
  await belfry.advance('5s');
  expect([ws.hook.messages.length, working.messages.length]).toEqual([0, 1]);
});

test('a withdrawn alert is sent anew when its rule is switched on again', async () => {
  const ws = await retrying();
  await switchTo(ws, false);
  await switchTo(ws, true);
  await belfry.advance('5s');
  expect(await recordsOf(ws)).toMatchObject([{ status: 'SUPPRESSED' }, { status: 'SENT', kind: 'ALERT' }]);
});

test.each(['ABNORMAL', 'SUCCESS'])('a second %s rule that counted on the message is still heard', async (type) => {
  const ws = await retrying([{ type }, { type, name: 'second' }], type === 'SUCCESS');
  await ws.call('deleteNotificationRules', { rules: ['alerts'] });
  await belfry.advance('5s');
  expect(ws.hook.messages).toHaveLength(1);
});

test("PagerDuty's resolve is not withdrawn", async () => {
  const ws = await rulesWorkspace(belfry);
  const pager = await ws.channel('pager', await closedAtEnd(pagerDutyDouble({ now: belfry.clock.now })));
  await ws.job('load');
  await ws.rule({ actions: [{ name: 'main', channel: 'pager' }] });
  await ws.fail('load');
  pager.fail({ status: 503 }, 1);
  await ws.startRun('load');
  await pager.untilRequests(2);
  await switchTo(ws, false);
  await belfry.advance('5s');
  expect([...pager.alerts.values()]).toEqual(['resolved']);
});
