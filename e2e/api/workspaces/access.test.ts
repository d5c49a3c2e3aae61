import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { members, tokens } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../../api/src/package';
import { testBelfry } from '../../harness/belfry';
import { ADMIN_TOKEN, type Client, inWorkspace, type TestWorkspace } from '../../harness/client';
import { read } from '../../harness/manual';
import { addMember, invite, postAuth } from '../../harness/people';
import { until } from '../../harness/until';

const belfry = await testBelfry();
const second = await belfry.another();

const CLOSED = { code: 4403 };

const change = (caller: Pick<Client, 'gql'>, name: string, args: string, fields = '') =>
  caller
    .gql(`mutation ($workspace: String!) { ${name}(workspace: $workspace, ${args}) ${fields} }`)
    .then((data) => data[name]);

const newToken = (workspace: TestWorkspace, more = '') =>
  change(workspace, 'createToken', `name: "ci", role: VIEWER ${more}`, '{ id secret }');

/** A subscription at the second server that has had an event. */
async function atSecond(workspace: TestWorkspace, credentials: string | Record<string, string>) {
  await workspace.saveJob({ name: 'pause', tasks: { only: { wait: '1ms' } } });
  await workspace.startRun('pause');
  const query = `subscription { runStatus(workspace: "${workspace.slug}", after: "0") { cursor } }`;
  const subscription = await second.client(credentials).subscribe(query);
  await subscription.next();
  return subscription;
}

describe('losing access closes sockets on another server', () => {
  test('when a token is revoked, and leaves other tokens alone', async () => {
    const workspace = await belfry.workspace();
    const { id, secret } = await newToken(workspace);
    const [revoked, kept] = [await atSecond(workspace, secret), await atSecond(workspace, workspace.token)];
    await change(workspace, 'revokeToken', `id: "${id}"`);
    expect(await revoked.ended).toMatchObject(CLOSED);
    await expect(second.client(secret).gql('{ workspaces { id } }')).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
    const seen = kept.events.length;
    await workspace.startRun('pause');
    await until(() => kept.events.length > seen);
    await kept.close();
  });

  test('when the signal about it is lost', async () => {
    const workspace = await belfry.workspace();
    const { id, secret } = await newToken(workspace);
    const subscription = await atSecond(workspace, secret);
    await belfry.app.database.db.delete(tokens).where(eq(tokens.id, id));
    expect(await subscription.ended).toMatchObject(CLOSED);
  });

  test('when a token expires', async () => {
    const workspace = await belfry.workspace();
    const { secret } = await newToken(workspace, 'expiresIn: "1h"');
    const subscription = await atSecond(workspace, secret);
    await belfry.jumpTo(belfry.clock.now() + 3_600_000);
    await expect(belfry.client(secret).gql('{ workspaces { id } }')).rejects.toThrow('This token has expired.');
    expect(await subscription.ended).toMatchObject(CLOSED);
  });

  type Member = Awaited<ReturnType<typeof addMember>>;
  test.each([
    ['signs out', (_: TestWorkspace, { cookie }: Member) => postAuth(belfry, 'sign-out', {}, { cookie })],
    ['is removed', (admin: TestWorkspace, { email }: Member) => change(admin, 'removeMember', `email: "${email}"`)],
    [
      'is demoted',
      (admin: TestWorkspace, { email }: Member) =>
        change(admin, 'setMemberRole', `email: "${email}", role: VIEWER`, '{ role }'),
    ],
    ['leaves', (_: TestWorkspace, member: Member) => change(member, 'leaveWorkspace', '')],
  ])('when a member %s', async (_how, lose) => {
    const workspace = await belfry.workspace();
    const member = await addMember(belfry, workspace, 'EDITOR');
    const setSecret = `mutation { setSecret(workspace: "${workspace.slug}", name: "A", value: "value") }`;
    const remote = second.client({ cookie: member.cookie });
    await until(() => remote.gql(setSecret));
    const subscription = await atSecond(workspace, { cookie: member.cookie });
    await lose(workspace, member);
    expect(await subscription.ended).toMatchObject(CLOSED);
    await expect(remote.gql(setSecret)).rejects.toMatchObject({
      code: expect.stringMatching(/UNAUTH|FORBIDDEN|NOT_FOUND/),
    });
  });
});

test('a token works from another origin only while the workspace allows that origin', async () => {
  const workspace = await belfry.workspace();
  const headers = { authorization: `Bearer ${workspace.token}`, origin: 'https://wall.example.com' };
  const query = () => belfry.client(headers).gql('{ workspaces { slug } }');
  const allow = (origins: string) =>
    change(workspace, 'updateWorkspace', `allowedOrigins: ${origins}`, '{ allowedOrigins }');
  await expect(query()).rejects.toMatchObject({ code: 'FORBIDDEN' });
  for (const bad of ['*', 'https://*.example.com', 'https://wall.example.com/page', 'wall.example.com', 'null']) {
    await expect(allow(`["${bad}"]`)).rejects.toMatchObject({ issues: [{ path: 'allowedOrigins.0' }] });
  }
  expect(await allow('[" HTTPS://Wall.Example.com:443/ "]')).toEqual({ allowedOrigins: [headers.origin] });
  expect(await query()).toEqual({ workspaces: [{ slug: workspace.slug }] });
  const subscription = await atSecond(workspace, headers);
  await allow('[]');
  expect(await subscription.ended).toMatchObject(CLOSED);
});

test('expired tokens leave room for new ones, and live ones do not', async () => {
  const workspace = await belfry.workspace();
  const now = belfry.clock.now();
  const createdBy = { kind: 'system', id: 'belfry', name: 'Belfry' };
  const row = {
    workspaceId: workspace.id,
    name: 'ci',
    role: 'VIEWER',
    createdBy,
    createdAt: now,
    expiresAt: now + 60_000,
  };
  const rows = Array.from({ length: 999 }, () => ({ ...row, id: randomUUID(), hash: randomUUID() }));
  await belfry.app.database.db.insert(tokens).values(rows);
  await expect(newToken(workspace)).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  await belfry.jumpTo(now + 60_000);
  await newToken(workspace);
  expect((await workspace.read('tokens { id }')).tokens).toHaveLength(2);
});

test('the upgrade ends the stored invitations whose makers may not invite any more', async () => {
  const workspace = await belfry.workspace();
  const { db } = belfry.app.database;
  const [kept, demoted] = [await addMember(belfry, workspace, 'ADMIN'), await addMember(belfry, workspace, 'ADMIN')];
  const { id, secret } = await change(workspace, 'createToken', 'name: "ci", role: ADMIN', '{ id secret }');
  const [revoked, administrator] = [secret, ADMIN_TOKEN].map((token) => inWorkspace(belfry, workspace, token));
  for (const [name, maker] of Object.entries({ administrator, demoted, kept, revoked, workspace })) {
    await invite(maker, `${name}@example.com`, 'VIEWER');
  }
  await db.delete(tokens).where(eq(tokens.id, id));
  await db
    .update(members)
    .set({ role: 'EDITOR' })
    .where(eq(members.userId, (await demoted.gql('{ me { id } }')).me.id));
  const migration = readdirSync(packagePath('db/migrations')).find((name) => name.includes('orphaned_invitations'));
  await db.execute(read(`db/migrations/${migration}`));
  const left = (await workspace.read('invitations { email }')).invitations.map(({ email }) => email.split('@')[0]);
  expect(left).toEqual(['administrator', 'kept', 'workspace']);
});

test('a workspace keeps an admin, even when two remove each other at once', async () => {
  const workspace = await belfry.workspace();
  const admins = [await addMember(belfry, workspace, 'ADMIN'), await addMember(belfry, workspace, 'ADMIN')];
  const removals = await Promise.allSettled(
    admins.map(({ email }) => change(workspace, 'removeMember', `email: "${email}"`)),
  );
  expect(removals.filter(({ status }) => status === 'rejected')).toMatchObject([{ reason: { code: 'CONFLICT' } }]);
  expect((await workspace.read('members { role }')).members).toEqual([{ role: 'ADMIN' }]);
});

test('a STATUS token is refused a hidden field however it asks, and however often', async () => {
  const workspace = await belfry.workspace();
  const status = await workspace.as('STATUS');
  const query = (fields: string, rest = '') => `{ workspace(slug: "${workspace.slug}") { ${fields} } } ${rest}`;
  const sneaky = [
    query('name: trusted'),
    query('... on Workspace { members { email } }'),
    query('...A', 'fragment A on Workspace { slug ...B } fragment B on Workspace { auditLog { nodes { actor } } }'),
    '{ workspaces { trusted } }',
  ];
  for (let round = 0; round < 5; round++) {
    expect((await status.read('__typename slug eventCursor')).slug).toBe(workspace.slug);
    for (const text of sneaky) {
      expect((await workspace.raw(text)).errors).toBeUndefined();
      await expect(status.gql(text)).rejects.toMatchObject({ code: 'FORBIDDEN' });
    }
  }
  const worker = await workspace.as('WORKER');
  expect(await worker.gql('{ workspaces { slug } }')).toEqual({ workspaces: [{ slug: workspace.slug }] });
  await expect(worker.gql('{ workspaces { eventCursor } }')).rejects.toMatchObject({ code: 'FORBIDDEN' });
});

test("a board's token sees only the jobs that it names or tags, by every way in", async () => {
  const workspace = await belfry.workspace();
  const runs: Record<string, string> = {};
  for (const [name, tags] of Object.entries({ hidden: ['private'], named: [], tagged: ['public'] })) {
    await workspace.saveJob({ name, tags, tasks: { only: { wait: '0s' } } });
    runs[name] = (await workspace.waitForRun(await workspace.startRun(name), 'SUCCESS')).id;
  }
  const { token: secret } = await change(
    workspace,
    'createBoard',
    'name: "wall", jobs: ["named"], tags: ["public"]',
    '{ token }',
  );
  const board = inWorkspace(belfry, workspace, secret);

  const seen = await board.read(`jobs { nodes { name } } job(name: "hidden") { name } run(id: "${runs.hidden}") { id }
    runs { nodes { job { name } } } taskStateCounts { state count }`);
  expect(seen).toMatchObject({
    jobs: { nodes: [{ name: 'named' }, { name: 'tagged' }] },
    job: null,
    run: null,
    runs: { nodes: [{ job: { name: 'tagged' } }, { job: { name: 'named' } }] },
    taskStateCounts: expect.arrayContaining([{ state: 'SUCCESS', count: 2 }]),
  });
  const filtered = (job: string) =>
    board.read(`runs(job: "${job}") { nodes { id } } taskStateCounts(job: "${job}") { count }`);
  expect(await filtered('hidden')).toEqual(await filtered('no-such-job'));
  const live = await board.subscribe(
    `subscription { runStatus(workspace: "${workspace.slug}", after: "0") { run { id } } }`,
  );
  expect(await live.next()).toEqual({ runStatus: { run: { id: runs.named } } });
  await live.close();
});

test("the administrator sets an untrusted workspace's quotas, and its request rate is held to them", async () => {
  const workspace = await belfry.workspace({ trusted: false });
  const member = await addMember(belfry, workspace, 'VIEWER');
  const set = async (quotas: string) =>
    (
      await belfry.admin.gql(
        `mutation { setQuotas(workspace: "${workspace.slug}", quotas: ${quotas}) { quotas { jobs requestsPerSecond } } }`,
      )
    ).setQuotas.quotas;
  expect(await set('{ jobs: 5 }')).toEqual({ jobs: 5, requestsPerSecond: 200 });
  await expect(set('{ jobs: 0 }')).rejects.toMatchObject({ issues: [{ path: 'quotas.jobs' }] });
  expect(await set('{ requestsPerSecond: 1 }')).toEqual({ jobs: 5, requestsPerSecond: 1 });
  await expect(Promise.all(Array.from({ length: 30 }, () => workspace.read('slug')))).rejects.toMatchObject({
    code: 'LIMIT_EXCEEDED',
    limit: 'requestRate',
    message: expect.stringContaining('1 requests a second'),
  });
  const overSockets = await Promise.all(
    Array.from({ length: 10 }, () => workspace.subscribe(`{ workspace(slug: "${workspace.slug}") { slug } }`)),
  );
  expect(await Promise.all(overSockets.map(({ ended }) => ended))).toContainEqual(
    expect.objectContaining({ code: 'LIMIT_EXCEEDED' }),
  );
  // The dashboard needs this list to open any workspace, so a busy one must not fail it.
  expect(await member.gql('{ workspaces { slug } }')).toEqual({ workspaces: [{ slug: workspace.slug }] });
  expect(await set('{ jobs: null }')).toEqual({ jobs: 10_000, requestsPerSecond: 1 });
});

test('a secret is current on another server when asked for fresh, and is refused past its limit', async () => {
  const workspace = await belfry.workspace();
  const set = (name: string, value: string) => change(workspace, 'setSecret', `name: "${name}", value: "${value}"`);
  const remote = async () => ({ ...(await second.app.workspaces.secrets(workspace.id, true)).values });
  for (const value of ['first', 'second']) {
    await set('KEY', value);
    expect(await remote()).toEqual({ KEY: value });
  }
  await change(workspace, 'deleteSecret', 'name: "KEY"');
  expect(await remote()).toEqual({});
  await expect(set('has space', 'x')).rejects.toMatchObject({ issues: [{ path: 'name' }] });
  await expect(set('KEY', ' ')).rejects.toMatchObject({ issues: [{ path: 'value' }] });
  await expect(set('KEY', 'x'.repeat(65_537))).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  for (const name of 'ABCD') await set(name, 'x'.repeat(65_536));
  await expect(set('E', 'x')).rejects.toThrow('256 KB in all');
});

test('an untrusted workspace with large secrets may change them only so often', async () => {
  const workspace = await belfry.workspace({ trusted: false });
  const set = (value: string) => change(workspace, 'setSecret', `name: "KEY", value: "${value}"`);
  for (let times = 0; times < 21; times++) await set('x'.repeat(33_000));
  await expect(set('small')).rejects.toThrow('Too many changes to secrets of over 32 KB');
});

test('the audit log pages newest first, and tells a viewer nothing of secrets or tokens', async () => {
  const workspace = await belfry.workspace();
  const editor = await addMember(belfry, workspace, 'EDITOR');
  await change(editor, 'setSecret', 'name: "KEY", value: "value"');
  const { auditLog } = await workspace.read(
    'auditLog(first: 1) { nodes { actor actorKind action target } pageInfo { endCursor } }',
  );
  expect(auditLog.nodes).toEqual([
    { actor: editor.email, actorKind: 'member', action: 'setSecret', target: 'secret:KEY' },
  ]);
  const actions = async (reader: TestWorkspace, args: string) =>
    (await reader.read(`auditLog(${args}) { nodes { action } }`)).auditLog.nodes.map(({ action = '' }) => action);
  expect(await actions(workspace, `first: 3, after: "${auditLog.pageInfo.endCursor}"`)).toEqual([
    'acceptInvitation',
    'inviteMember',
    'createToken',
  ]);
  expect(await actions(workspace, 'target: "secret:KEY"')).toEqual(['setSecret']);
  expect(await actions(await workspace.as('VIEWER'), 'first: 50')).toEqual([
    'acceptInvitation',
    'inviteMember',
    'createWorkspace',
  ]);
});
