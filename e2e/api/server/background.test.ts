import { sql } from 'drizzle-orm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import { addMember, setUpAdministrator, troubleToldTo } from '../../harness/people';
import { recordsOf, saveChannel, saveRuleFor, writeRecords } from '../../harness/records';
import { until } from '../../harness/until';

const belfry = await testBelfry({ frozenAt: '2027-03-01T02:00:00Z', settings: { leaseMs: 1000 } });
const administrator = (await setUpAdministrator(belfry)).in('main');
const execute = (statement: string) => belfry.app.database.db.execute(sql.raw(statement));
await execute(`create function refuse() returns trigger language plpgsql as $$ begin raise 'out of order'; end $$`);

/** Makes some writes fail, until the returned function is called or the test ends. */
async function breakWrites(writes: string, each: string) {
  await execute(`create trigger broken before ${writes} for each ${each} execute function refuse()`);
  const mend = async () => void (await execute(`drop trigger if exists broken on ${writes.split(' ').at(-1)}`));
  onTestFinished(mend);
  return mend;
}

async function readyz() {
  const response = await fetch(`${belfry.url}/readyz`);
  return `${response.status} ${await response.text()}`;
}

const halfAMinuteLater = () => belfry.jumpTo(belfry.clock.now() + 30_000);

/** A workspace with an admin, a rule that posts failures to `hook`, and a way to make a job fail. */
async function tenantWithRule() {
  const [ws, hook] = await Promise.all([belfry.workspace(), closedAtEnd(webhookDouble())]);
  const admin = await addMember(belfry, ws, 'ADMIN');
  await saveChannel(ws, 'hook', hook);
  await saveRuleFor(ws, { channel: 'hook' });
  async function fail(name: string) {
    await ws.saveJob({ name, tasks: { a: { wait: '0s', expect: 'false' } } });
    return (await ws.waitForRun(await ws.startRun(name), 'FAILED')).id;
  }
  const alerted = () => hook.messages.map((message) => /job-\w+/.exec(JSON.stringify(message))?.[0]);
  return { ws, admin, fail, alerted };
}

test('an event that cannot be handled is set aside, and the alerts behind it go out', async () => {
  const { admin, fail, alerted } = await tenantWithRule();
  await breakWrites('insert on records', `row when (new.job_name = 'job-bad')`);
  await fail('job-before');
  const bad = await fail('job-bad');
  await fail('job-after');
  await belfry.settle();
  expect([alerted(), await troubleToldTo(admin)]).toEqual([['job-before'], []]);

  await halfAMinuteLater();
  expect(alerted()).toEqual(['job-before', 'job-after']);
  expect(await troubleToldTo(admin)).toEqual([expect.stringMatching(`set aside.*run ${bad}, which became FAILED`)]);
  expect(await readyz()).toBe('200 ok\n');
});

test('an event that cannot even be read is set aside too', async () => {
  const { ws, admin, fail, alerted } = await tenantWithRule();
  await fail('job-before');
  await belfry.settle();
  await execute(`
    with raised as (update event_counters set position = position + 1 where workspace_id = '${ws.id}' returning position)
    insert into events select '${ws.id}', position, to_timestamp(${belfry.clock.now() / 1000}), 'run', true, '{"run' from raised`);
  await fail('job-after');
  await halfAMinuteLater();
  expect(alerted()).toEqual(['job-before', 'job-after']);
  expect((await troubleToldTo(admin)).join()).toContain('something unreadable');
});

test('a fault that affects every event loses none, and the admins hear that alerts are held up', async () => {
  const { ws, admin, fail, alerted } = await tenantWithRule();
  for (const name of ['job-a', 'job-b']) await ws.saveJob({ name, tasks: { a: { wait: '0s', expect: 'false' } } });
  const mend = await breakWrites('insert on incidents', 'row');
  for (const name of ['job-a', 'job-b']) await fail(name);
  for (let i = 0; i < 3; i++) await halfAMinuteLater();
  expect(await troubleToldTo(admin)).toEqual([expect.stringMatching(/deciding whom to notify.*\nIt failed \d+ times/)]);
  expect(await readyz()).toBe('200 ok\n');
  await mend();
  await belfry.settle();
  expect(alerted().sort()).toEqual(['job-a', 'job-b']);
});

test.each([
  ['claimed', `new.status = 'PENDING'`, 'sending by WEBHOOK'],
  ['marked as sent', `new.status = 'SENT'`, 'storing the results of messages'],
])('a message that cannot be %s holds up no other, and its admins are told', async (step, change, about) => {
  const [{ ws, admin }, neighbour] = await Promise.all([tenantWithRule(), tenantWithRule()]);
  await saveChannel(ws, 'other', await closedAtEnd(webhookDouble()));
  await breakWrites(
    'update on records',
    `row when (new.workspace_id = '${ws.id}' and new.destination = 'hook' and ${change})`,
  );
  await Promise.all([writeRecords(belfry, ws, [{ to: 'hook' }]), writeRecords(belfry, neighbour.ws, [{ to: 'hook' }])]);
  for (let i = 0; i < 3; i++) await halfAMinuteLater();
  expect((await troubleToldTo(admin)).join()).toContain(about);
  await writeRecords(belfry, ws, [{ to: 'other' }]);
  await belfry.settle();
  const statuses = [...(await recordsOf(ws)), ...(await recordsOf(neighbour.ws))].map(
    (r) => `${r.destination} ${r.status}`,
  );
  expect(statuses, step).toEqual(expect.arrayContaining(['hook PENDING', 'other SENT', 'hook SENT']));
});

test('a log that cannot be stored holds up no other, and is given up so that its task can end', async () => {
  const { ws, admin } = await tenantWithRule();
  await breakWrites('insert on log_chunks', `row when (new.task = 'bad')`);
  await ws.saveJob({ name: 'talk', tasks: { bad: { shell: 'echo lost' }, good: { shell: 'echo kept' } } });
  const run = await ws.startRun('talk');
  await ws.waitForTask(run, 'good', 'SUCCESS');
  await until(() => belfry.logs.join().includes("A worker's write failed"));
  await halfAMinuteLater();
  await ws.waitForRun(run, 'SUCCESS');
  await belfry.settle();
  expect([...(await execute(`select text from log_chunks where run_id = '${run}'`))]).toEqual([{ text: 'kept\n' }]);
  expect(await troubleToldTo(admin)).toEqual([expect.stringContaining(`log of the task "bad" in run ${run}`)]);
});

test("a run that cannot be stored is reported, and its neighbour's timer still fires", async () => {
  const { ws, admin } = await tenantWithRule();
  await ws.saveJob({ name: 'nap', tasks: { a: { wait: '10s' } } });
  const [bad, good] = await Promise.all([ws.startRun('nap'), ws.startRun('nap')]);
  await execute(`alter table runs add constraint broken check (id <> '${bad}') not valid`);
  await halfAMinuteLater();
  await execute('alter table runs drop constraint broken');
  expect(await ws.run(good)).toMatchObject({ state: 'SUCCESS' });
  expect(await troubleToldTo(admin)).toEqual([expect.stringContaining(`A change to run ${bad} failed`)]);
  await halfAMinuteLater();
  expect(await ws.run(bad)).toMatchObject({ state: 'SUCCESS' });
});

test.each([
  ['waking the timers', () => vi.spyOn(belfry.app.alarms, 'wake')],
  ['announcing its events', () => vi.spyOn(belfry.app.events, 'announce')],
])('a commit is answered, and the next one made, when %s throws after it', async (_step, spy) => {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'nap', tasks: { a: { wait: '10s' } } });
  await belfry.settle();
  const broken = spy().mockImplementationOnce(() => {
    throw new Error('out of order');
  });
  const runs = [await ws.startRun('nap'), await ws.startRun('nap')];
  expect(broken.mock.results[0]?.type).toBe('throw');
  broken.mockRestore();
  await halfAMinuteLater();
  for (const run of runs) await ws.waitForRun(run, 'SUCCESS');
  expect((await troubleToldTo(administrator)).join()).toContain('something that should follow it failed');
});

test.each([
  ['its heartbeat', 'update of seen_at on workers', 'statement'],
  // Not for each row: after a gap between heartbeats, nobody counts as lost for a while.
  ['finding lost workers', 'update on workers', `statement when (current_query() like '%lease_ms%')`],
])('while %s keeps failing the server is not ready, and warns at a bounded rate', async (work, writes, each) => {
  const warnings = () => belfry.logs.filter((line) => line.includes('"warn"') && line.includes(`"work":"${work}"`));
  const mend = await breakWrites(writes, each);
  await until(() => warnings().length > 0);
  expect(await readyz()).toBe('200 ok\n');
  await halfAMinuteLater();
  await until(async () => (await readyz()) === `503 This keeps failing: ${work}.\n`);
  await belfry.settle();
  expect(warnings()).toHaveLength(1);
  expect((await troubleToldTo(administrator)).join()).toContain(`trouble with ${work}`);
  await mend();
  await until(async () => (await readyz()) === '200 ok\n');
});

test("a NOTIFY that is not Belfry's own is reported and ignored", async () => {
  await execute(`notify belfry, 'hello'`);
  await until(() => belfry.logs.join().includes('Something else sends NOTIFY'));
  expect(await readyz()).toBe('200 ok\n');
});

test('a server whose own row is gone, as after a failover, registers again', async () => {
  await execute('delete from workers');
  await until(async () => (await execute(`select from workers where state = 'ONLINE'`)).length === 1);
});
