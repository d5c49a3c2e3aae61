import { randomBytes } from 'node:crypto';
import { createClient } from 'graphql-ws';
import { request } from 'undici';
import WebSocket from 'ws';
import { until } from './until';

// biome-ignore lint/suspicious/noExplicitAny: a test's assertions are what check the shape of an answer.
type Data = any;
type Variables = Record<string, unknown>;

export const ADMIN_TOKEN = 'the-administrators-token-in-tests-only';
export const SECRET_KEY = 'the-secret-key-in-tests-only-0123456789';

/** The first error of an answer. */
class ApiError extends Error {
  code: string;
  limit?: string;
  issues?: { path: string; message: string; line?: number }[];

  constructor({ message, extensions }: Data) {
    super(message);
    this.code = extensions?.code;
    this.limit = extensions?.limit;
    this.issues = extensions?.issues;
  }
}

interface Target {
  /** Read for each request. */
  url: string;
}

export type Client = ReturnType<typeof clientOf>;

/** One caller. `credentials` is a token, or headers such as a cookie and its origin; `defaults` are variables. */
export function clientOf(target: Target, credentials?: string | Record<string, string>, defaults: Variables = {}) {
  const headers = typeof credentials === 'string' ? { authorization: `Bearer ${credentials}` } : { ...credentials };

  /** The whole answer, errors included. */
  async function raw(query: string, variables?: Variables): Promise<{ data?: Data; errors?: Data[] }> {
    const { body } = await request(`${target.url}/graphql`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify({ query, variables: { ...defaults, ...variables } }),
    });
    return (await body.json()) as Data;
  }

  async function gql(query: string, variables?: Variables): Promise<Data> {
    const { data, errors } = await raw(query, variables);
    if (errors) throw new ApiError(errors[0]);
    return data;
  }

  /** Subscribes on a socket of its own, without retries. To be sure of missing nothing, pass a cursor as `after`. */
  async function subscribe(query: string, variables?: Variables) {
    const { authorization, ...upgradeHeaders } = headers;
    const client = createClient({
      url: `${target.url.replace('http', 'ws')}/graphql`,
      connectionParams: { authorization },
      retryAttempts: 0,
      webSocketImpl: class extends WebSocket {
        constructor(url: string, protocol: string) {
          super(url, protocol, { headers: upgradeHeaders });
        }
      },
    });
    const events: Data[] = [];
    let failure: Error | undefined;
    let taken = 0;
    /** Null if it completed, else the error, whose `code` is an error's or the socket's close code. */
    const ended = (async () => {
      try {
        for await (const { data, errors } of client.iterate({ query, variables: { ...defaults, ...variables } })) {
          if (errors) throw errors;
          events.push(data);
        }
        failure = new Error('The subscription has completed.');
        return null;
      } catch (error) {
        const [first]: Data[] = [error].flat();
        failure = new ApiError(
          first.extensions ? first : { message: first.reason ?? first.message, extensions: { code: first.code } },
        );
        return failure as ApiError;
      }
    })();
    await client
      .iterate({ query: '{ __typename }' })
      .next()
      .catch(() => {});

    async function next(wanted: (data: Data) => unknown = () => true): Promise<Data> {
      for (;;) {
        await until(() => taken < events.length || failure);
        if (taken === events.length) throw failure;
        const event = events[taken++];
        if (wanted(event)) return event;
      }
    }
    return { events, next, ended, close: async () => client.dispose() };
  }

  return { raw, gql, subscribe };
}

const RUN = `id state reason version trigger params scheduledFor createdAt startedAt endedAt jobVersion
  tasks { name state reason attemptCount output startedAt endedAt }`;

export type TestWorkspace = ReturnType<typeof inWorkspace>;

/** A caller in one workspace. It fills in the variable `$workspace` wherever an operation declares it. */
export function inWorkspace(target: Target, workspace: { id: string; slug: string }, token: string) {
  const client = clientOf(target, token, { workspace: workspace.slug });
  const { gql } = client;
  const read = async (fields: string): Promise<Data> =>
    (await gql(`query ($workspace: String!) { workspace(slug: $workspace) { ${fields} } }`)).workspace;
  const run = async (id: string, fields = RUN): Promise<Data> => (await read(`run(id: "${id}") { ${fields} }`)).run;

  async function waitFor(id: string, reached: (run: Data) => boolean, what: string) {
    let last: Data;
    await until(async () => {
      last = await run(id);
      return reached(last);
    }).catch((error) => {
      throw new Error(`Waited in vain for ${what}. The run is ${JSON.stringify(last, null, 1)}`, {
        cause: error.cause,
      });
    });
    return last;
  }

  return {
    ...workspace,
    ...client,
    token,
    /** Fields of this workspace: `read('jobs { nodes { name } }')`. */
    read,
    run,
    /** The same caller, at another server. */
    at: (other: Target) => inWorkspace(other, workspace, token),
    as: (role: string) => withRole(target, workspace, role),
    async saveJob(
      definition: string | object,
      variables?: { paused?: boolean; expectedVersion?: number },
    ): Promise<Data> {
      const { saveJob } = await gql(
        `mutation ($workspace: String!, $definition: String!, $paused: Boolean! = false, $expectedVersion: Int) {
          saveJob(workspace: $workspace, definition: $definition, paused: $paused, expectedVersion: $expectedVersion) { id name version }
        }`,
        { definition: typeof definition === 'string' ? definition : JSON.stringify(definition), ...variables },
      );
      return saveJob;
    },
    /** Returns the run's id. */
    async startRun(
      job: string,
      variables?: { params?: object; idempotencyKey?: string; test?: boolean },
    ): Promise<string> {
      const { startRun } = await gql(
        `mutation ($workspace: String!, $job: String!, $params: JSON, $idempotencyKey: String, $test: Boolean! = false) {
          startRun(workspace: $workspace, job: $job, params: $params, idempotencyKey: $idempotencyKey, test: $test) { id }
        }`,
        { job, ...variables },
      );
      return startRun.id;
    },
    waitForRun: (id: string, ...states: string[]) =>
      waitFor(id, (run) => states.includes(run.state), states.join(' or ')),
    waitForTask: (id: string, name: string, ...states: string[]) =>
      waitFor(
        id,
        (run) => run.tasks.some((task: Data) => task.name === name && states.includes(task.state)),
        `${name} to be ${states.join(' or ')}`,
      ),
  };
}

const unique = (prefix: string) => `${prefix}-${randomBytes(4).toString('hex')}`;

async function withRole(target: Target, workspace: { id: string; slug: string }, role: string): Promise<TestWorkspace> {
  const { createToken } = await clientOf(target, ADMIN_TOKEN).gql(
    `mutation ($workspace: String!, $name: String!, $role: Role!) {
      createToken(workspace: $workspace, name: $name, role: $role) { secret }
    }`,
    { workspace: workspace.slug, name: unique(role.toLowerCase()), role },
  );
  return inWorkspace(target, workspace, createToken.secret);
}

/** A fresh tenant, and an ADMIN token in it. */
export async function createWorkspace(target: Target, { trusted = true, slug = unique('tenant') } = {}) {
  const { createWorkspace } = await clientOf(target, ADMIN_TOKEN).gql(
    'mutation ($slug: String!, $trusted: Boolean!) { createWorkspace(slug: $slug, trusted: $trusted) { id slug } }',
    { slug, trusted },
  );
  return withRole(target, createWorkspace, 'ADMIN');
}
