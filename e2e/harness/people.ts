import { randomBytes } from 'node:crypto';
import { request } from 'undici';
import { clientOf, type TestWorkspace } from './client';

export const PASSWORD = 'correct horse battery';

export const newAddress = (name = 'person') => `${name}-${randomBytes(4).toString('hex')}@example.com`;

export const tokenOf = (link: string) => new URL(link).searchParams.get('token') ?? '';

/** The cookies of an answer, as a browser would send them back. */
export const cookiesOf = (setCookie: string | string[] = []) =>
  [setCookie]
    .flat()
    .map((line) => line.split(';')[0])
    .join('; ');

/** A `cookie` header, in the form that Playwright takes. */
export const browserCookies = (cookie: string, url: string) =>
  cookie.split('; ').map((pair) => {
    const [name = '', value = ''] = pair.split(/=(.*)/);
    return { name, value, url };
  });

/** Posts to an endpoint under `/auth`. */
export async function postAuth(server: { url: string }, path: string, body: object, headers: object = {}) {
  const answer = await request(`${server.url}/auth/${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
  const { message, url } = JSON.parse((await answer.body.text()) || '{}');
  return { status: answer.statusCode, cookie: cookiesOf(answer.headers['set-cookie']), message, url };
}

export async function invite(workspace: TestWorkspace, email: string, role: string): Promise<string> {
  const { inviteMember } = await workspace.gql(
    'mutation ($workspace: String!, $email: String!, $role: Role!) { inviteMember(workspace: $workspace, email: $email, role: $role) { link } }',
    { email, role },
  );
  return tokenOf(inviteMember.link);
}

export const ACCEPT = 'mutation ($token: String!) { acceptInvitation(token: $token) { slug role } }';

/** Someone who was invited, chose `PASSWORD` and is signed in. Their client fills in `$workspace`. */
export async function addMember(
  server: { url: string },
  workspace: TestWorkspace,
  role: string,
  email = newAddress(role.toLowerCase()),
) {
  const token = await invite(workspace, email, role);
  const { cookie, message } = await postAuth(server, 'sign-up/email', {
    name: email.split('@')[0],
    email,
    password: PASSWORD,
    token,
  });
  if (!cookie) throw new Error(message);
  const client = clientOf(server, { cookie }, { workspace: workspace.slug });
  await client.gql(ACCEPT, { token });
  return { ...client, email, cookie };
}

/** Creates the instance's administrator by the set-up link. `in` gives their client for a workspace. */
export async function setUpAdministrator(server: { url: string; app: { setupLink(): Promise<string | null> } }) {
  const email = newAddress('administrator');
  const token = tokenOf((await server.app.setupLink()) ?? '');
  const { cookie, message } = await postAuth(server, 'sign-up/email', {
    name: 'Root',
    email,
    password: PASSWORD,
    token,
  });
  if (!cookie) throw new Error(message);
  return { email, in: (workspace: string) => clientOf(server, { cookie }, { workspace }) };
}

/** The messages about trouble in Belfry itself that are in a person's inbox, oldest first. */
export async function troubleToldTo(person: ReturnType<typeof clientOf>): Promise<string[]> {
  const { workspace } = await person.gql(
    'query ($workspace: String!) { workspace(slug: $workspace) { inbox { nodes { kind message } } } }',
  );
  const nodes: { kind: string; message: string }[] = workspace.inbox.nodes;
  return nodes.flatMap(({ kind, message }) => (kind === 'TROUBLE' ? message : [])).reverse();
}
