import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel } from '../bench/measure';
import { atEnd } from '../harness/cleanup';
import type { TestWorkspace } from '../harness/client';

export type Scale = 'full' | 'small';
export type Tenant = ReturnType<typeof tenantOf>;

const RETRY_MS = 100;
const SERVER_IS_AWAY = /^(ECONN|EPIPE|UND_ERR_(SOCKET|CLOSED))/;
/** Answers that pass by themselves, and that a client is meant to wait out. */
const NOT_NOW = /requests a second|Belfry is starting/;
const SAVE_JOBS = `mutation ($workspace: String!, $definitions: [String!]!) {
  saveJobs(workspace: $workspace, definitions: $definitions) { id }
}`;

/** Serves on loopback until the trial is over, and returns the origin. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener);
  server.keepAliveTimeout = 300_000;
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');
  atEnd(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** What a workload has to work with. Nothing more is sent once `over` is aborted. */
export function tenantOf(workspace: TestWorkspace, server: { url: string }, scale: Scale, over: AbortSignal) {
  const refusals = new Set<string>();

  /**
   * Makes a request as a patient client would: again if the server is away or asks it to slow down.
   * Returns undefined if a limit refuses it, and throws any other error.
   */
  async function send<T>(request: () => Promise<T>): Promise<T | undefined> {
    for (;;) {
      over.throwIfAborted();
      try {
        return await request();
      } catch (error) {
        const { code = '', message } = error as Error & { code?: string };
        if (!SERVER_IS_AWAY.test(code) && !NOT_NOW.test(message)) {
          if (code !== 'LIMIT_EXCEEDED') throw error;
          refusals.add(message);
          await sleep(RETRY_MS);
          return undefined;
        }
      }
      await sleep(RETRY_MS);
    }
  }

  function startRun(job: string, params?: object) {
    const idempotencyKey = randomUUID();
    return send(() => workspace.startRun(job, { params, idempotencyKey }));
  }

  return {
    /** With an ADMIN token. */
    workspace,
    server,
    /** The messages of the limits that it has met. */
    refusals,
    send,
    /** Chooses between the benchmark's size and the test's. */
    size: <T>(full: T, small: T) => (scale === 'full' ? full : small),
    /** Returns the run's id, or undefined if it was refused. */
    startRun,

    /** Returns how many were accepted. */
    async startRuns(job: string, count: number, inFlight = 8) {
      let accepted = 0;
      await inParallel(count, inFlight, async () => (await startRun(job)) && accepted++);
      return accepted;
    },

    /** Saves them 1,000 at a time, and returns how many were accepted. */
    async saveJobs(count: number, definition: (index: number) => object) {
      const left = Array.from({ length: count }, (_, i) => JSON.stringify(definition(i)));
      let accepted = 0;
      while (left.length > 0) {
        const definitions = left.splice(0, 1000);
        if (await send(() => workspace.gql(SAVE_JOBS, { definitions }))) accepted += definitions.length;
      }
      return accepted;
    },

    /** The progress of `of` runs that should all succeed. */
    async succeeded(of: number) {
      const read = async (args: string) =>
        (await send(() => workspace.read(`runs(${args}) { nodes { reason } pageInfo { endCursor hasNextPage } }`)))
          .runs;
      const [failed] = (await read('first: 1, states: [FAILED]')).nodes;
      if (failed) throw new Error(`A run failed: ${failed.reason}`);
      let done = 0;
      for (let after = null; done < of; ) {
        const { nodes, pageInfo } = await read(`first: 500, states: [SUCCESS], after: ${JSON.stringify(after)}`);
        done += nodes.length;
        if (!pageInfo.hasNextPage) break;
        after = pageInfo.endCursor;
      }
      return { done: Math.min(done, of), of };
    },
  };
}

/** The `tasks` of a job: t0, t1 and so on. */
export const tasksOf = (count: number, task: (index: number) => object) =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`t${i}`, task(i)]));

/** A task that calls `url`, and is tried again if a killed server loses it. */
export const callTo = (url: string) => ({ http: { url }, retry: { times: 2, delay: '1s' } });

/** Starts a site that gives every request this JSON, and returns its origin. */
export function siteWith(json: unknown) {
  const body = Buffer.from(JSON.stringify(json));
  return serve((request, response) => {
    request.resume();
    response.writeHead(200, { 'content-type': 'application/json' }).end(body);
  });
}
