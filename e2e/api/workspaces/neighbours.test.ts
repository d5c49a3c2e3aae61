import { executionAsyncId } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import { sql } from 'drizzle-orm';
import { expect, test, vi } from 'vitest';
import { databaseProxy } from '../../doubles/database-proxy';
import { endpoint, holdingEndpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { createDatabase } from '../../harness/database';
import { addMember, PASSWORD, postAuth } from '../../harness/people';
import { mutation } from '../../harness/rules';
import { runTask } from '../../harness/tasks';
import { until } from '../../harness/until';

const database = await databaseProxy(await createDatabase());
const provider = await holdingEndpoint();
const oidc = { issuer: provider.url, clientId: 'belfry', clientSecret: 'secret', name: 'Silent' };
const belfry = await testBelfry({ databaseUrl: database.url, settings: { oidc, trustedProxies: ['127.0.0.1'] } });
const member = async () => addMember(belfry, await belfry.workspace(), 'VIEWER');

test('a silent OIDC provider holds up neither passwords nor sessions', async () => {
  const throughProvider = postAuth(belfry, 'sign-in/social', { provider: 'oidc' });
  await provider.untilHeld(1);
  const { email, gql } = await member();
  expect(await gql('{ me { email } }')).toEqual({ me: { email } });
  provider.open();
  await throughProvider;
});

test('signing in leaves no tracking of promises behind, which would slow every task', async () => {
  const { email } = await member();
  await postAuth(belfry, 'sign-in/email', { email, password: PASSWORD });
  // A promise has an id only while hooks are on.
  await until(async () => (await Promise.resolve(true)) && executionAsyncId() === 0);
  expect((await postAuth(belfry, 'sign-in/email', { email, password: PASSWORD })).status).toBe(200);
});

test("two workspaces' stuck queries hold up neither another's requests, nor its tasks, nor its on-call changes", async () => {
  const [greedy, hungry, modest] = [await belfry.workspace(), await belfry.workspace(), await belfry.workspace()];
  const holder = await belfry.app.database.sql.reserve();
  await holder`select pg_advisory_lock(1)`;
  const stuck = Promise.allSettled(
    Array.from({ length: 60 }, (_, n) =>
      belfry.app.database.inWorkspace((n < 30 ? greedy : hungry).id, (tx) =>
        tx.execute(sql`select pg_advisory_xact_lock_shared(1)`),
      ),
    ),
  );
  expect((await runTask(modest, { http: { url: (await endpoint()).url } })).state).toBe('SUCCESS');
  await expect
    .poll(
      async () => (await holder`select from pg_locks where locktype = 'advisory' and objid = 1 and not granted`).length,
    )
    .toBe(6);

  const asked = vi.spyOn(belfry.app.database, 'inWorkspace');
  const dropRule = (ws, rule) => mutation(belfry, ws, 'deleteNotificationRules', { rules: [rule] });
  const waiting = Promise.allSettled(['Failed runs', 'Held runs'].map((rule) => dropRule(greedy, rule)));
  await until(() => asked.mock.calls.filter(([id]) => id === greedy.id).length >= 2);
  asked.mockRestore();
  await dropRule(modest, 'Held runs');
  await holder`select pg_advisory_unlock(1)`;
  holder.release();
  await Promise.all([stuck, waiting]);
});

test("a workspace whose mask is still being built holds up nobody else's runs, and loses none of its own", async () => {
  const [slow, other] = [await belfry.workspace(), await belfry.workspace()];
  await slow.saveJob({ name: 'job', tasks: { only: { http: { url: (await endpoint()).url } } } });
  const { secretsIfReady } = belfry.app.workspaces;
  const asked = vi
    .spyOn(belfry.app.workspaces, 'secretsIfReady')
    .mockImplementation(async (id) => (id === slow.id ? null : secretsIfReady(id)));
  const started = slow.startRun('job');
  await until(() => asked.mock.calls.some(([id]) => id === slow.id));
  expect((await runTask(other, { http: { url: (await endpoint()).url } })).state).toBe('SUCCESS');
  asked.mockRestore();
  await slow.waitForRun(await started, 'SUCCESS');
});

test('what needs no workspace is limited by address or person, however many fields share a request', async () => {
  const flood = `{ ${Array.from({ length: 450 }, (_, n) => `f${n}: me { id }`).join(' ')} }`;
  async function refusal(query: string, headers: Record<string, string>) {
    const { errors } = await belfry.client(headers).raw(query);
    return errors?.[0].extensions.code;
  }
  const from = (address: string) => ({ 'x-forwarded-for': address });
  const { cookie } = await postAuth(belfry, 'sign-in/email', { email: (await member()).email, password: PASSWORD });
  await until(async () => (await refusal(flood, from('192.0.2.1'))) === 'LIMIT_EXCEEDED');
  expect(await refusal('{ me { id } }', from('192.0.2.2'))).toBeUndefined();
  expect(await refusal('{ me { id } }', { ...from('192.0.2.1'), cookie })).toBeUndefined();
  await until(async () => (await refusal(flood, { cookie })) === 'LIMIT_EXCEEDED');
});

test('a person makes 20 workspaces however fast they ask, and 40 in a day however many they delete', async () => {
  const { raw, gql } = await member();
  const create = async (slug: string) =>
    (await raw(`mutation { createWorkspace(slug: "${slug}") { id } }`)).errors?.[0];
  const refusals = await Promise.all(Array.from({ length: 40 }, (_, n) => create(`own-${n}`)));
  expect(refusals.filter(Boolean).map(({ message }) => message)).toEqual(Array(20).fill(expect.stringContaining('20')));
  const slug = `own-${refusals.indexOf(undefined)}`;
  await gql(`mutation { deleteWorkspace(workspace: "${slug}", confirm: "${slug}") }`);
  expect((await create(slug)).message).toMatch(/^Too many new workspaces today/);
});

test('values that PostgreSQL would refuse get an error of their own, and a long reason is cut', async () => {
  const ws = await belfry.workspace();
  const long = randomBytes(6000).toString('hex');
  const call = (field: string, text: string) =>
    ws.gql(`mutation ($workspace: String!, $text: String!) { ${field.replace('(', '(workspace: $workspace, ')} }`, {
      text,
    });
  for (const field of ['deleteQueue(name: $text)', 'removeMember(email: $text)', 'pauseJob(job: $text) { id }']) {
    await expect(call(field, long)).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await expect(call(field, 'a\ud800')).rejects.toMatchObject({ issues: [{ path: 'text' }] });
  }
  for (const instant of ['0000-01-01T00:00:00Z', '9999-12-31T23:59:59-12:00']) {
    await expect(ws.read(`notifications(from: "${instant}") { nodes { id } }`)).rejects.toThrow('years 1 to 9999');
  }
  await ws.saveJob({ name: 'job', tasks: { only: { wait: '1s' } } });
  await call('pauseJob(job: "job", reason: $text) { id }', long);
  expect((await ws.read('auditLog(first: 1) { nodes { reason } }')).auditLog.nodes).toEqual([
    { reason: long.slice(0, 4000) },
  ]);
});

test('a failure of the database in the midst of a reset prints no token', async () => {
  const { db } = belfry.app.database;
  const printed = vi.spyOn(console, 'error');
  await db.execute(sql`alter table verifications rename to away`);
  const answer = await postAuth(belfry, 'reset-password', { token: 'marker-7d1e', newPassword: PASSWORD });
  await db.execute(sql`alter table away rename to verifications`);
  expect(answer).toMatchObject({ status: 503, message: expect.stringContaining('Try again') });
  expect(printed).not.toHaveBeenCalled();
  expect(belfry.logs.join()).not.toContain('marker-7d1e');
});

test('a session that is first shown while the database is away is told to try again', async () => {
  const { cookie } = await postAuth(belfry, 'sign-in/email', { email: (await member()).email, password: PASSWORD });
  const ask = () => belfry.client({ cookie }).gql('{ workspaces { slug } }');
  database.refuse(true);
  database.cut();
  await expect(ask().finally(() => database.refuse(false))).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  await until(ask);
});
