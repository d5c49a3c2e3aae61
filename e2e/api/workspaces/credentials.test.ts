import { sessions, verifications } from '@belfry/db';
import { expect, test } from 'vitest';
import { acknowledgeUrl } from '../../../api/src/notifications/incidents/link';
import { testBelfry } from '../../harness/belfry';
import { read } from '../../harness/manual';
import { addMember, newAddress, PASSWORD, postAuth, tokenOf } from '../../harness/people';
import { mutation, rulesWorkspace } from '../../harness/rules';
import { outsideWorker } from '../../harness/tasks';
import { until } from '../../harness/until';

const belfry = await testBelfry();
const anyone = belfry.client();
const NEW_PASSWORD = 'another long one';

/** The manual's table: each credential, with the events that end it. */
const TABLE = Object.fromEntries(
  [
    ...read('docs/tenants.md')
      .split('## When access ends')[1]
      .split('\n## ')[0]
      .matchAll(/^\|(.*)\|(.*)\|(.*)\|$/gm),
  ]
    .slice(2)
    .map(([, credential, expires, events]) => [
      credential.trim(),
      [...events.trim().toLowerCase().split(', '), ...(expires.trim() === 'Never' ? [] : ['expiry'])],
    ]),
);

const works = (attempt: Promise<unknown>) =>
  attempt.then(Boolean, (error) => {
    expect(error.code, error.message).toMatch(/UNAUTHENTICATED|FORBIDDEN|NOT_FOUND|BAD_USER_INPUT/);
    return false;
  });

async function answers(url: string) {
  const { status } = await fetch(url, { method: 'POST' });
  expect([200, 201, 404]).toContain(status);
  return status !== 404;
}

const resetToken = async (email: string) =>
  tokenOf((await belfry.admin.gql(`mutation { link: createPasswordResetLink(email: "${email}") }`)).link);

/** A workspace in which one admin has made, or been sent, a credential of every kind. */
async function createScene() {
  const ws = await rulesWorkspace(belfry);
  const [ada] = await Promise.all([addMember(belfry, ws, 'ADMIN'), addMember(belfry, ws, 'ADMIN')]);
  const byAda = (name: string, args: object, fields?: string) => mutation(belfry, ada, name, args, fields);
  const clientFor = (token: string) => ({ ...belfry.client(token), token });

  await ws.job('load', { owner: ada.email });
  await ws.saveJob({ name: 'beat', schedule: '0 0 1 1 *', heartbeat: {} });
  const actions = [
    { name: 'main', channel: 'hook' },
    { name: 'owner', owner: { protocols: ['INBOX'] } },
  ];
  await ws.rule({ job: 'load', actions });
  await ws.fail('load');
  const records = await ws.records();
  const [channelLink, memberLink] = actions.map(({ name }) => {
    const { id } = records.find(({ actionName }) => actionName === name);
    return tokenOf(acknowledgeUrl(belfry.app, ws.id, id, belfry.clock.now()));
  });

  const newToken = (role: string) => byAda('createToken', { name: role, role, expiresIn: '1d' }, 'id secret');
  const [apiToken, workerToken] = [await newToken('ADMIN'), await newToken('WORKER')];
  const board = await byAda('createBoard', { name: 'wall', tags: ['wall'] }, 'id token');
  const invitee = newAddress();
  const invited = await byAda('inviteMember', { email: invitee, role: 'ADMIN' }, 'link');
  const invitedByToken = await mutation(
    belfry,
    clientFor(apiToken.secret),
    'inviteMember',
    { workspace: ws.slug, email: newAddress(), role: 'ADMIN' },
    'link',
  );
  const { startUrl } = await byAda('createStartUrl', { job: 'load' }, 'startUrl');
  const { pingUrl } = await byAda('resetPingUrl', { job: 'beat' }, 'pingUrl');
  const reset = await resetToken(ada.email);

  const readsWith = (client, fields: string) => () =>
    works(client.gql(`{ workspace(slug: "${ws.slug}") { ${fields} } }`));
  const opens = (link: string) => () => works(anyone.gql(`{ invitation(token: "${tokenOf(link)}") { email } }`));
  const acknowledges = (token: string) => () =>
    works(
      anyone
        .gql(`mutation { link: acknowledgeByLink(token: "${token}") { acknowledged } }`)
        .then(({ link }) => link.acknowledged),
    );
  const follows = async (client) => {
    const { ended, close } = await client.subscribe(`subscription { jobsChanged(workspace: "${ws.slug}") { cursor } }`);
    return { ended, close };
  };
  const worker = await outsideWorker({ as: async () => clientFor(workerToken.secret) }, belfry.url, {
    queues: ['far'],
  });

  return {
    ws,
    ada,
    board,
    invitee,
    memberLink,
    tokenIds: [apiToken.id, workerToken.id],
    /** Each says whether the credential still gives what it gave. The last one uses its credential up. */
    probes: {
      Session: readsWith(ada, 'tokens { id }'),
      'API token': readsWith(clientFor(apiToken.secret), 'tokens { id }'),
      'Worker token': () => works(clientFor(workerToken.secret).gql('{ workspaces { slug } }')),
      'Board link': readsWith(clientFor(board.token), 'slug'),
      'Invitation by a member': opens(invited.link),
      'Invitation by a token': opens(invitedByToken.link),
      'Acknowledge link to a member': acknowledges(memberLink),
      'Acknowledge link to a channel': acknowledges(channelLink),
      'Start URL': () => answers(startUrl),
      'Ping URL': () => answers(pingUrl),
      'Reset link': async () =>
        (await postAuth(belfry, 'reset-password', { token: reset, newPassword: PASSWORD })).status === 200,
    },
    sockets: {
      Session: await follows(ada),
      'API token': await follows(clientFor(apiToken.secret)),
      'Worker token': { ended: worker.ended, close: () => worker.drain(0) },
      'Board link': await follows(clientFor(board.token)),
    },
  };
}

const EVENTS = {
  'sign-out': ({ ada: { cookie } }) => postAuth(belfry, 'sign-out', {}, { cookie }),
  async 'another sign-in'({ ws, ada: { cookie } }) {
    const email = newAddress();
    const token = tokenOf((await ws.call('inviteMember', { email, role: 'VIEWER' }, 'link')).link);
    await postAuth(belfry, 'sign-up/email', { name: 'Other', email, password: PASSWORD, token }, { cookie });
  },
  'password change': ({ ada: { cookie } }) =>
    postAuth(belfry, 'change-password', { currentPassword: PASSWORD, newPassword: NEW_PASSWORD }, { cookie }),
  'password reset': async ({ ada }) =>
    postAuth(belfry, 'reset-password', { token: await resetToken(ada.email), newPassword: NEW_PASSWORD }),
  demotion: ({ ws, ada }) => ws.call('setMemberRole', { email: ada.email, role: 'VIEWER' }, 'role'),
  async removal({ ws, ada, memberLink }) {
    await ws.call('removeMember', { email: ada.email });
    await expect(anyone.gql(`{ linkedIncident(token: "${memberLink}") { jobName } }`)).rejects.toThrow('not a member');
  },
  async revocation({ ws, board, invitee, tokenIds }) {
    for (const id of tokenIds) await ws.call('revokeToken', { id });
    await ws.call('replaceBoardLink', { id: board.id }, 'id');
    await ws.call('revokeInvitation', { email: invitee });
    await ws.call('revokeStartUrl', { job: 'load' }, 'id');
    await ws.call('resetPingUrl', { job: 'beat' }, 'id');
  },
  async 'job deletion'({ ws }) {
    for (const job of ['load', 'beat']) await ws.call('deleteJob', { job });
    await belfry.settle();
    // A new job of the same name must not bring them back.
    await ws.job('load');
    await ws.saveJob({ name: 'beat', schedule: '0 0 1 1 *', heartbeat: {} });
  },
  'board deletion': ({ ws, board }) => ws.call('deleteBoard', { id: board.id }),
  'workspace deletion': ({ ws }) => ws.call('deleteWorkspace', { confirm: ws.slug }),
  async expiry({ ada }) {
    await belfry.jumpTo(belfry.clock.now() + 8 * 86_400_000);
    // These two are stamped with the real time.
    for (const table of [sessions, verifications])
      await belfry.app.database.db.update(table).set({ expiresAt: new Date() });
    await until(async () => !(await ada.gql('{ me { id } }')).me);
  },
};

test('the manual names no event that is not tried here', () => {
  expect(new Set(Object.values(TABLE).flat())).toEqual(new Set(Object.keys(EVENTS)));
});

test.each(Object.keys(EVENTS))(
  '%s ends the credentials and sockets that the manual says, and no others',
  async (event) => {
    const scene = await createScene();
    expect(Object.keys(scene.probes).sort()).toEqual(Object.keys(TABLE).sort());
    const closed = new Set<string>();
    for (const [name, { ended }] of Object.entries(scene.sockets)) void ended.then(() => closed.add(name));
    const shouldEnd = (names: object) => new Set(Object.keys(names).filter((name) => TABLE[name].includes(event)));

    await EVENTS[event](scene);

    await until(() => closed.size >= shouldEnd(scene.sockets).size);
    const ended = new Set<string>();
    for (const [name, stillWorks] of Object.entries(scene.probes)) {
      expect(closed).toEqual(shouldEnd(scene.sockets));
      if (!(await stillWorks())) ended.add(name);
    }
    expect(ended).toEqual(shouldEnd(scene.probes));
    for (const { close } of Object.values(scene.sockets)) await close();
  },
);
