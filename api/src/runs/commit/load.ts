import type postgres from 'postgres';
import type { JobsApp } from '../../jobs/feature';
import type { Secrets } from '../../workspaces/feature';
import type { Claim, Dispatcher } from '../dispatch/dispatcher';
import type { QueueRules } from '../dispatch/queue-rules';
import type { ReadyList } from '../dispatch/ready-list';
import { reportStuckRun } from '../report';
import type { Budget } from './budget';
import { type Loaded, type RunCache, type RunRef, storedIn } from './cache';
import { type EndedRuns, jobsOfEndedRuns } from './reopening';
import { type Batch, type JobRef, type Request, rejectAll, type Share } from './requests';
import { createRestorer } from './restore';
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
  budget: Budget;
  /** What is left for a later round. */
  deferred: Share[];
}

/** The runs that a round works on. */
export interface RunsInRound {
  loaded: Loaded;
  /** The requests whose runs lack outputs that the job's latest version reads, each with the reason. */
  unprepared: Map<Request, unknown>;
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
  budget: Budget,
): Promise<Plan> {
  const { app, dispatcher } = parts;
  const { workspaces, deferred } = await loadWorkspaces(parts, shares);
  const ready = shares.filter(({ workspaceId }) => workspaces.has(workspaceId));
  const requests = ready.flatMap((share) => share.requests);
  const jobs = ready.flatMap(({ workspaceId, jobIds }) =>
    app.suspensions.isOnHold(workspaceId) ? [] : jobIds.map((jobId) => ({ workspaceId, jobId })),
  );
  const starts = await planStarts(
    sql,
    app,
    requests.filter((request) => request.kind === 'start'),
    budget,
  );
  claims.push(...(await dispatcher.claimBacklog(sql, workspaces, mostClaims)));
  const limitedLists = claims.length < mostClaims ? dispatcher.limitedLists(workspaces) : [];
  return { workspaces, requests, starts, jobs, limitedLists, mostClaims, budget, deferred };
}

/** The existing runs that the plan's requests name, and those that the claims name. */
export function runsNamedBy({ requests, starts }: Plan, claims: Claim[]): RunRef[][] {
  const ofRequests = requests.flatMap((request): RunRef | [] => {
    if (request.kind !== 'start') return request;
    const plan = starts.plans.get(request);
    if (plan?.kind === 'refused') return [];
    const runId = plan?.kind === 'existing' ? plan.runId : request.start.parent?.runId;
    return runId ? { workspaceId: request.workspaceId, runId } : [];
  });
  return [ofRequests, claims.map(({ list, hint }) => ({ workspaceId: list.workspaceId, runId: hint.runId }))];
}

const latestOf = (request: Request) =>
  request.kind !== 'start' && request.command && 'latest' in request.command ? request.command.latest : undefined;

/** Reads what else the loaded runs depend on. */
export async function completeRuns(
  { app }: Parts,
  sql: postgres.ISql,
  plan: Plan,
  loaded: Loaded,
): Promise<RunsInRound> {
  const unprepared = new Map<Request, unknown>();
  for (const request of plan.requests) {
    const latest = latestOf(request);
    const stored = latest && storedIn(loaded, request);
    if (!latest || !stored) continue;
    const { prepareFor } = createRestorer(app, sql, plan.budget);
    await prepareFor(stored, latest.job, request === plan.requests[0]).catch((error) => unprepared.set(request, error));
  }
  return { loaded, unprepared, ended: await jobsOfEndedRuns(app.jobs, loaded, plan.budget) };
}

/** For a round that takes no lock. A cached run may be stale, which the write finds out. */
export const loadRuns = async (parts: Parts, sql: postgres.ISql, plan: Plan, claims: Claim[]) =>
  completeRuns(parts, sql, plan, await parts.cache.load(sql, runsNamedBy(plan, claims), plan.budget));
