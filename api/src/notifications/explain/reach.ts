import { amongIds, jobs, type Transaction } from '@belfry/db';
import { NIL, v7 } from 'uuid';
import { limitExceeded } from '../../runtime/errors';
import { createPacer } from '../../runtime/meter/pacer';
import { SYSTEM } from '../../workspaces/changes/audit';
import { decide } from '../decide/decide';
import { obstacleAt, routesOf } from '../decide/routes';
import { outcomeOf } from '../decide/rule';
import type { Rule, RunOccurrence } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { jobsWhere, loadSnapshot } from '../notifier/load';

const MOST_LISTED = 50_000;
const MOST_READ_BYTES = 32_000_000;

/** For each job, what the real decision makes of a failure at this moment. Nothing of it is kept. */
export async function whoWouldBeTold(
  app: Pick<DeliveryApp, 'clock' | 'delivery' | 'meter'>,
  tx: Transaction,
  workspaceId: string,
  jobIds: readonly string[],
) {
  const now = app.clock.now();
  const pacer = createPacer(app.meter, workspaceId, tx);
  const loaded = await loadSnapshot(app, tx, pacer, workspaceId, [...jobIds]);
  let listed = 0;

  async function toldOf(id: string) {
    const job = loaded.jobs.get(id);
    if (!job) return [];
    if (listed > MOST_LISTED || loaded.bytes() > MOST_READ_BYTES)
      throw limitExceeded(`One request lists about ${MOST_LISTED} messages at most. Ask about fewer jobs.`);
    await loaded.read(id);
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
    const { decisions } = await pacer.run(
      decide(loaded.contextOf(job, now), loaded.snapshot.alertStates.get(id) ?? [], failure),
    );
    listed += decisions.length;
    return decisions
      .filter(({ kind }) => kind !== 'RECOVERY')
      .map(({ rule, action, target, status, reason }) => ({
        ruleName: rule.name,
        actionName: action,
        destination: target.name,
        status,
        reason,
      }));
  }

  const all = [];
  for (const id of jobIds) all.push(await toldOf(id));
  return all;
}

/** For each rule, why none of its messages can arrive, or null if one can. */
export async function whyUnreachable(
  app: Pick<DeliveryApp, 'delivery' | 'meter'>,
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
  return createPacer(app.meter, workspaceId, tx).map(rules, (rule) => {
    const own = rule.jobId === null ? undefined : byId.get(rule.jobId);
    let first: string | null = null;
    for (const job of own ? [own] : anyJob.slice(0, rule.actions.some(({ owner }) => owner) ? undefined : 1))
      for (const target of routesOf({ job, destinations }, rule).flatMap(({ targets }) => targets)) {
        const obstacle = obstacleAt(target, outcomeOf(rule.type));
        if (obstacle === null) return null;
        first ??= `${target.name}: ${obstacle}`;
      }
    return first;
  });
}
