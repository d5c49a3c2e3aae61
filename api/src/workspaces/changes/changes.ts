import { type Actor, silences, type Transaction } from '@belfry/db';
import { and, eq, gt, sql } from 'drizzle-orm';
import type { EventsApp } from '../../events/feature';
import { promptsOf } from '../../events/prompts';
import type { Access, AuditNote, WorkspacePermission } from '../access/access';
import { GUARDED_TARGETS, writeAudit } from './audit';

const WORKSPACE_CHANGED = 'workspace changed';

const keyOf = (workspaceId: string, permission: WorkspacePermission) => `${workspaceId} ${permission}`;

/** Tells those who may read the audit entries about `target`. Call it after the commit. */
export function announceChange({ signals }: EventsApp, workspaceId: string, target: string) {
  const guarded = GUARDED_TARGETS.find(({ prefix }) => target.startsWith(prefix));
  signals.send(WORKSPACE_CHANGED, keyOf(workspaceId, guarded?.permission ?? 'read'));
}

/** Does `work` under row-level security, after its audit entry and in the same transaction, and then announces it. */
export async function auditedChange<T>(
  app: EventsApp,
  workspaceId: string,
  actor: Actor,
  note: AuditNote,
  work: (tx: Transaction) => Promise<T>,
): Promise<T> {
  const result = await app.database.inWorkspace(workspaceId, async (tx) => {
    await writeAudit(tx, workspaceId, actor, app.clock.now(), note);
    return work(tx);
  });
  announceChange(app, workspaceId, note.target);
  return result;
}

/** When a silence next starts or ends, which nobody announces. */
async function nextSilenceTurn(tx: Transaction, workspaceId: string, now: number) {
  const { startsAt, endsAt } = silences;
  const [next] = await tx
    .select({
      at: sql`min(case when ${gt(startsAt, now)} then ${startsAt} else ${endsAt} end)`.mapWith(endsAt),
    })
    .from(silences)
    .where(and(eq(silences.workspaceId, workspaceId), gt(endsAt, now)));
  return next?.at ?? null;
}

/** Returns the function that follows the changes that a caller may know of. */
export function workspaceChanges(app: EventsApp) {
  const follow = promptsOf(app, WORKSPACE_CHANGED);
  return ({ workspace, may, read }: Access) => {
    const permissions = ['read' as const, ...GUARDED_TARGETS.map(({ permission }) => permission)].filter(may);
    return follow(
      permissions.map((permission) => keyOf(workspace.id, permission)),
      (now) => read((tx) => nextSilenceTurn(tx, workspace.id, now)),
    );
  };
}
