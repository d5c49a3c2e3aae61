import { expect, test, vi } from 'vitest';
import { RUN_EVENT } from '../../../api/src/events/run-event';
import type { LoggedEvent } from '../../../api/src/events/types';
import { overlong } from '../../../api/src/notifications/decide/deadline';
import { consumeEvents } from '../../../api/src/notifications/notifier/events';
import { lock } from '../../../api/src/notifications/notifier/locked';
import { endpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { rulesWorkspace } from '../../harness/rules';
import { until } from '../../harness/until';

const belfry = await testBelfry({ frozenAt: '2027-01-04T00:00:00Z' });
const { db, sql } = belfry.app.database;

/** How many statements deciding on the events takes. Nothing of it is kept. */
async function statementsFor(workspaceId: string, events: LoggedEvent[]) {
  let count = 0;
  const undo = new Error('Undo');
  await expect(
    db.transaction(async (tx) => {
      const statements = vi.spyOn(tx._.session, 'prepareQuery');
      await consumeEvents(belfry.app, tx, workspaceId, events);
      count = statements.mock.calls.length;
      throw undo;
    }),
  ).rejects.toBe(undo);
  return count;
}

test('successes that nothing awaits cost one statement, and 20 failures as many as one', async () => {
  const ws = await rulesWorkspace(belfry, { defaults: true });
  await ws.rule({ enabled: false });
  const names = Array.from({ length: 20 }, (_, n) => `job-${n}`);
  await Promise.all(names.map((name) => ws.job(name)));
  const endings = async (ok: boolean) => {
    const ids = await Promise.all(names.map((name) => ws.startRun(name, { params: { ok } })));
    for (const id of ids) await ws.waitForRun(id, 'SUCCESS', 'FAILED');
    await belfry.settle();
    const rows = await sql`select data from events where workspace_id = ${ws.id} and kind = 'run' and notable`;
    const events = rows.map(
      ({ data }) =>
        ({ kind: 'run', at: belfry.clock.now(), data: RUN_EVENT.decode(JSON.parse(data)) }) as LoggedEvent<'run'>,
    );
    return events.filter(({ data }) => ids.includes(data.run.id) && data.notices.length > 0);
  };
  expect(await statementsFor(ws.id, await endings(true))).toBe(1);
  const failures = await endings(false);
  await ws.rule({ enabled: true });
  expect(failures.length).toBeGreaterThanOrEqual(20);
  expect(await statementsFor(ws.id, failures)).toBe(await statementsFor(ws.id, failures.slice(0, 1)));
});

test('a success that comes while its run is being called late still closes the incident', async () => {
  const ws = await rulesWorkspace(belfry);
  const rule = await ws.rule({ type: 'UNCOMPLETED', longerThan: '1h' });
  const service = await endpoint();
  const job = await ws.job('load', { tasks: { call: { http: { url: `${service.url}/held/call` } } } });
  const id = await ws.startRun('load');
  await until(() => service.isHolding('/held/call'));
  await belfry.settle();
  const now = belfry.clock.now();
  const run = {
    id,
    trigger: 'MANUAL',
    state: 'RUNNING',
    reason: null,
    scheduledFor: null,
    backfillId: null,
    createdAt: now,
    countsUntil: now,
  } as const;
  await db.transaction(async (tx) => {
    const { notify } = await lock(belfry.app, tx, ws.id);
    service.release('/held/call');
    await ws.waitForRun(id, 'SUCCESS');
    const waiting = () =>
      sql`select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
    await until(async () => (await waiting()).length > 0);
    await notify([{ jobId: job.id, occurrence: overlong([rule], run, now) }]);
  });
  expect(await ws.incidents()).toMatchObject([{ type: 'UNCOMPLETED', closedAt: expect.any(String) }]);
});
