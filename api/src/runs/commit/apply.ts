import { createTally } from '../../definition/expressions/cost';
import type { Claim } from '../dispatch/dispatcher';
import { reportStuckRun } from '../report';
import type { Parts, Plan, RunsInRound } from './load';
import type { Admission } from './lock';
import type { Request, Share } from './requests';
import { createStaging, type Staging } from './staging';
import type { StoredRun } from './stored-run';

// The third phase: run the engine in memory. Nothing here waits, and what fails takes nothing else with it.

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
  /** Left for the next round, since their workspace has used up its part of this one. */
  deferred: Share[];
}

function applyRequest({ starts }: Plan, staging: Staging, request: Request): Answer {
  const plan = request.kind === 'start' ? starts.plans.get(request) : undefined;
  if (plan?.kind === 'refused') throw plan.error;
  if (plan?.kind === 'new') {
    staging.create(plan.stored, plan.first);
    return { request, stored: plan.stored, changed: true };
  }
  const stored = staging.storedRun(request.workspaceId, plan?.runId ?? request.runId);
  if (request.kind === 'inspect') request.read(stored.run);
  return { request, stored, changed: request.kind === 'command' && staging.command(stored, request.command) !== null };
}

/** Adds to `claims` the tasks that became ready in this round and can start in it, so that a hop takes one commit. */
export function apply(
  { app, dispatcher }: Parts,
  { plan, runs, admissions = [] }: { plan: Plan; runs: RunsInRound; admissions?: Admission[] },
  claims: Claim[],
): Applied {
  const staging = createStaging(runs, app.clock, dispatcher.ready);
  const applied: Applied = { plan, staging, answers: [], admitted: new Set(), started: new Map(), deferred: [] };
  const cost = createTally();

  function perform(request: Request) {
    const { workspaceId } = request;
    if (cost.hasHadShare(workspaceId))
      return void applied.deferred.push({ workspaceId, requests: [request], jobIds: [] });
    try {
      applied.answers.push(cost.count(workspaceId, () => applyRequest(plan, staging, request)));
    } catch (error) {
      reportStuckRun(app, request, error);
      applied.answers.push({ request, error });
    }
  }

  function admit({ workspaceId, runId, command }: Admission) {
    applied.admitted.add(runId);
    try {
      const stored = staging.storedRun(workspaceId, runId);
      if (cost.hasHadShare(workspaceId)) applied.deferred.push({ workspaceId, requests: [], jobIds: [stored.jobId] });
      else cost.count(workspaceId, () => staging.command(stored, command));
    } catch (error) {
      reportStuckRun(app, { workspaceId, runId }, error);
    }
  }

  function start(claim: Claim) {
    const { workspaceId } = claim.list;
    const { runId, task } = claim.hint;
    try {
      const step = staging.command(staging.storedRun(workspaceId, runId), {
        type: 'start',
        task,
        workerId: claim.worker.id,
      });
      if (step?.effects.some((effect) => effect.type === 'execute')) applied.started.set(runId + task, claim);
    } catch (error) {
      reportStuckRun(app, { workspaceId, runId }, error);
    }
  }

  plan.requests.forEach(perform);
  admissions.forEach(admit);
  claims.forEach(start);
  const successors = dispatcher.claimSuccessors(plan.workspaces, plan.mostClaims - claims.length, (runId) =>
    staging.touched.has(runId),
  );
  claims.push(...successors);
  successors.forEach(start);
  return applied;
}
