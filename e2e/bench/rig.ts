import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startCluster } from '@belfry/db/cluster';
import postgres from 'postgres';
import { Pool } from 'undici';
import { atEnd } from '../harness/cleanup';
import type { TestWorkspace } from '../harness/client';
import { createDatabase } from '../harness/database';
import { belfryProcess } from '../harness/process';
import { until } from '../harness/until';
import { inParallel, now, repeat } from './measure';
import { memoryOf, peaks } from './memory';
import { jobOf, type Shape } from './shapes';
import { type Sink, startSink } from './sink';

export interface Options {
  /** How long PostgreSQL waits before each flush, to stand in for a slower disk. */
  flushMs: number;
  servers: number;
  rounds: number;
}

/** One line of the report. `met` is left out where there is no target. */
export interface Figure {
  what: string;
  measured: string;
  target?: string;
  met?: boolean;
}

export type Row = (options: Options) => Promise<Figure[]>;

/** One durable PostgreSQL for Belfry and its peers alike. Returns the function that removes it. */
export async function startPostgres({ flushMs }: Pick<Options, 'flushMs'>) {
  const dataDir = mkdtempSync(join(tmpdir(), 'belfry-bench-'));
  const config = { commit_delay: flushMs * 1000, commit_siblings: 0, max_connections: 200 };
  const cluster = await startCluster(dataDir, { config });
  process.env.TEST_CLUSTER_URL = cluster.url;
  return async () => {
    await cluster.stop();
    rmSync(dataDir, { recursive: true, force: true });
  };
}

export const emptyDatabase = () => createDatabase({ template: 'template0' });

export async function openSink() {
  const sink = await startSink();
  atEnd(sink.close);
  return sink;
}

/** The built product on an empty database, with default settings, and a workspace with its default rules. */
export async function startServers({ servers }: Options) {
  const databaseUrl = await emptyDatabase();
  const env = { NODE_OPTIONS: process.env.BENCH_NODE_OPTIONS };
  const first = await belfryProcess({ databaseUrl, env });
  const all = [first, ...(await repeat(servers - 1, () => belfryProcess({ databaseUrl, env })))];
  const sql = postgres(databaseUrl, { max: 1 });
  atEnd(() => sql.end());
  atEnd(() => peaks.push(...all.filter(({ child }) => !child.killed).map((server) => memoryOf(server, 'peak'))));
  return { databaseUrl, sql, first, all, workspace: await first.workspace() };
}

export async function saveJobs(workspace: TestWorkspace, count: number, definition: (index: number) => object) {
  const definitions = Array.from({ length: count }, (_, i) => JSON.stringify(definition(i)));
  while (definitions.length > 0) {
    await workspace.gql(
      'mutation ($workspace: String!, $definitions: [String!]!) { saveJobs(workspace: $workspace, definitions: $definitions) { id } }',
      { definitions: definitions.splice(0, 1000) },
    );
  }
}

/** Runs a job once, and returns the milliseconds from its creation to its success. */
export async function runToEnd(workspace: TestWorkspace, job: string): Promise<number> {
  const id = await workspace.startRun(job);
  const { state, reason, createdAt, endedAt } = await until(async () => {
    const run = await workspace.run(id, 'state reason createdAt endedAt');
    return run.endedAt && run;
  }, 300_000);
  if (state !== 'SUCCESS') throw new Error(`The job "${job}" ended ${state}: ${reason}`);
  return Date.parse(endedAt) - Date.parse(createdAt);
}

/** Starts runs, and returns the instant at which it began to. */
export type Submit = (order: { shape: Shape; firstRun: number; count: number; inFlight: number }) => Promise<number>;

const START_RUN = `mutation ($workspace: String!, $job: String!, $params: JSON) {
  startRun(workspace: $workspace, job: $job, params: $params) { id }
}`;

/** Calls `startRun` over HTTP with a token, going round the servers. */
export function starterFor(servers: { url: string }[], { slug, token }: TestWorkspace) {
  const pools = servers.map(({ url }) => new Pool(url));
  atEnd(() => Promise.all(pools.map((pool) => pool.destroy())));
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${token}` };
  let sent = 0;
  return async (job: string, params?: object) => {
    const body = JSON.stringify({ query: START_RUN, variables: { workspace: slug, job, params } });
    const response = await pools[sent++ % pools.length]?.request({ path: '/graphql', method: 'POST', headers, body });
    const text = (await response?.body.text()) ?? '';
    if (text.includes('"errors"')) throw new Error(`startRun failed: ${text}`);
  };
}

export function submitterFor(
  servers: { url: string }[],
  workspace: TestWorkspace,
  sink: Sink,
  taskKeys?: object,
): Submit {
  const startRun = starterFor(servers, workspace);
  const jobs = new Map<Shape, { name: string; saved: Promise<unknown> }>();
  return async ({ shape, firstRun, count, inFlight }) => {
    const name = jobs.get(shape)?.name ?? `shape-${jobs.size}`;
    if (!jobs.has(shape)) jobs.set(shape, { name, saved: workspace.saveJob(jobOf(name, shape, sink.url, taskKeys)) });
    await jobs.get(shape)?.saved;
    const began = now();
    await inParallel(count, inFlight, (i) => startRun(name, { run: firstRun + i }));
    return began;
  };
}

/** Runs `count` runs to their end, and returns when submitting began and when their first and last tasks called. */
export async function drive(submit: Submit, sink: Sink, shape: Shape, count = 1, inFlight = 1) {
  const { firstRun, done } = sink.expect(shape, count);
  const [began, calls] = await Promise.all([submit({ shape, firstRun, count, inFlight }), done]);
  return { began, ...calls };
}

export const round = (value: number) => Number(value.toPrecision(3)).toLocaleString('en');

export const atMost = (what: string, value: number, most: number, unit: string): Figure => ({
  what,
  measured: `${round(value)} ${unit}`,
  target: `${round(most)} ${unit}`,
  met: value <= most,
});

export const atLeast = (what: string, value: number, least: number, unit: string, detail?: string): Figure => ({
  what,
  measured: `${round(value)}${unit}${detail ? ` (${detail})` : ''}`,
  target: `${round(least)}${unit}`,
  met: value >= least,
});
