import { afterCommit, type Transaction } from '@belfry/db';
import { groupBy } from '../../runtime/by-key';
import { createPacer } from '../../runtime/meter/pacer';
import { type AlertState, REGULAR } from '../decide/alert-state';
import { succeeded } from '../decide/match';
import { decideNext, dependenciesOf, inCausalOrder, type WorkspaceSnapshot } from '../decide/snapshot';
import type { DecisionResult, JobOccurrence, Occurrence } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import type { Drop, NewRecord, RecordRow } from '../delivery/types';
import { acknowledgeUrl } from '../incidents/link';
import { recordOf } from './facts';
import { loadDependencies, loadSnapshot, type WatchedJob } from './load';
import { type Changes, store } from './store';

export const REMINDERS = 'reminders';

/** These come from timers and surveys. Unlike events, they have no order of their own. */
const OBSERVATIONS = ['late', 'waiting', 'stayedUp', 'due'];

// A piece ends with the occurrence that takes it past one of these.
const MOST_JOBS = 500;
const MOST_READ_BYTES = 8_000_000;
const MOST_WRITTEN_BYTES = 2_000_000;
const ROW_BYTES = 1000;
/** With a custom text, which can fill a message however short it is. */
const LARGEST_RECORD_BYTES = 30_000;

/** An item that is `joined` is always in the same piece as the one before it, which is about the same job. */
export type Item = JobOccurrence & { joined?: boolean };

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
          ({ ruleId, subject, wait }) =>
            subject === REGULAR &&
            wait?.since !== before.find((old) => old.ruleId === ruleId && old.subject === REGULAR)?.wait?.since,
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

const mayBeInhibited = (occurrence: Occurrence) =>
  occurrence.type === 'run' ? occurrence.passedOver : OBSERVATIONS.includes(occurrence.type);

const bytesOf = ({ facts, template }: NewRecord) =>
  facts ? (template ? LARGEST_RECORD_BYTES : 2 * ROW_BYTES) : ROW_BYTES;

/**
 * Decides on as many of the items as make one piece, at least one, and writes the results. Returns the others as
 * `left`, in the order in which to go on. The caller holds `lockNotifier`.
 */
export async function notifySome<T extends Item>(
  app: DeliveryApp,
  tx: Transaction,
  workspaceId: string,
  given: T[],
): Promise<Notified & { left: T[] }> {
  const now = app.clock.now();
  const pacer = createPacer(app.meter, workspaceId, tx);
  const onlyResults = given.every(({ occurrence }) => occurrence.type === 'delivered');
  const dependencies = onlyResults ? dependenciesOf([]) : loadDependencies(tx, workspaceId);
  const observed = given.every(({ occurrence }) => OBSERVATIONS.includes(occurrence.type));
  let items = observed ? inCausalOrder(await dependencies, given) : given;
  if (onlyResults) items = [...groupBy(items, ({ jobId }) => jobId).values()].flat();
  const jobIds = [...new Set(items.map(({ jobId }) => jobId))].slice(0, MOST_JOBS);
  const [workspace, loaded] = await Promise.all([
    app.workspaces.byId(workspaceId),
    loadSnapshot(app, tx, pacer, workspaceId, jobIds, dependencies),
  ]);
  const { snapshot } = loaded;
  const site = { url: app.settings.url, slug: workspace?.slug ?? '' };
  const link = (recordId: string) => acknowledgeUrl(app, workspaceId, recordId, now);
  const changes: Changes = { before: new Map(), after: snapshot.alertStates, entries: [], history: [] };
  const records: NewRecord[] = [];
  const drops: Drop[] = [];
  let writtenBytes = 0;

  async function decideOn({ jobId, occurrence }: Item) {
    await loaded.read(jobId);
    const before = snapshot.alertStates.get(jobId) ?? [];
    if (!changes.before.has(jobId)) changes.before.set(jobId, before);
    const job = loaded.jobs.get(jobId);
    // Delete the alert states of a deleted workspace or job, or their timers would stay due.
    if (!job || !workspace) snapshot.alertStates.set(jobId, []);
    if (!job || !workspace || isIrrelevant(job, occurrence)) return;
    if (mayBeInhibited(occurrence)) await loaded.readUpstream(jobId);
    await pacer.pause();
    const decided = await pacer.run(decideNext(snapshot, loaded.contextOf(job, now), occurrence));
    let downstream: string[] | undefined;
    const holdsUp = () => (downstream ??= snapshot.dependencies.downstreamOf(jobId));
    await pacer.map(decided.decisions, (decision) => {
      const record = recordOf(site, job, decision, now, link, holdsUp);
      records.push(record);
      writtenBytes += bytesOf(record);
    });
    for (const entry of decided.entries) changes.entries.push({ ...entry, jobId });
    for (const drop of decided.drops) drops.push(drop);
    writtenBytes += ROW_BYTES * (decided.entries.length + Math.max(0, decided.alertStates.length - before.length));
    if (isWorthKeeping(occurrence, before, decided)) changes.history.push({ jobId, occurrence });
  }

  const hasRoomFor = ({ jobId }: Item) =>
    writtenBytes < MOST_WRITTEN_BYTES &&
    (changes.before.has(jobId) || (changes.before.size < MOST_JOBS && loaded.bytes() < MOST_READ_BYTES));
  let taken = 0;
  for (const item of items) {
    if (taken > 0 && !item.joined && !hasRoomFor(item)) break;
    await decideOn(item);
    taken++;
  }

  const wakeAt = await store(app, tx, workspaceId, changes, now);
  const written = records.length + drops.length > 0 ? await app.delivery.write(tx, workspaceId, records, drops) : [];
  const changed = [...new Set(changes.entries.map(({ incident }) => incident.id))];
  const events = changed.map((id) => ({ kind: 'incident' as const, at: now, data: { id } }));
  app.events.append(tx, workspaceId, events);
  afterCommit(tx, () => app.alarms.wake(REMINDERS, wakeAt));
  return { records: written, alertStates: snapshot.alertStates, left: items.slice(taken) };
}

/** Decides on all the items in this transaction, a piece at a time. Returns what the last piece did. */
export async function notify(app: DeliveryApp, tx: Transaction, workspaceId: string, items: Item[]): Promise<Notified> {
  let piece = await notifySome(app, tx, workspaceId, items);
  while (piece.left.length > 0) piece = await notifySome(app, tx, workspaceId, piece.left);
  return piece;
}
