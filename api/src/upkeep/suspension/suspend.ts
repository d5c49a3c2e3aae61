import { suspensions, type Transaction } from '@belfry/db';
import { eq } from 'drizzle-orm';
import type { EventsApp } from '../../events/feature';
import { topic } from '../../events/topic';
import { poll } from '../../runtime/poll';
import type { Access } from '../../workspaces/access/access';
import { MAX_STALE_MS } from '../../workspaces/access/memo';
import { recordChange } from '../../workspaces/changes/changes';
import type { AuditNote } from '../../workspaces/changes/targets';
import { adminsOf } from '../../workspaces/members/people';
import { mailNotices, NOTICES } from './notices';

const SUSPENSIONS_CHANGED = topic<string>('suspensions');

/** Keeps this server's knowledge of suspensions current. */
export function followSuspensions(app: EventsApp) {
  const { refresh } = app.suspensions;
  poll(app, 'suspensions', MAX_STALE_MS, refresh);
  app.signals.on(SUSPENSIONS_CHANGED, () => void app.supervisor.watch('polling for suspensions').run(refresh));
  mailNotices(app);
}

/** Unlike `access.change`, it waits for nothing that the workspace can hold: not its connections, secrets or rows. */
async function change<T>(
  app: EventsApp,
  { workspace: { id, slug }, actor }: Access,
  note: Omit<AuditNote, 'target'>,
  work: (tx: Transaction) => Promise<T>,
) {
  const result = await app.database.reserved.transaction(async (tx) => {
    await recordChange(app, tx, id, actor, { ...note, target: `workspace:${slug}` });
    return work(tx);
  });
  app.signals.sendToOthers(SUSPENSIONS_CHANGED, id);
  await app.suspensions.refresh();
  return result;
}

/** If it is suspended already, only the reason changes. */
export async function suspend(app: EventsApp, access: Access, reason: string) {
  const workspaceId = access.workspace.id;
  const [suspension] = await change(app, access, { action: 'suspendWorkspace', reason }, async (tx) => {
    const untold = app.settings.smtpUrl ? (await adminsOf(tx, workspaceId)).map(({ email }) => email) : [];
    return tx
      .insert(suspensions)
      .values({ workspaceId, reason, suspendedBy: access.actor, suspendedAt: app.clock.now(), untold })
      .onConflictDoUpdate({ target: suspensions.workspaceId, set: { reason } })
      .returning();
  });
  app.alarms.wake(NOTICES, app.clock.now());
  return suspension;
}

/** Returns whether it was suspended. */
export const resume = (app: EventsApp, access: Access, reason?: string | null) =>
  change(app, access, { action: 'resumeWorkspace', reason }, async (tx) => {
    const { count } = await tx.delete(suspensions).where(eq(suspensions.workspaceId, access.workspace.id));
    return count > 0;
  });
