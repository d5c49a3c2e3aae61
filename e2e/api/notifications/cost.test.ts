import { expect, onTestFinished, test, vi } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { nextDay, rulesWorkspace } from '../../harness/rules';

const belfry = await testBelfry({ frozenAt: '2027-01-04T00:00:00Z' });
const { sql } = belfry.app.database;
const { write } = belfry.app.delivery;

const range = (count: number) => Array.from({ length: count }, (_, n) => n);
const actions = (to: object) => range(20).map((n) => ({ name: `tell-${n}`, ...to }));

/** A workspace whose topic `team` has so many channels. They take only successes, so that no failure is sent. */
async function withTopic(size: number) {
  const ws = await rulesWorkspace(belfry);
  const channels = range(size).map((n) => `hook-${n}`);
  for (const name of channels) await ws.channel(name, ws.hook, 'SUCCESS');
  const saveTopic = (members: string[]) => ws.call('saveTopic', { name: 'team', channels: members }, 'name');
  await saveTopic(channels);
  const recordsByJob = async () =>
    (await sql`select count(*)::int from records where workspace_id = ${ws.id} group by job_id`).map(
      ({ count }) => count,
    );
  return { ...ws, channels, saveTopic, recordsByJob };
}

/** Notes the size of each write of records, and lets `fault` refuse it. */
function watchWrites(fault: (size: number) => void = () => {}) {
  const sizes: number[] = [];
  const spy = vi.spyOn(belfry.app.delivery, 'write').mockImplementation((tx, workspaceId, records, drops) => {
    sizes.push(records.length);
    fault(records.length);
    return write(tx, workspaceId, records, drops);
  });
  onTestFinished(() => spy.mockRestore());
  return sizes;
}

/** Has the jobs fail while the notifier cannot read on, so that their events wait together. */
async function failTogether(ws: Awaited<ReturnType<typeof withTopic>>, count: number) {
  for (const n of range(count)) await ws.job(`job-${n}`);
  await belfry.settle();
  await sql.begin(async (tx) => {
    await tx`select from event_cursors where workspace_id = ${ws.id} and consumer = 'notifier' for update`;
    for (const n of range(count))
      await ws.waitForRun(await ws.startRun(`job-${n}`, { params: { ok: false } }), 'FAILED');
  });
  await belfry.settle();
}

test('costly events are decided a few at a time, each once', async () => {
  const ws = await withTopic(10);
  for (const n of range(5)) await ws.rule({ name: `rule-${n}`, actions: actions({ topic: 'team' }) });
  const sizes = watchWrites();
  await failTogether(ws, 5);
  expect(sizes).toEqual([2000, 2000, 1000]);
  expect(await ws.recordsByJob()).toEqual(Array(5).fill(1000));
});

test('a page that times out is tried smaller', async () => {
  const ws = await withTopic(1);
  await ws.rule({ actions: [{ name: 'main', topic: 'team' }] });
  const sizes = watchWrites((size) => {
    if (size > 2) throw Object.assign(new Error('Timed out'), { code: '57014' });
  });
  await failTogether(ws, 4);
  await belfry.settle();
  expect(sizes).toEqual([4, 2, 2]);
  expect(await ws.recordsByJob()).toEqual([1, 1, 1, 1]);
});

test('a check of deadlines goes on where it was when a piece failed, and reports each job once', async () => {
  const at = await nextDay(belfry);
  const ws = await withTopic(10);
  for (const n of range(3)) await ws.job(`job-${n}`, { schedule: '0 3 * * *', params: { ok: false } });
  for (const n of range(5))
    await ws.rule({ name: `rule-${n}`, type: 'UNCOMPLETED', dueBy: '06:00', actions: actions({ topic: 'team' }) });
  let writes = 0;
  const sizes = watchWrites(() => {
    if (++writes === 2) throw new Error('Out of order');
  });
  await at('06:01');
  expect(sizes).toEqual([2000, 1000, 1000]);
  expect(await ws.recordsByJob()).toEqual([1000, 1000, 1000]);
  await ws.call('deleteNotificationRules', { rules: range(5).map((n) => `rule-${n}`) });
});

test('a rule or a topic that takes a job past 10,000 destinations is refused', async () => {
  const ws = await withTopic(50);
  for (const n of range(10)) await ws.rule({ name: `rule-${n}`, actions: actions({ topic: 'team' }) });
  await ws.job('load');
  const refusal = (count: number) => ({
    code: 'LIMIT_EXCEEDED',
    message: expect.stringMatching(`10000 .* it ${count}`),
  });
  await expect(ws.rule({ job: 'load' })).rejects.toMatchObject(refusal(10_001));
  const byOwner = [{ name: 'main', owner: { protocols: ['INBOX', 'EMAIL'] } }];
  await expect(ws.rule({ actions: byOwner })).rejects.toMatchObject(refusal(10_002));
  await expect(ws.saveTopic([...ws.channels, 'hook'])).rejects.toMatchObject(refusal(10_200));
  await ws.saveTopic(ws.channels.slice(1));
  await ws.rule({ job: 'load' });
});
