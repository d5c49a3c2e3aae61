import type postgres from 'postgres';
import type { JobsApp } from '../../jobs/feature';
import type { Secrets } from '../../workspaces/feature';
import type { Claim, Dispatcher } from '../dispatch/dispatcher';
import type { QueueRules } from '../dispatch/queue-rules';
import type { ReadyList } from '../dispatch/ready-list';
import { reportStuckRun } from '../report';
import type { Loaded, RunCache, RunRef } from './cache';
import { type EndedRuns, jobsOfEndedRuns } from './reopening';
import { type Batch, type JobRef, type Request, rejectAll, type Share } from './requests';
import { planStarts, type StartPlans } from './starts';

// The first phase of a round: read what the batch needs, mostly from caches, and take no lock.

/** The long-lived parts that every round uses. */
export interface Parts {
  app: JobsApp;
  cache: RunCache;
  dispatcher: Dispatcher;
  queueRules(workspaceId: string): Promise<QueueRules | null>;
}

/** By workspace. `queueRules` is null while it is being deleted: its runs can then be ended, but nothing starts. */
export type Workspaces = ReadonlyMap<string, { queueRules: QueueRules | null; secrets: Secrets }>;

/** What a round is going to do. */
export interface Plan {
  workspaces: Workspaces;
  requests: Request[];
  starts: StartPlans;
  /** Those whose queued runs are up for admission. */
  jobs: JobRef[];
  /** Those of queues with a limit, whose tasks can only be claimed under a lock. */
  limitedLists: ReadyList[];
  mostClaims: number;
  /** What is left for a later round. */
  deferred: Share[];
}

/** The runs that a round works on. */
export interface RunsInRound {
  loaded: Loaded;
  ended: EndedRuns;
}

/** A workspace whose secrets take long to prepare is deferred, and one that cannot be read has its requests rejected. */
async function loadWorkspaces({ app, dispatcher, queueRules }: Parts, shares: Share[]) {
  const workspaces = new Map<string, { queueRules: QueueRules | null; secrets: Secrets }>();
  const deferred: Share[] = [];
  await Promise.all(
    shares.map(async (share) => {
      const { workspaceId } = share;
      try {
        const rules = await queueRules(workspaceId);
        const secrets = await app.workspaces.secretsIfReady(workspaceId);
        if (secrets) workspaces.set(workspaceId, { queueRules: rules, secrets });
        else deferred.push(share);
        if (!rules) dispatcher.dropWorkspace(workspaceId);
      } catch (error) {
        reportStuckRun(app, { workspaceId }, error);
        rejectAll([share], error);
        dispatcher.dropWorkspace(workspaceId);
      }
    }),
  );
  return { workspaces, deferred };
}

/** Adds to `claims` the ready tasks of queues without a limit. */
export async function load(
  parts: Parts,
  sql: postgres.ISql,
  { shares, mostClaims }: Batch,
  claims: Claim[],
): Promise<Plan> {
  const { app, dispatcher } = parts;
  const { workspaces, deferred } = await loadWorkspaces(parts, shares);
  const ready = shares.filter(({ workspaceId }) => workspaces.has(workspaceId));
  const requests = ready.flatMap((share) => share.requests);
  const jobs = ready.flatMap(({ workspaceId, jobIds }) => jobIds.map((jobId) => ({ workspaceId, jobId })));
  const starts = await planStarts(
    sql,
    app.jobs,
    requests.filter((request) => request.kind === 'start'),
  );
  claims.push(...(await dispatcher.claimBacklog(sql, workspaces, mostClaims)));
  const limitedLists = claims.length < mostClaims ? dispatcher.limitedLists(workspaces) : [];
  return { workspaces, requests, starts, jobs, limitedLists, mostClaims, deferred };
}

/** The existing runs that the plan's requests and the claims name. */
export function runsNamedBy({ requests, starts }: Plan, claims: Claim[]): RunRef[] {
  const ofRequests = requests.flatMap((request): RunRef | [] => {
    if (request.kind !== 'start') return request;
    const plan = starts.plans.get(request);
    const runId = plan?.kind === 'existing' ? plan.runId : request.start.parent?.runId;
    return runId ? { workspaceId: request.workspaceId, runId } : [];
  });
  return [...ofRequests, ...claims.map(({ list, hint }) => ({ workspaceId: list.workspaceId, runId: hint.runId }))];
}

/** For a round that takes no lock. A cached run may be stale, which the write finds out. */
export async function loadRuns({ app, cache }: Parts, sql: postgres.ISql, refs: RunRef[]): Promise<RunsInRound> {
  const loaded = await cache.load(sql, refs);
  return { loaded, ended: await jobsOfEndedRuns(app.jobs, loaded) };
}
