import { ACTOR } from '@belfry/db';
import { v7 } from 'uuid';
import type { Command } from '../../engine/types';
import { isTransient, Refusal } from '../../runtime/errors';
import type { Runtime } from '../../runtime/runtime';
import type { Claim } from '../dispatch/dispatcher';
import type { Audit } from '../types';
import type { RunRef } from './cache';
import type { Request } from './requests';
import { isUnready, type Parts, type Round } from './round';
import { storable } from './rows';
import type { StartPlan } from './starts';

// The part of a round that happens in memory. Nothing here waits, and what fails takes nothing else with it.

/** Tells the admins of a run that cannot be read, changed or stored, unless the cause is a refusal or will pass. */
export function reportRun({ supervisor }: Runtime, { workspaceId, runId }: RunRef, error: unknown) {
  if (error instanceof Refusal || isTransient(error)) return;
  const message = `A change to run ${runId} failed, so the run may be stuck. The server's log has the cause.`;
  supervisor.tellAdmins({ about: 'a run', message, workspaceId, error });
}

function carryOut({ batch, writes }: Round, request: Request, plan: StartPlan | undefined) {
  const { workspaceId } = request;
  if (plan?.kind === 'refused') throw plan.error;
  if (plan?.kind === 'new' && request.kind === 'start') {
    const { id: jobId, revision } = plan.job;
    batch.create(plan.stored, plan.first);
    if (writes.jobs.at(-1)?.jobId !== jobId) writes.jobs.push({ workspaceId, jobId, revision });
    if (request.start.key) writes.keys.push({ workspaceId, jobId, key: request.start.key, runId: request.runId });
    return { stored: plan.stored, changed: true };
  }
  const stored = batch.storedRun(workspaceId, plan?.kind === 'existing' ? plan.runId : request.runId);
  if (request.kind === 'inspect') request.read(stored.run);
  return { stored, changed: request.kind === 'command' && batch.command(stored, request.command) !== null };
}

function auditOf(request: Request, runId: string): Audit | undefined {
  if (request.kind === 'command') return request.audit;
  return request.kind === 'start' && request.start.audit
    ? { ...request.start.audit, target: `run:${runId}` }
    : undefined;
}

/** Applies one request, and notes its answer and its audit entry. */
export function performRequest({ app }: Parts, round: Round, request: Request, plan: StartPlan | undefined) {
  const { workspaceId } = request;
  if (round.tally.hasHadShare(workspaceId)) return void round.postponed.requests.push(request);
  try {
    const workspace = round.workspaces.get(workspaceId);
    if (!workspace && isUnready(round, workspaceId)) return void round.postponed.requests.push(request);
    if (!workspace) throw round.absent.get(workspaceId);
    const { stored, changed } = round.tally.count(workspaceId, () => carryOut(round, request, plan));
    round.answers.push({ request, stored, changed });
    const audit = auditOf(request, stored.run.head.id);
    if (!audit) return;
    const reason = audit.reason && storable(audit.reason, workspace.secrets);
    round.writes.audit.push({
      ...audit,
      actor: ACTOR.encode(audit.actor),
      workspaceId,
      id: v7(),
      at: round.batch.now,
      reason,
    });
  } catch (error) {
    reportRun(app, request, error);
    round.answers.push({ request, error });
  }
}

export function giveTurn({ app }: Parts, round: Round, { workspaceId, runId, command }: RunRef & { command: Command }) {
  const { batch, tally } = round;
  round.decided.add(runId);
  try {
    const stored = batch.storedRun(workspaceId, runId);
    if (tally.hasHadShare(workspaceId)) round.postponed.turns.push({ workspaceId, jobId: stored.jobId });
    else tally.count(workspaceId, () => batch.command(stored, command));
  } catch (error) {
    // A refusal means that the run changed before its turn.
    reportRun(app, { workspaceId, runId }, error);
  }
}

export function startTasks({ app }: Parts, round: Round, claims: Claim[]) {
  for (const claim of claims) {
    const { runId, task } = claim.hint;
    const stored = round.loaded.get(runId);
    try {
      if (stored instanceof Error) throw stored;
      const step = stored && round.batch.command(stored, { type: 'start', task, workerId: claim.worker.id });
      if (step?.effects.some((effect) => effect.type === 'execute')) round.started.set(runId + task, claim);
    } catch (error) {
      reportRun(app, { workspaceId: claim.lane.workspaceId, runId }, error);
    }
  }
}
