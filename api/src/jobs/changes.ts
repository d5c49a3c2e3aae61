import { afterCommit, type Transaction } from '@belfry/db';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import type { EventsApp } from '../events/feature';
import { topic } from '../events/topic';
import type { EventData } from '../events/types';
import type { Access, WorkspaceFacts } from '../workspaces/access/access';
import { SYSTEM } from '../workspaces/changes/audit';
import { auditedChange } from '../workspaces/changes/changes';
import type { AuditNote } from '../workspaces/changes/targets';
import { JOB_CHANGED } from './cache';
import type { JobRow } from './queries';

/** The signal, with an instant, that a job has a slot or a ping due by then. */
export const JOB_DUE = topic<number>('job due');

/** Who changes jobs: a caller, or Belfry itself. */
export type Editor = Pick<Access, 'workspace' | 'actor' | 'change'>;

export const systemEditor = (
  app: Pick<EventsApp, 'clock' | 'database' | 'signals'>,
  workspace: WorkspaceFacts,
): Editor => ({
  workspace,
  actor: SYSTEM,
  change: (note, work) => auditedChange(app, workspace.id, SYSTEM, note, work),
});

/** Records a change to a job, given its new row. `owner` is its previous owner. */
export type NoteChange = (
  job: JobRow,
  what: Pick<EventData['job'], 'change' | 'script'> & { owner?: string | null },
) => void;

/**
 * Limits each workspace to two changes at once, so that changes waiting for a lock cannot use up the connection pool.
 */
const limiters = new LRUCache<string, LimitFunction>({ max: 1000, memoMethod: () => pLimit(2) });

/** An audited transaction that ends with the events of the changes that `work` notes, and then tells every server. */
export function changeJobs<T>(
  app: Pick<EventsApp, 'clock' | 'events' | 'signals'>,
  { workspace, actor, change }: Editor,
  audit: AuditNote,
  work: (tx: Transaction, note: NoteChange) => Promise<T>,
): Promise<T> {
  return limiters.memo(workspace.id)(() =>
    change(audit, async (tx) => {
      const events: EventData['job'][] = [];
      let urgent = false;
      const result = await work(tx, (job, what) => {
        events.push({ jobId: job.id, name: job.name, owner: job.owner, by: actor, ...what });
        urgent ||= job.continuous;
        afterCommit(tx, () => {
          app.signals.send(JOB_CHANGED, job.workspaceId + job.id);
          if (job.nextFireAt !== null) app.signals.send(JOB_DUE, job.nextFireAt);
        });
      });
      const at = app.clock.now();
      app.events.append(
        tx,
        workspace.id,
        events.map((data) => ({ kind: 'job', at, data })),
        urgent || 'routine',
      );
      return result;
    }),
  );
}
