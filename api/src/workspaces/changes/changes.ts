import { type Actor, afterCommit, type Transaction } from '@belfry/db';
import type { EventsApp } from '../../events/feature';
import type { WorkspacePermission } from '../access/access';
import { writeAudit } from './audit';
import { type AuditNote, rulesOf } from './targets';
import { WORKSPACE_CHANGED } from './topics';

export const workspaceChangedKey = (workspaceId: string, permission: WorkspacePermission) =>
  `${workspaceId} ${permission}`;

/**
 * Writes the audit entry of a change that `tx` makes, and announces the change once that commits. Use it directly only in
 * a transaction that cannot be an `auditedChange`, such as one that creates the workspace.
 */
export async function recordChange(
  { clock, signals }: Pick<EventsApp, 'clock' | 'signals'>,
  tx: Transaction,
  workspaceId: string,
  actor: Actor,
  note: AuditNote,
): Promise<void> {
  await writeAudit(tx, workspaceId, actor, clock.now(), note);
  const { permission = 'read', topic } = rulesOf(note.target);
  afterCommit(tx, () => {
    if (topic) signals.send(topic, workspaceId);
    signals.send(WORKSPACE_CHANGED, workspaceChangedKey(workspaceId, permission));
  });
}

/** Does `work` under row-level security, in the transaction that records the change. */
export const auditedChange = <T>(
  app: Pick<EventsApp, 'clock' | 'signals' | 'database'>,
  workspaceId: string,
  actor: Actor,
  note: AuditNote,
  work: (tx: Transaction) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> =>
  app.database.inWorkspace(
    workspaceId,
    async (tx) => {
      await recordChange(app, tx, workspaceId, actor, note);
      return work(tx);
    },
    undefined,
    signal,
  );
