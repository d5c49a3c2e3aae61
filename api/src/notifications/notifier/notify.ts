import { afterCommit, type Transaction } from '@belfry/db';
import type { AlertState } from '../decide/alert-state';
import { succeeded } from '../decide/match';
import { contextOf, decideNext, inCausalOrder, type WorkspaceSnapshot } from '../decide/snapshot';
import type { DecisionContext, DecisionResult, JobOccurrence, Occurrence } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import type { Drop, NewRecord, RecordRow } from '../delivery/types';
import { acknowledgeUrl } from '../incidents/link';
import { recordOf } from './facts';
import { loadSnapshot, type WatchedJob } from './load';
import { type Changes, store } from './store';

export const REMINDERS = 'reminders';

/** These come from timers and surveys. Unlike events, they have no order of their own. */
const OBSERVATIONS = ['late', 'waiting', 'stayedUp', 'due'];

export interface Notified {
  records: RecordRow[];
  /** By job, as the decisions left them. */
  alertStates: WorkspaceSnapshot['alertStates'];
}

/**
 * Whether to store the occurrence for backtests. They need no copy of plain successes, which are in the runs table, or
 * of lateness, which they work out again.
 */
function isWorthKeeping(
  occurrence: Occurrence,
  before: readonly AlertState[],
  { alertStates, entries }: DecisionResult,
): boolean {
  switch (occurrence.type) {
    case 'run':
      return (
        !succeeded(occurrence) ||
        entries.length > 0 ||
        occurrence.notices.some((notice) => notice.type !== 'ended' || notice.repaired)
      );
    case 'job':
      return occurrence.change !== 'created' && occurrence.change !== 'resumed';
    case 'waiting':
      return (
        entries.length > 0 ||
        alertStates.some(
          (alertState) =>
            !before.includes(alertState) &&
            alertState.wait?.since !== before.find(({ ruleId }) => ruleId === alertState.ruleId)?.wait?.since,
        )
      );
    case 'late':
      return occurrence.why === 'forecast' && entries.length > 0;
    case 'acknowledged':
    case 'closed':
      return entries.length > 0;
    default:
      return false;
  }
}

const isIrrelevant = ({ deletedAt }: WatchedJob, { type }: Occurrence) =>
  deletedAt !== null && type !== 'job' && type !== 'run' && type !== 'retired' && type !== 'due';

/**
 * Decides on the items in order and writes the results, in a fixed number of statements. The caller holds
 * `lockNotifier`, and locks nothing after this, since it appends events.
 */
export async function notify(
  app: DeliveryApp,
  tx: Transaction,
  workspaceId: string,
  items: JobOccurrence[],
): Promise<Notified> {
  const now = app.clock.now();
  const onlyResults = items.every(({ occurrence }) => occurrence.type === 'delivered');
  const [workspace, { snapshot, jobs }] = await Promise.all([
    app.workspaces.byId(workspaceId),
    loadSnapshot(
      app,
      tx,
      workspaceId,
      items.map(({ jobId }) => jobId),
      onlyResults,
    ),
  ]);
  const site = { url: app.settings.url, slug: workspace?.slug ?? '' };
  const link = (recordId: string) => acknowledgeUrl(app, workspaceId, recordId, now);
  const changes: Changes = {
    before: new Map(snapshot.alertStates),
    after: snapshot.alertStates,
    entries: [],
    history: [],
  };
  const contexts = new Map<string, DecisionContext>();
  const records: NewRecord[] = [];
  const drops: Drop[] = [];

  const observed = items.every(({ occurrence }) => OBSERVATIONS.includes(occurrence.type));
  for (const { jobId, occurrence } of observed ? inCausalOrder(snapshot.dependencies, items) : items) {
    const job = jobs.get(jobId);
    // Delete the alert states of a deleted workspace or job, or their timers would stay due.
    if (!job || !workspace) snapshot.alertStates.set(jobId, []);
    if (!job || !workspace || isIrrelevant(job, occurrence)) continue;
    const context = contexts.get(jobId) ?? contextOf(snapshot, job, now);
    contexts.set(jobId, context);
    const before = snapshot.alertStates.get(jobId) ?? [];
    const decided = decideNext(snapshot, context, occurrence);
    records.push(...decided.decisions.map((decision) => recordOf(site, snapshot, job, decision, now, link)));
    changes.entries.push(...decided.entries.map((entry) => ({ ...entry, jobId })));
    drops.push(...decided.drops);
    if (isWorthKeeping(occurrence, before, decided)) changes.history.push({ jobId, occurrence });
  }

  const wakeAt = await store(tx, workspaceId, changes, now);
  const written = records.length + drops.length > 0 ? await app.delivery.write(tx, workspaceId, records, drops) : [];
  const changed = [...new Set(changes.entries.map(({ incident }) => incident.id))];
  const events = changed.map((id) => ({ kind: 'incident' as const, at: now, data: { id } }));
  await app.events.append(tx, workspaceId, events);
  afterCommit(tx, () => app.alarms.wake(REMINDERS, wakeAt));
  return { records: written, alertStates: snapshot.alertStates };
}
