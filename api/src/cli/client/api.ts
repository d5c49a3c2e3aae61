import { setTimeout as sleep } from 'node:timers/promises';
import { networkErrorText, routeFetchThroughProxy } from '../../outbound/network';
import { answerTooLarge, type Refusal } from '../../runtime/errors';
import { terminalSafe } from '../output';
import { type Login, readLogins } from './logins';

const LARGEST_PAGE = 500;

export interface ClientFlags extends Partial<Login> {
  json?: boolean;
}

type Variables = Record<string, unknown>;

interface GraphqlResponse<T> {
  data?: T;
  errors?: { message: string; extensions?: Refusal['extensions'] }[];
}

/** Any address on the server will do, such as one copied from the dashboard. */
export function originOf(address: string): string {
  const url = URL.parse(address.trim());
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url.origin;
  throw new Error(`"${address}" is not a server's address. Write it as https://belfry.example.com.`);
}

async function post<T>(url: string, token: string, query: string, variables: Variables): Promise<T> {
  const response = await fetch(`${url}/graphql`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', authorization: `Bearer ${token}` },
    body: JSON.stringify({ query, variables }),
    redirect: 'manual',
  }).catch((error) => {
    throw new Error(`Cannot reach ${url}: ${networkErrorText(error.cause ?? error)}`);
  });
  const { data, errors: [error] = [] } = ((await response.json().catch(() => null)) ?? {}) as GraphqlResponse<T>;
  if (error?.extensions?.limit === 'requestRate') {
    return sleep(250).then(() => post(url, token, query, variables));
  }
  if (error?.extensions?.limit === 'answerSize') throw answerTooLarge();
  if (error) throw new Error(terminalSafe(error.message));
  if (data) return data;
  const location = response.headers.get('location');
  throw new Error(
    `${url} does not answer as Belfry does: status ${response.status}${location ? `, to ${location}` : ''}.`,
  );
}

async function onlyWorkspace(url: string, token: string): Promise<string> {
  const { workspaces } = await post<{ workspaces: { slug: string }[] }>(url, token, '{ workspaces { slug } }', {});
  const [first, ...others] = workspaces.map(({ slug }) => slug);
  if (first && others.length === 0) return first;
  throw new Error(`Choose a workspace with --workspace: ${[first, ...others.slice(0, 20)].join(', ')}.`);
}

export type Api = Awaited<ReturnType<typeof connect>>;

/**
 * Flags and variables override the saved login. A saved token is only ever sent to the server that it was saved for.
 */
export async function connect(flags: ClientFlags) {
  const logins = flags.url && flags.token ? [] : readLogins();
  const url = flags.url ? originOf(flags.url) : logins[0]?.url;
  const saved = flags.token ? undefined : logins.find((login) => login.url === url);
  const token = (flags.token || saved?.token)?.trim();
  if (!url || !token) throw new Error(`Run "belfry login ${url ?? 'URL'}" first, or set BELFRY_URL and BELFRY_TOKEN.`);
  if (!/^[!-~]+$/.test(token)) throw new Error('A token is one word of ASCII characters.');
  routeFetchThroughProxy();
  const workspace = flags.workspace || saved?.workspace || (await onlyWorkspace(url, token));

  /** `types` declares the variables besides `$workspace`, as in `$job: String!`. */
  const send = <T>(kind: string, types: string, body: string, variables?: Variables) =>
    post<{ it: T }>(url, token, `${kind} ($workspace: String! ${types}) { it: ${body} }`, { ...variables, workspace });

  /** Queries fields of the workspace. */
  const read = async <T>(types: string, fields: string, variables?: Variables) =>
    (await send<T>('query', types, `workspace(slug: $workspace) { ${fields} }`, variables)).it;

  /** Each argument is a value with its GraphQL type. */
  function declareVariables(args: Record<string, [type: string, value: unknown]>) {
    const given = Object.entries(args).filter(([, [, value]]) => value !== undefined);
    return {
      types: given.map(([name, [type]]) => `$${name}: ${type}`).join(' '),
      passed: given.map(([name]) => `${name}: $${name}`).join(' '),
      variables: Object.fromEntries(given.map(([name, [, value]]) => [name, value])),
    };
  }
  type Args = Parameters<typeof declareVariables>[0];

  return {
    url,
    token,
    workspace,
    read,

    async mutate<T>(name: string, args: Args, fields?: string): Promise<T> {
      const { types, passed, variables } = declareVariables(args);
      const body = `${name}(workspace: $workspace ${passed}) ${fields ? `{ ${fields} }` : ''}`;
      return (await send<T>('mutation', types, body, variables)).it;
    },

    /** Reads one of the workspace's paged lists, to its end or up to `most` items. */
    async list<T>(
      name: string,
      args: Args,
      fields: string,
      { most = Number.POSITIVE_INFINITY, page = LARGEST_PAGE } = {},
    ) {
      const items: T[] = [];
      for (let after: string | undefined; ; ) {
        const first = Math.min(page, most - items.length);
        const { types, passed, variables } = declareVariables({
          ...args,
          first: ['Int!', first],
          after: ['String', after],
        });
        const { list } = await read<{ list: { nodes: T[]; pageInfo: { endCursor: string; hasNextPage: boolean } } }>(
          types,
          `list: ${name}(${passed}) { nodes { ${fields} } pageInfo { endCursor hasNextPage } }`,
          variables,
        );
        items.push(...list.nodes);
        if (!list.pageInfo.hasNextPage || items.length >= most) return items;
        after = list.pageInfo.endCursor;
      }
    },

    /** Queries fields of a run, and optionally more fields of the workspace in the same request. */
    async run<T, WorkspaceFields = unknown>(
      id: string,
      fields: string,
      workspaceFields = '',
    ): Promise<WorkspaceFields & { run: T }> {
      const found = await read<WorkspaceFields & { run: T | null }>(
        '$id: ID!',
        `${workspaceFields} run(id: $id) { ${fields} }`,
        { id },
      );
      if (!found.run) throw new Error(`There is no run "${id}".`);
      return { ...found, run: found.run };
    },

    /** Queries fields of a job. */
    async job<T>(name: string, fields: string): Promise<T> {
      const { job } = await read<{ job: T | null }>('$name: String!', `job(name: $name) { ${fields} }`, { name });
      if (!job) throw new Error(`There is no job "${name}".`);
      return job;
    },
  };
}
