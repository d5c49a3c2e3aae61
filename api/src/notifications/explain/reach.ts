import { amongIds, jobs, type Transaction } from '@belfry/db';
import { NIL, v7 } from 'uuid';
import { SYSTEM } from '../../workspaces/changes/audit';
import { decide } from '../decide/decide';
import { obstacleAt, routesOf } from '../decide/routes';
import { outcomeOf } from '../decide/rule';
import { contextOf } from '../decide/snapshot';
import type { Rule, RunOccurrence } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { jobsWhere, loadSnapshot } from '../notifier/load';

/** For each job, what the real decision makes of a failure at this moment. Nothing of it is kept. */
export async function whoWouldBeTold(
  app: Pick<DeliveryApp, 'clock' | 'delivery'>,
  tx: Transaction,
  workspaceId: string,
  jobIds: readonly string[],
) {
  const now = app.clock.now();
  const { snapshot, jobs } = await loadSnapshot(app, tx, workspaceId, [...jobIds], true);
  return jobIds.map((id) => {
    const job = jobs.get(id);
    if (!job) return [];
    const failure: RunOccurrence = {
      type: 'run',
      run: {
        id: v7(),
        trigger: 'MANUAL',
        state: 'FAILED',
        reason: null,
        scheduledFor: null,
        countsUntil: now,
        backfillId: null,
        createdAt: now,
      },
      notices: [{ type: 'failed', task: null, attempt: null, reason: '', timedOut: false }],
    };
    return decide(contextOf(snapshot, job, now), snapshot.alertStates.get(id) ?? [], failure)
      .decisions.filter(({ kind }) => kind !== 'RECOVERY')
      .map(({ rule, action, target, status, reason }) => ({
        ruleName: rule.name,
        actionName: action,
        destination: target.name,
        status,
        reason,
      }));
  });
}

/** For each rule, why none of its messages can arrive, or null if one can. */
export async function whyUnreachable(
  app: Pick<DeliveryApp, 'delivery'>,
  tx: Transaction,
  workspaceId: string,
  rules: readonly Rule[],
) {
  const [destinations, named] = await Promise.all([
    app.delivery.destinations(tx, workspaceId),
    jobsWhere(
      tx,
      workspaceId,
      amongIds(
        jobs.id,
        rules.map(({ jobId }) => jobId ?? NIL),
      ),
    ),
  ]);
  const byId = new Map(named.map((job) => [job.id, job]));
  // Under a rule for all jobs, the owner can be any member, or nobody.
  const anyJob = [null, ...destinations.members.keys()].map((owner) => ({ owner, updatedBy: SYSTEM }));
  return rules.map((rule) => {
    const own = rule.jobId === null ? undefined : byId.get(rule.jobId);
    let first: string | null = null;
    for (const job of own ? [own] : anyJob)
      for (const target of routesOf({ job, destinations }, rule).flatMap(({ targets }) => targets)) {
        const obstacle = obstacleAt(target, outcomeOf(rule.type));
        if (obstacle === null) return null;
        first ??= `${target.name}: ${obstacle}`;
      }
    return first;
  });
}
