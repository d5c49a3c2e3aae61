import { alertStates, jobs, notificationRules } from '@belfry/db';
import { and, eq, isNull, sql } from 'drizzle-orm';
import { Arg, Mutation, Resolver } from 'type-graphql';
import type { DeliveryApp } from '../notifications/delivery/feature';
import { change } from '../notifications/notifier/locked';
import { badInput } from '../runtime/errors';
import { type Access, InWorkspace, Permit } from '../workspaces/access/access';
import type { AuditNote } from '../workspaces/changes/targets';
import { markDeleted } from './erasure';

@Resolver()
export class DeletionResolver {
  constructor(private readonly app: DeliveryApp) {}

  @Permit('manage')
  @Mutation(() => Boolean, { description: 'Cancels its runs and erases all that it holds. It cannot be undone.' })
  async deleteWorkspace(
    @InWorkspace() access: Access,
    @Arg('confirm', () => String, { description: 'Its slug, once more.' }) confirm: string,
  ): Promise<boolean> {
    const { id, slug } = access.workspace;
    if (confirm.trim() !== slug) throw badInput({ path: 'confirm', message: `Type "${slug}" to confirm.` });
    const deletedAt = this.app.clock.now();
    const note: AuditNote = { action: 'deleteWorkspace', target: `workspace:${slug}` };
    await change(this.app, access, note, async ({ tx, notify }) => {
      await markDeleted(this.app, tx, id, deletedAt);
      await tx
        .update(jobs)
        .set({ deletedAt, paused: true, nextFireAt: null, pingDueAt: null, revision: sql`${jobs.revision} + 1` })
        .where(and(eq(jobs.workspaceId, id), isNull(jobs.deletedAt)));
      await tx
        .update(notificationRules)
        .set({ enabled: false, checkAt: null })
        .where(eq(notificationRules.workspaceId, id));
      // Closing its incidents resolves their alerts at PagerDuty.
      const withOpenAlerts = await tx
        .selectDistinct({ jobId: alertStates.jobId })
        .from(alertStates)
        .where(and(eq(alertStates.workspaceId, id), eq(alertStates.unsettled, true)));
      const occurrence = { type: 'retired', ruleId: null, reason: 'The workspace was deleted.' } as const;
      await notify(withOpenAlerts.map(({ jobId }) => ({ jobId, occurrence })));
    });
    // Its audit log is erased too, so this line is the only trace of the deletion.
    this.app.log.info({ workspace: slug, by: access.actor.name }, 'A workspace was deleted');
    return true;
  }
}
