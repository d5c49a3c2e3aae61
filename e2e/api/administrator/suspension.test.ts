import { getTableName, sql } from 'drizzle-orm';
import { request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { tenantTables } from '../../../api/src/upkeep/tables';
import { closedAtEnd } from '../../doubles/double';
import { smtpServer } from '../../doubles/smtp';
import { testBelfry } from '../../harness/belfry';
import { cliFor } from '../../harness/cli';
import { ADMIN_TOKEN } from '../../harness/client';
import { addMember, setUpAdministrator } from '../../harness/people';
import { administratorOf } from '../../harness/suspension';
import { until } from '../../harness/until';

const smtp = await closedAtEnd(smtpServer());
const belfry = await testBelfry({ frozenAt: '2027-03-01T02:00:00Z', settings: { smtpUrl: smtp.url } });
const second = await belfry.another();
const root = await setUpAdministrator(belfry);

const REFUSED = { code: 'SUSPENDED', message: 'The administrator has suspended this workspace: Too much load' };
const WAITING = { name: 'job', tasks: { a: { wait: '1h' } } };
const CHANGES = 'subscription ($workspace: String!) { workspaceChanged(workspace: $workspace) }';

test('every server refuses its callers with the reason, also after a restart, until it is resumed', async () => {
  const [ws, neighbour] = [await belfry.workspace(), await belfry.workspace()];
  const [member, status] = [await addMember(belfry, ws, 'VIEWER'), await ws.as('STATUS')];
  const admin = administratorOf(belfry, ws);
  const [own, others] = [await ws.at(second).subscribe(CHANGES), await neighbour.at(second).subscribe(CHANGES)];
  await admin.suspend();

  await expect(ws.read('name')).rejects.toMatchObject(REFUSED);
  await expect(ws.gql('{ schedulePreview(cron: "@daily") }'), 'it names no workspace').rejects.toMatchObject(REFUSED);
  expect(await own.ended).toMatchObject({ code: 4403 });
  expect(await (await ws.at(second).subscribe(CHANGES)).ended).toMatchObject(REFUSED);
  await neighbour.saveJob(WAITING);
  await others.next();
  await others.close();
  await expect(status.read('name'), 'a public board').rejects.toThrow(/this workspace\.$/);
  expect(await member.gql('{ workspaces { suspension { reason } } }')).toEqual({
    workspaces: [{ suspension: { reason: 'Too much load' } }],
  });
  await expect(member.gql('{ workspaces { jobs { nodes { name } } } }')).rejects.toMatchObject(REFUSED);
  await second.restart();
  await expect(ws.at(second).saveJob(WAITING)).rejects.toMatchObject(REFUSED);

  expect([await admin.resume(), await admin.resume()]).toEqual([true, false]);
  const { auditLog } = await until(() => ws.at(second).read('auditLog(first: 3) { nodes { action reason } }'));
  expect(auditLog.nodes.slice(1)).toEqual([
    { action: 'resumeWorkspace', reason: null },
    { action: 'suspendWorkspace', reason: 'Too much load' },
  ]);
});

test('its URLs and downloads are refused too', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob(WAITING);
  await ws.saveJob({ name: 'beat', schedule: '0 0 1 1 *', heartbeat: { grace: '1m' } });
  await ws.gql('mutation ($workspace: String!) { createStartUrl(workspace: $workspace, job: "job") { name } }');
  const { job, beat } = await ws.read('job(name: "job") { startUrl } beat: job(name: "beat") { pingUrl }');
  const run = await ws.startRun('job');
  await administratorOf(belfry, ws).suspend();

  const headers = { authorization: `Bearer ${ws.token}` };
  const answers = await Promise.all([
    request(job.startUrl, { method: 'POST' }),
    request(beat.pingUrl),
    request(`${beat.pingUrl}/log`),
    request(`${belfry.url}/export/${ws.slug}`, { headers }),
    request(`${belfry.url}/download/log?workspace=${ws.slug}&run=${run}&task=a&attempt=1`, { headers }),
  ]);
  for (const { statusCode, body } of answers)
    expect([statusCode, await body.text()]).toEqual([403, expect.stringContaining(REFUSED.message)]);
});

test('it works while the workspace holds its rows and the connections, and ends the requests that wait', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob(WAITING);
  const dashboard = root.in(ws.slug);
  await dashboard.gql('{ me { id } }');
  const { db, ownConnection } = belfry.app.database;
  const holder = ownConnection({ idle_in_transaction_session_timeout: '0' });
  onTestFinished(() => holder.end({ timeout: 0 }));
  const locks = tenantTables
    .map(getTableName)
    .filter((table) => table !== 'spending' && table !== 'stored_bytes')
    .map((table) => `select from ${table} where workspace_id = '${ws.id}' for update`);
  await holder.unsafe(`begin; select from workspaces where id = '${ws.id}' for update; ${locks.join(';')}`);
  const blocked = async () => {
    const [row] = await belfry.app.database.sql`
      select count(*)::int from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
    return row?.count;
  };

  const rename = () =>
    ws.raw('mutation ($workspace: String!) { updateWorkspace(workspace: $workspace, name: "New") { name } }');
  const requests = Array.from({ length: 12 }, rename);
  await until(async () => (await blocked()) >= 2);
  const background = Array.from({ length: 10 }, () =>
    db.execute(sql`select from jobs where workspace_id = ${ws.id} for update`).execute(),
  );
  await until(async () => (await blocked()) >= 12);

  await dashboard.gql(
    'mutation ($workspace: String!) { suspendWorkspace(workspace: $workspace, reason: "Locks") { reason } }',
  );
  const { workspacesByUsage } = await belfry.admin.gql(
    `{ workspacesByUsage(search: "${ws.slug}") { nodes { slug } } }`,
  );
  expect(workspacesByUsage.nodes).toEqual([{ slug: ws.slug }]);
  await until(async () => (await blocked()) === background.length);
  await holder.end({ timeout: 0 });
  await Promise.all(background);
  for (const { errors } of await Promise.all(requests)) expect(errors?.[0].extensions.code).toBe('SUSPENDED');
  expect(await administratorOf(belfry, ws).read('name')).toEqual({ name: ws.slug });
});

test('each of its admins is mailed once, even if the mail server is away at first', async () => {
  const ws = await belfry.workspace();
  const [first, late] = [await addMember(belfry, ws, 'ADMIN'), await addMember(belfry, ws, 'ADMIN')];
  const editor = await addMember(belfry, ws, 'EDITOR');
  const notices = () =>
    [first, late, editor].map(
      ({ email }) =>
        smtp.messages.filter(({ to, text }) => to.includes(email) && text.includes('Too much load')).length,
    );
  smtp.refusals.set(late.email, 451);
  await administratorOf(belfry, ws).suspend();
  await until(() => notices()[0]);
  smtp.refusals.delete(late.email);
  await administratorOf(second, ws).suspend();
  await until(() => notices()[1]);
  await belfry.advance('2m');
  expect(notices()).toEqual([1, 1, 0]);
});

test('a reason is needed', async () => {
  const admin = administratorOf(belfry, await belfry.workspace());
  for (const reason of [' ', 'a\nb', 'x'.repeat(501)])
    await expect(admin.suspend(reason)).rejects.toMatchObject({ issues: [{ path: 'reason' }] });
  expect(await admin.read('suspension { reason }')).toEqual({ suspension: null });
});

test('belfry suspend can cancel its runs, and belfry resume lets it in again', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob(WAITING);
  const runs = [await ws.startRun('job'), await ws.startRun('job')];
  await expect(ws.at(belfry).gql(`mutation { cancelAllRuns(workspace: "${ws.slug}") }`)).rejects.toThrow('Only the');
  await expect(belfry.admin.gql(`mutation { cancelAllRuns(workspace: "${ws.slug}") }`)).rejects.toThrow('Suspend the');
  const cli = cliFor(belfry.url, { ...ws, token: ADMIN_TOKEN });

  expect(await cli.run('suspend', ws.slug, '--reason', 'Too much load', '--cancel-runs')).toMatchObject({
    code: 0,
    stdout: `Suspended "${ws.slug}", and cancelled 2 runs.\n`,
  });
  await expect(ws.read('name')).rejects.toMatchObject(REFUSED);
  expect(await cli.json('resume', ws.slug)).toEqual({ resumed: true });
  for (const run of runs) expect((await ws.run(run)).state).toBe('CANCELLED');
});
