import { records } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { describe, expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { pagerDutyDouble } from '../../doubles/pagerduty';
import { testBelfry } from '../../harness/belfry';
import { rulesWorkspace } from '../../harness/rules';
import { until } from '../../harness/until';

const belfry = await testBelfry({ frozenAt: '2027-03-01T02:00:00Z' });

const newPager = () => closedAtEnd(pagerDutyDouble({ now: belfry.clock.now }));
const heardBy = ({ messages }: Awaited<ReturnType<typeof newPager>>) => messages.map((event) => event.event_action);

async function paging(rule?: object) {
  const ws = await rulesWorkspace(belfry);
  const pager = await ws.channel('pager', await newPager());
  await ws.job('load');
  await ws.rule({ actions: [{ name: 'main', channel: 'pager' }], ...rule });
  return { ws, pager };
}

describe('an alert is followed up where it was raised', () => {
  test('after its channel was given another service, which the reminder then reached', async () => {
    const { ws, pager } = await paging({ maxNotifications: 2, minIntervalMinutes: 5 });
    await ws.fail('load');
    const next = await ws.channel('pager', await newPager());
    await belfry.advance('5m');
    await ws.records();
    await ws.call('acknowledge', { rule: 'alerts', job: 'load' }, 'ackState');
    await ws.succeed('load');
    for (const one of [pager, next]) expect(heardBy(one)).toEqual(['trigger', 'acknowledge', 'resolve']);
  });

  test('after its channel was deleted, or became one of another type', async () => {
    for (const change of ['delete', 'retype']) {
      const { ws, pager } = await paging();
      await ws.fail('load');
      await ws.rule();
      await (change === 'delete' ? ws.call('deleteChannel', { name: 'pager' }) : ws.webhook('pager'));
      await ws.succeed('load');
      expect(heardBy(pager)).toEqual(['trigger', 'resolve']);
      expect(await ws.records(', statuses: [FAILED]')).toEqual([]);
    }
  });

  test('when the trigger got through only once its channel was mended, and that was changed again', async () => {
    const { ws, pager } = await paging();
    pager.fail({ status: 400 });
    await ws.fail('load');
    const mended = await ws.channel('pager', await newPager());
    await ws.call('resendNotification', { id: (await ws.records())[0].id }, 'id');
    await ws.records();
    const last = await ws.channel('pager', await newPager());
    await ws.succeed('load');
    expect([pager, mended, last].map(heardBy)).toEqual([[], ['trigger', 'resolve'], []]);
  });

  test('once, though its channel was saved again between two triggers', async () => {
    const { ws, pager } = await paging({ actions: [{ name: 'main', channel: 'pager', everyFailure: true }] });
    await ws.fail('load');
    await ws.channel('pager', pager);
    await ws.fail('load');
    await ws.succeed('load');
    expect(heardBy(pager)).toEqual(['trigger', 'trigger', 'resolve']);
  });
});

test('an event that opens no incident leaves no alert open', async () => {
  const { ws, pager } = await paging({ type: 'SUCCESS' });
  await ws.succeed('load');
  await ws.call('executeNotificationRule', { rule: 'alerts', job: 'load', mode: 'FORCE_EXECUTE' }, 'id');
  expect(await ws.records()).toMatchObject(Array(4).fill({ status: 'SENT', incidentId: null }));
  expect([...pager.alerts.values()]).toEqual(['resolved', 'resolved']);
});

test("acknowledging a rule whose page was grouped acknowledges the other rule's alert", async () => {
  const { ws, pager } = await paging();
  await ws.rule({ name: 'second', actions: [{ name: 'main', channel: 'pager' }] });
  await ws.fail('load');
  await ws.call('acknowledge', { rule: 'second', job: 'load' }, 'ackState');
  await ws.records();
  expect([...pager.alerts.values()]).toEqual(['acknowledged']);
});

test('deleting a workspace resolves its alerts, even if PagerDuty is away for longer than the erasure takes', async () => {
  const { ws, pager } = await paging();
  await ws.fail('load');
  pager.fail({ status: 503 });
  await ws.call('deleteWorkspace', { confirm: ws.slug });
  const after = async (minutes: number) => {
    await belfry.settle();
    await belfry.jumpTo(belfry.clock.now() + minutes * 60_000);
    return belfry.app.database.db.$count(records, eq(records.workspaceId, ws.id));
  };
  expect(await after(20)).toBe(2);
  pager.recover();
  await until(async () => (await after(20)) === 0);
  expect(heardBy(pager)).toEqual(['trigger', 'resolve']);
});
