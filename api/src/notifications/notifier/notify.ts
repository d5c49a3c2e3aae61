import { afterCommit, type Transaction } from '@belfry/db';
import { type Desk, decideNext, inCausalOrder, situationOf } from '../decide/desk';
import { succeeded } from '../decide/match';
import type { Track } from '../decide/track';
import type { Decided, Item, Occurrence, Situation } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import type { Drop, NewRecord, RecordRow } from '../delivery/types';
import { acknowledgeUrl } from '../incidents/link';
import { loadDesk, type WatchedJob } from './desk';
import { recordOf } from './facts';
import { type Changes, store } from './store';

export const REMINDERS = 'reminders';

/** What a tick finds has no order of its own, unlike events. */
const OBSERVATIONS = ['late', 'waiting', 'stayedUp', 'due'];

export interface Notified {
  records: RecordRow[];
  /** By job, as the decisions left them. */
  tracks: Desk['tracks'];
}

/** A backtest finds the ordinary successes in the runs table, and works out lateness anew for the rule that it tries. */
function isWorthKeeping(occurrence: Occurrence, before: readonly Track[], { tracks, entries }: Decided): boolean {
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
        tracks.some(
          (track) =>
            !before.includes(track) &&
            track.wait?.since !== before.find(({ ruleId }) => ruleId === track.ruleId)?.wait?.since,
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

const isMoot = ({ deletedAt }: WatchedJob, { type }: Occurrence) =>
  deletedAt !== null && type !== 'job' && type !== 'run' && type !== 'retired' && type !== 'due';

/**
 * Decides on the items in order and writes the results, in a fixed number of statements. The caller holds
 * `lockNotifier`, and locks nothing after this, since it appends events.
 */
export async function notify(app: DeliveryApp, tx: Transaction, workspaceId: string, items: Item[]): Promise<Notified> {
  const now = app.clock.now();
  const onlyResults = items.every(({ occurrence }) => occurrence.type === 'delivered');
  const [workspace, { desk, jobs }] = await Promise.all([
    app.workspaces.byId(workspaceId),
    loadDesk(
      app,
      tx,
      workspaceId,
      items.map(({ jobId }) => jobId),
      onlyResults,
    ),
  ]);
  const site = { url: app.settings.url, slug: workspace?.slug ?? '' };
  const link = (recordId: string) => acknowledgeUrl(app, workspaceId, recordId, now);
  const changes: Changes = { before: new Map(desk.tracks), after: desk.tracks, entries: [], history: [] };
  const situations = new Map<string, Situation>();
  const records: NewRecord[] = [];
  const drops: Drop[] = [];

  const observed = items.every(({ occurrence }) => OBSERVATIONS.includes(occurrence.type));
  for (const { jobId, occurrence } of observed ? inCausalOrder(desk.dependencies, items) : items) {
    const job = jobs.get(jobId);
    // What is left of a workspace or job that is gone must not stay due.
    if (!job || !workspace) desk.tracks.set(jobId, []);
    if (!job || !workspace || isMoot(job, occurrence)) continue;
    const situation = situations.get(jobId) ?? situationOf(desk, job, now);
    situations.set(jobId, situation);
    const before = desk.tracks.get(jobId) ?? [];
    const decided = decideNext(desk, situation, occurrence);
    records.push(...decided.decisions.map((decision) => recordOf(site, desk, job, decision, now, link)));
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
  return { records: written, tracks: desk.tracks };
}
