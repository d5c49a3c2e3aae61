import { afterCommit, alertStates, amongIds, jobs, notificationRules, runs, type Transaction } from '@belfry/db';
import { and, eq, gt, sql } from 'drizzle-orm';
import type { Notice } from '../../engine/types';
import type { LoggedEvent } from '../../events/types';
import type { JobsApp } from '../../jobs/feature';
import { wasPassedOver } from '../../runs/admission/admission';
import { createPacer } from '../../runtime/meter/pacer';
import type { RunOccurrence } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { clip } from '../messages/fit';
import { printable } from '../messages/render';
import { mendedBackfills } from './backfills';
import { childRunFactsOf } from './child-runs';
import { DEADLINES } from './deadlines';
import { lockNotifier } from './load';
import { type Item, notifySome } from './notify';

type RunEvent = LoggedEvent<'run'>;

const isPlainSuccess = ({ data: { run, notices } }: RunEvent) =>
  run.state === 'SUCCESS' && notices.every((notice) => notice.type === 'ended' && !notice.repaired);

/**
 * Whether the successes of these jobs can be ignored, because no rule reports them and no incident waits for them. If
 * another server is deciding meanwhile, the row lock waits for it. Its raised revision then makes the answer false, so
 * an incident that it opened is never missed.
 */
async function nothingAwaitsSuccess(tx: Transaction, workspaceId: string, jobIds: string[]): Promise<boolean> {
  const ids = sql`${sql.param([...new Set(jobIds)])}::uuid[]`;
  const rows = await tx.execute(sql`
    select 1 from notifiers
    where workspace_id = ${workspaceId}
      and revision = (select revision from notifiers where workspace_id = ${workspaceId})
      and not exists (
        select from notification_rules
        where workspace_id = ${workspaceId} and enabled and type = 'SUCCESS' and (job_id is null or job_id = any(${ids})))
      and not exists (select from ${alertStates} where workspace_id = ${workspaceId} and job_id = any(${ids}) and unsettled)
      and not exists (select from ${jobs} where workspace_id = ${workspaceId} and id = any(${ids}) and ${jobs.continuous})
    for update`);
  return rows.length > 0;
}

const short = (text: string) => clip(printable(text), 2000);

function tidy(notice: Notice): Notice {
  if (notice.type === 'failed') return { ...notice, reason: short(notice.reason) };
  return notice.type === 'held' ? { ...notice, message: short(notice.message) } : notice;
}

/** Turns run events into occurrences, adding who started each run and how it bears on a parent run or a backfill. */
async function occurrencesOf(
  app: Pick<JobsApp, 'jobs' | 'meter'>,
  tx: Transaction,
  workspaceId: string,
  events: RunEvent[],
) {
  if (events.length === 0) return new Map<LoggedEvent, RunOccurrence>();
  const [starters, childRunFacts, mended] = await Promise.all([
    tx
      .select({ id: runs.id, startedBy: runs.startedBy })
      .from(runs)
      .where(
        and(
          eq(runs.workspaceId, workspaceId),
          amongIds(
            runs.id,
            events.map(({ data }) => data.run.id),
          ),
        ),
      ),
    childRunFactsOf(app, tx, workspaceId, events),
    mendedBackfills(tx, workspaceId, events),
  ]);
  const startedBy = new Map(starters.map((run) => [run.id, run.startedBy]));
  const pacer = createPacer(app.meter, workspaceId, tx);
  const occurrences = new Map<LoggedEvent, RunOccurrence>();
  for (const event of events) {
    const { id, trigger, state, reason, scheduledFor, countsUntil, backfillId, createdAt } = event.data.run;
    const run = {
      id,
      trigger,
      state,
      reason: reason && short(reason),
      scheduledFor,
      countsUntil,
      backfillId,
      createdAt,
      startedBy: startedBy.get(id),
    };
    occurrences.set(event, {
      type: 'run',
      run,
      notices: await pacer.map(event.data.notices, tidy),
      passedOver: wasPassedOver(event.data.run),
      mendsBackfill: mended.get(event),
      ...childRunFacts.get(event),
    });
  }
  return occurrences;
}

function itemsOfJobEvent({ data: { jobId, change, script, owner, by } }: LoggedEvent<'job'>): Item[] {
  const items: Item[] = [{ jobId, occurrence: { type: 'job', change, script, owner, by } }];
  if (change === 'deleted')
    items.push({ jobId, joined: true, occurrence: { type: 'retired', ruleId: null, reason: 'The job was deleted.' } });
  return items;
}

/** Returns how many of the events it has handled. */
export async function consumeEvents(app: DeliveryApp, tx: Transaction, workspaceId: string, events: LoggedEvent[]) {
  const ofRuns = events.filter((event): event is RunEvent => event.kind === 'run' && event.data.notices.length > 0);
  if (!events.some(({ kind }) => kind === 'job') && ofRuns.every(isPlainSuccess)) {
    const jobIds = ofRuns.map(({ data }) => data.run.jobId);
    if (jobIds.length === 0 || (await nothingAwaitsSuccess(tx, workspaceId, jobIds))) return events.length;
  }

  const [, occurrences] = await Promise.all([
    lockNotifier(tx, workspaceId),
    occurrencesOf(app, tx, workspaceId, ofRuns),
  ]);
  const itemsOf = (event: LoggedEvent): Item[] => {
    if (event.kind === 'job') return event.data.change === 'created' ? [] : itemsOfJobEvent(event);
    const occurrence = occurrences.get(event);
    return event.kind === 'run' && occurrence ? [{ jobId: event.data.run.jobId, occurrence }] : [];
  };
  const items = events.flatMap((event, index) => itemsOf(event).map((item) => ({ ...item, index })));
  const [next] = items.length > 0 ? (await notifySome(app, tx, workspaceId, items)).left : [];
  const handled = next?.index ?? events.length;
  const ofJobs = events.slice(0, handled).filter((event) => event.kind === 'job');
  if (ofJobs.length === 0) return handled;

  // Only the holder of the notifier's lock writes rules, so these statements cannot deadlock.
  const own = eq(notificationRules.workspaceId, workspaceId);
  const deleted = ofJobs.filter(({ data }) => data.change === 'deleted').map(({ data }) => data.jobId);
  if (deleted.length > 0)
    await tx.delete(notificationRules).where(and(own, amongIds(notificationRules.jobId, deleted)));
  // A new job or time zone can bring a deadline forward.
  const now = app.clock.now();
  const moved = await tx
    .update(notificationRules)
    .set({ checkAt: now })
    .where(and(own, gt(notificationRules.checkAt, now)));
  if (moved.count > 0) afterCommit(tx, () => app.alarms.wake(DEADLINES, now));
  return handled;
}
