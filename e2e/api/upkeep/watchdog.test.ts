import { sql } from 'drizzle-orm';
import { expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { endpoint } from '../../doubles/sites';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import { saveChannel, saveRuleFor } from '../../harness/records';

const monitor = await endpoint();
const belfry = await testBelfry({
  frozenAt: '2027-03-01T02:00:00Z',
  settings: { watchdogUrl: `${monitor.url}/ping/key` },
});
const tenant = await belfry.workspace();
const hook = await closedAtEnd(webhookDouble());
await saveChannel(tenant, 'hook', hook);
await saveRuleFor(tenant, { channel: 'hook' });
const execute = (statement: string) => belfry.app.database.db.execute(sql.raw(statement));
await execute(`create function refuse() returns trigger language plpgsql as $$ begin raise 'out of order'; end $$`);

async function pingsIn(duration: string) {
  const before = monitor.calls.length;
  await belfry.advance(duration);
  return monitor.calls.length - before;
}

let jobs = 0;
async function failingRun() {
  const name = `failing-${++jobs}`;
  await tenant.saveJob({ name, tasks: { a: { wait: '5s', expect: 'false' } } });
  await tenant.startRun(name);
}

test('a Belfry that is well pings once a minute', async () => {
  expect(await pingsIn('3m')).toBe(3);
  expect(new Set(monitor.calls)).toEqual(new Set(['/ping/key']));
});

test.each([
  ['running', 'update on runs', 'timer of run'],
  ['deciding', 'insert on incidents', 'not being read'],
  ['delivery', 'update on records', 'not being tried'],
])('the pings stop while %s is stuck, and go on after', async (_part, writes, complaint) => {
  await failingRun();
  await execute(`create trigger broken before ${writes} for each row execute function refuse()`);
  // Stuck work is tried again every second, which a jump spares the test.
  const pings = [];
  for (let minute = 0; minute < 5; minute++) {
    const count = monitor.calls.length;
    await belfry.jumpTo(belfry.clock.now() + 60_000);
    pings.push(monitor.calls.length - count);
  }
  expect([pings[0], pings[4]]).toEqual([1, 0]);
  expect(belfry.logs.findLast((line) => line.includes('was not pinged'))).toContain(complaint);
  await execute(`drop trigger broken on ${writes.split(' ').at(-1)}`);
  expect(await pingsIn('2m')).toBe(2);
});

test('the pings stop while scheduling fails', async () => {
  await execute('alter table jobs rename column next_fire_at to lost');
  const aMinuteLater = () => belfry.jumpTo(belfry.clock.now() + 61_000);
  await belfry.settle();
  await aMinuteLater();
  await belfry.settle();
  const count = monitor.calls.length;
  await aMinuteLater();
  expect(belfry.logs.findLast((line) => line.includes('was not pinged'))).toContain('keeps failing: slots');
  await execute('alter table jobs rename column lost to next_fire_at');
  await belfry.settle();
  expect(monitor.calls).toHaveLength(count);
  expect(await pingsIn('2m')).toBe(2);
});

test("a tenant's dead endpoint does not stop them", async () => {
  hook.fail({ status: 429, headers: { 'retry-after': '600' } });
  await failingRun();
  await belfry.advance('10s');
  await failingRun();
  expect(await pingsIn('6m')).toBe(6);
});
