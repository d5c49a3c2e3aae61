import { step } from '../../engine/step';
import type { Pieces } from '../../runtime/meter/pacer';
import type { Claim } from '../dispatch/dispatcher';
import { reportStuckRun } from '../report';
import { isLarge, NO_ROOM } from './budget';
import type { Parts, Plan, RunsInRound } from './load';
import type { Admission } from './lock';
import type { Request, Share } from './requests';
import { createStaging, type Staging } from './staging';
import { awaitingAdmission } from './starts';
import { type StoredRun, weightOf } from './stored-run';

// The third phase: run the engine in memory, until the round's budget is spent. What fails takes nothing else with it.

export type Answer = { request: Request } & ({ stored: StoredRun; changed: boolean } | { error: unknown });

/** A round as it will be if its write succeeds. */
export interface Applied {
  plan: Plan;
  staging: Staging;
  /** To be given once the write is durable. */
  answers: Answer[];
  /** The runs that admission has decided on. */
  admitted: Set<string>;
  /** The claims whose task did start, by run and task. */
  started: Map<string, Claim>;
  /** What the round had no room for, by workspace. */
  deferred: Map<string, Share>;
}

function* applyRequest({ starts }: Plan, staging: Staging, request: Request): Pieces<Answer> {
  const plan = request.kind === 'start' ? starts.plans.get(request) : undefined;
  if (plan?.kind === 'refused') throw plan.error;
  if (plan?.kind === 'new') {
    yield* staging.create(plan.stored, plan.first);
    return { request, stored: plan.stored, changed: true };
  }
  const stored = staging.storedRun(request.workspaceId, plan?.runId ?? request.runId);
  if (request.kind === 'inspect')
    request.read(stored.run, request.command ? yield* step(stored.run, request.command, staging.now) : null);
  return {
    request,
    stored,
    changed: request.kind === 'command' && (yield* staging.command(stored, request.command)) !== null,
  };
}

/**
 * Adds to `claims` the tasks that became ready in this round and can start in it, so that a hop takes one commit. Puts back
 * those whose runs there was no room to load.
 */
export async function apply(
  { app, dispatcher }: Parts,
  { plan, runs, admissions = [] }: { plan: Plan; runs: RunsInRound; admissions?: Admission[] },
  claims: Claim[],
): Promise<Applied> {
  const { budget } = plan;
  const staging = createStaging(runs, app.clock, budget, dispatcher.ready);
  const applied: Applied = { plan, staging, answers: [], admitted: new Set(), started: new Map(), deferred: new Map() };
  const { deferred } = applied;
  /** Admission has counted on these new runs, so their jobs must wait if they are deferred. */
  const newcomers = new Map<Request, string>(
    awaitingAdmission(plan.starts).map(({ request, job }) => [request, job.id]),
  );
  const undecided = new Set<string>();
  /** The jobs of which a run found no room, and whose later runs must not pass it. */
  const cutShort = new Set<string>();
  const unstarted = new Set<Claim>();

  function deferredOf(workspaceId: string): Share {
    const share = deferred.get(workspaceId) ?? { workspaceId, requests: [], jobIds: [] };
    deferred.set(workspaceId, share);
    return share;
  }

  function defer(request: Request) {
    deferredOf(request.workspaceId).requests.push(request);
    const jobId = newcomers.get(request);
    if (jobId) undecided.add(jobId);
  }

  /** Once a request is deferred, so are its workspace's later ones, which keeps their order. */
  function* perform(request: Request): Pieces {
    try {
      if (deferred.has(request.workspaceId) || (budget.isSpent() && !newcomers.has(request))) throw NO_ROOM;
      if (runs.unprepared.has(request)) throw runs.unprepared.get(request);
      applied.answers.push(yield* applyRequest(plan, staging, request));
    } catch (error) {
      if (error === NO_ROOM) return defer(request);
      reportStuckRun(app, request, error);
      applied.answers.push({ request, error });
    }
  }

  function* admit({ workspaceId, jobId, runId, command }: Admission): Pieces {
    applied.admitted.add(runId);
    try {
      if (undecided.has(jobId)) throw NO_ROOM;
      const stored = staging.storedRun(workspaceId, runId);
      // The plan has counted a small new run, but cannot know what its conditions take when it begins.
      const isPaidFor = stored.version === 0 && command.type !== 'begin' && !isLarge(weightOf(stored.run));
      if (!isPaidFor && (cutShort.has(jobId) || budget.isSpent())) throw NO_ROOM;
      yield* staging.command(stored, command);
    } catch (error) {
      if (error !== NO_ROOM) return reportStuckRun(app, { workspaceId, runId }, error);
      cutShort.add(jobId);
      const { jobIds } = deferredOf(workspaceId);
      // The job that was being served goes to the back, so that its runs cannot keep the other jobs waiting.
      if (jobIds[0] !== jobId) jobIds.unshift(jobId);
    }
  }

  /** A start is small, and the dispatcher limits their number, so it is made even if the budget is spent. */
  function* start(claim: Claim): Pieces {
    const { workspaceId } = claim.list;
    const { runId, task } = claim.hint;
    try {
      const command = { type: 'start', task, workerId: claim.worker.id } as const;
      const result = yield* staging.command(staging.storedRun(workspaceId, runId), command);
      if (result?.effects.some((effect) => effect.type === 'execute')) applied.started.set(runId + task, claim);
    } catch (error) {
      if (error !== NO_ROOM) return reportStuckRun(app, { workspaceId, runId }, error);
      deferredOf(workspaceId);
      unstarted.add(claim);
    }
  }

  const startAll = (some: Claim[]) => budget.each(some, (claim) => claim.list.workspaceId, start);

  budget.beginPhase();
  await budget.each(plan.requests, (request) => request.workspaceId, perform);
  budget.beginPhase();
  await budget.each(admissions, (admission) => admission.workspaceId, admit);
  await startAll(claims);
  const successors = dispatcher.claimSuccessors(plan.workspaces, plan.mostClaims - claims.length, (runId) =>
    staging.touched.has(runId),
  );
  claims.push(...successors);
  await startAll(successors);
  if (unstarted.size > 0) {
    dispatcher.putBack([...unstarted]);
    claims.splice(0, claims.length, ...claims.filter((claim) => !unstarted.has(claim)));
  }
  return applied;
}
