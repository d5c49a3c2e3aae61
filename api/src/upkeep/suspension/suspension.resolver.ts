import { backfills, runs } from '@belfry/db';
import { and, eq, isNull, ne } from 'drizzle-orm';
import { Arg, Field, FieldResolver, Int, Mutation, ObjectType, Resolver, Root } from 'type-graphql';
import { z } from 'zod';
import { checked } from '../../graphql/input';
import { DateTime } from '../../graphql/scalars';
import type { RunsApp } from '../../runs/feature';
import { conflict } from '../../runtime/errors';
import { type Access, InWorkspace, Permit } from '../../workspaces/access/access';
import { Workspace } from '../../workspaces/workspace.type';
import { cancelRuns } from '../erasure';
import { resume, suspend } from './suspend';

const reasonText = z
  .string()
  .trim()
  .min(1, 'Say why. Its members will read this.')
  .max(500, 'Use at most 500 characters.')
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'Write it on one line, without control characters.');

@ObjectType()
export class Suspension {
  @Field(() => String) reason!: string;
  @Field(() => DateTime) suspendedAt!: number;
}

@Resolver(() => Workspace)
export class SuspensionResolver {
  constructor(private readonly app: RunsApp) {}

  @FieldResolver(() => Suspension, {
    nullable: true,
    description: 'Null unless it is suspended. Its members then read this through `workspaces`.',
  })
  suspension(@Root() { id }: Workspace): Suspension | undefined {
    return this.app.suspensions.get(id);
  }

  @Permit('administrator')
  @Mutation(() => Suspension, { description: 'Locks its members and tokens out, and has all its work stand still.' })
  suspendWorkspace(
    @InWorkspace() access: Access,
    @Arg('reason', () => String, { description: 'For its members, and for the audit log.' }) reason: string,
  ): Promise<Suspension | undefined> {
    return suspend(this.app, access, checked(reasonText, reason, 'reason'));
  }

  @Permit('administrator')
  @Mutation(() => Boolean, { description: 'Its work carries on as after downtime. False if it was not suspended.' })
  resumeWorkspace(
    @InWorkspace() access: Access,
    @Arg('reason', () => String, { nullable: true }) reason?: string | null,
  ): Promise<boolean> {
    return resume(this.app, access, reason);
  }

  @Permit('administrator')
  @Mutation(() => Int, {
    description: "Cancels a suspended workspace's unfinished runs, cleanup tasks included, and says how many.",
  })
  async cancelAllRuns(
    @InWorkspace() access: Access,
    @Arg('reason', () => String, { nullable: true }) reason?: string | null,
  ): Promise<number> {
    const { id, slug } = access.workspace;
    await this.app.suspensions.refresh();
    if (!this.app.suspensions.get(id)) throw conflict('Suspend the workspace first, so that it starts no more runs.');
    const now = this.app.clock.now();
    await access.change({ action: 'cancelAllRuns', target: `workspace:${slug}`, reason }, (tx) =>
      tx
        .update(backfills)
        .set({ filledAt: now, cancelledAt: now })
        .where(and(eq(backfills.workspaceId, id), isNull(backfills.filledAt))),
    );
    const going = and(eq(runs.workspaceId, id), isNull(runs.endedAt), ne(runs.state, 'CANCELLING'));
    const count = () => access.read((tx) => tx.$count(runs, going));
    const before = await count();
    for await (const _ of cancelRuns(this.app, id)) await this.app.meter.slice(access.account);
    const left = await count();
    if (left > 0) throw conflict(`${left} runs could not be cancelled. Try again.`);
    return before;
  }
}
