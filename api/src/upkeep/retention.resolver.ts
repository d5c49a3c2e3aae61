import { workspaces } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { Arg, FieldResolver, Int, Mutation, Resolver } from 'type-graphql';
import { z } from 'zod';
import { DAY } from '../definition/duration';
import { checked } from '../graphql/input';
import type { Runtime } from '../runtime/runtime';
import { type Access, InWorkspace, ParentAccess, Permit } from '../workspaces/access/access';
import { Workspace, workspaceOf } from '../workspaces/workspace.type';
import { trustedTime } from './clock/rules';
import { deleteHistoryBefore, HISTORY_DAYS } from './retention';

const daysFrom = (least: number) => {
  const range = `It must be from ${least} to ${HISTORY_DAYS}.`;
  return z.number().min(least, range).max(HISTORY_DAYS, range);
};

async function rowOf({ read, workspace }: Access) {
  const [row] = await read((tx) => tx.select().from(workspaces).where(eq(workspaces.id, workspace.id)));
  return row;
}

@Resolver(() => Workspace)
export class RetentionResolver {
  constructor(private readonly app: Pick<Runtime, 'alarms' | 'clock' | 'database'>) {}

  @FieldResolver(() => Int, { description: 'How long it keeps runs, logs and the rest of its history.' })
  async retentionDays(@ParentAccess() access: Access): Promise<number> {
    return (await rowOf(access))?.retentionDays ?? HISTORY_DAYS;
  }

  @FieldResolver(() => Boolean, { description: 'Whether `deleteHistory` or `setRetention` is still deleting.' })
  async deletingHistory(@ParentAccess() access: Access): Promise<boolean> {
    return (await rowOf(access))?.deleteBefore != null;
  }

  @Permit('manage')
  @Mutation(() => Workspace, { description: 'Older history is deleted at once, for good.' })
  setRetention(@InWorkspace() access: Access, @Arg('days', () => Int) days: number): Promise<Workspace> {
    checked(daysFrom(1), days, 'days');
    return this.deleteOlder(access, 'setRetention', days, { retentionDays: days });
  }

  @Permit('manage')
  @Mutation(() => Workspace, {
    description: 'Frees storage: deletes at once, and for good, what a retention of so many days would.',
  })
  deleteHistory(
    @InWorkspace() access: Access,
    @Arg('olderThanDays', () => Int, { description: '0 for all up to now.' }) days: number,
  ): Promise<Workspace> {
    checked(daysFrom(0), days, 'olderThanDays');
    return this.deleteOlder(access, 'deleteHistory', days);
  }

  private async deleteOlder(access: Access, action: string, days: number, more?: { retentionDays: number }) {
    const { clock, database } = this.app;
    const { id, slug } = access.workspace;
    const now = clock.now();
    const before = days === 0 ? now + 1 : trustedTime(clock.jumps, now) - days * DAY;
    await access.change({ action, target: `workspace:${slug}`, part: `${days} days` }, async (tx) => {
      if (more) await tx.update(workspaces).set(more).where(eq(workspaces.id, id));
      await deleteHistoryBefore(this.app, tx, id, before);
    });
    return workspaceOf(database.db, access);
  }
}
