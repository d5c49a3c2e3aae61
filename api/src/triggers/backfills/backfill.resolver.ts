import { backfills, runs, type Transaction } from '@belfry/db';
import { and, count, desc, eq, inArray, isNull, lt } from 'drizzle-orm';
import { Arg, Args, Field, FieldResolver, ID, Int, Mutation, ObjectType, Resolver, Root } from 'type-graphql';
import type { RunState } from '../../engine/types';
import { isId } from '../../graphql/input';
import { connectionOf, PageArgs, paged } from '../../graphql/paging';
import { DateTime } from '../../graphql/scalars';
import { Job } from '../../jobs/job.type';
import { jobsById } from '../../jobs/queries';
import type { RunsApp } from '../../runs/feature';
import { pageOfRuns } from '../../runs/queries';
import { RunConnection, RunStateEnum } from '../../runs/run.type';
import { groupsInOrder } from '../../runtime/by-key';
import { notFound } from '../../runtime/errors';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import { Workspace } from '../../workspaces/workspace.type';
import { type BackfillRow, backfillSlots, cancelBackfill, startBackfill } from './backfills';

@ObjectType({ description: 'One run for each slot in a range of dates.' })
class Backfill {
  @Field(() => ID) id!: string;
  @Field(() => Int) parallelism!: number;
  @Field(() => DateTime) createdAt!: number;
}

@ObjectType()
class BackfillConnection extends connectionOf(() => Backfill) {}

@ObjectType()
class BackfillCount {
  @Field(() => RunStateEnum) state!: RunState;
  @Field(() => Int) count!: number;
}

async function findBackfill(access: Access, id: string): Promise<BackfillRow | undefined> {
  if (!isId(id)) return undefined;
  const [row] = await access.read((tx) =>
    tx
      .select()
      .from(backfills)
      .where(and(eq(backfills.workspaceId, access.workspace.id), eq(backfills.id, id))),
  );
  return row;
}

async function countsByBackfill(tx: Transaction, ids: readonly string[], access: Access): Promise<BackfillCount[][]> {
  const rows = await tx
    .select({ id: runs.backfillId, state: runs.state, count: count() })
    .from(runs)
    .where(and(eq(runs.workspaceId, access.workspace.id), inArray(runs.backfillId, ids), isNull(runs.parentRunId)))
    .groupBy(runs.backfillId, runs.state)
    .orderBy(runs.state);
  return groupsInOrder(ids, rows, (row) => row.id);
}

@Resolver(() => Backfill)
export class BackfillResolver {
  constructor(private readonly app: RunsApp) {}

  @Permit('operate')
  @Mutation(() => Backfill, {
    description: 'Runs a job for the days `from` through `to`, written YYYY-MM-DD and local to the job.',
  })
  startBackfill(
    @InWorkspace() access: Access,
    @Arg('job', () => String) job: string,
    @Arg('from', () => String) from: string,
    @Arg('to', () => String) to: string,
    @Arg('parallelism', () => Int, { defaultValue: 1 }) parallelism: number,
  ): Promise<Backfill> {
    return startBackfill(this.app, access, job, from, to, parallelism);
  }

  @Permit('operate')
  @Mutation(() => Backfill, { description: 'Cancels each of its unfinished runs.' })
  async cancelBackfill(
    @InWorkspace() access: Access,
    @Arg('backfill', () => ID) id: string,
    @Arg('reason', () => String, { nullable: true }) reason?: string | null,
  ): Promise<Backfill> {
    const backfill = await findBackfill(access, id);
    if (!backfill) throw notFound('backfill', id);
    await cancelBackfill(this.app, access, backfill, reason);
    return backfill;
  }

  @FieldResolver(() => Job)
  job(@Root() backfill: BackfillRow, @ParentAccess() access: Access) {
    return access.loader(jobsById).load(backfill.jobId);
  }

  @FieldResolver(() => String)
  from(@Root() backfill: BackfillRow) {
    return backfill.firstDate;
  }

  @FieldResolver(() => String)
  to(@Root() backfill: BackfillRow) {
    return backfill.lastDate;
  }

  @FieldResolver(() => String)
  startedBy(@Root() backfill: BackfillRow) {
    return backfill.startedBy.name;
  }

  @FieldResolver(() => RunConnection)
  runs(@Root() backfill: BackfillRow, @ParentAccess() access: Access, @Args(() => PageArgs) page: PageArgs) {
    return pageOfRuns(access, page, and(eq(runs.backfillId, backfill.id), isNull(runs.parentRunId)));
  }

  @FieldResolver(() => [BackfillCount], { description: 'How many of its runs are in each state that any is in.' })
  counts(@Root() backfill: BackfillRow, @ParentAccess() access: Access) {
    return access.loader(countsByBackfill).load(backfill.id);
  }
}

@Resolver(() => Job)
export class JobBackfillResolver {
  constructor(private readonly app: Pick<RunsApp, 'meter'>) {}

  @FieldResolver(() => [DateTime], { description: 'The slots that `startBackfill` would run, oldest first.' })
  backfillPreview(@Root() job: Job, @Arg('from', () => String) from: string, @Arg('to', () => String) to: string) {
    return backfillSlots(this.app.meter, job, from, to);
  }

  @FieldResolver(() => BackfillConnection)
  backfills(@Root() job: Job, @ParentAccess() access: Access, @Args(() => PageArgs) page: PageArgs) {
    return paged<Backfill>(
      page,
      (backfill) => backfill.id,
      (after, limit) =>
        access.read((tx) =>
          tx
            .select()
            .from(backfills)
            .where(
              and(
                eq(backfills.workspaceId, job.workspaceId),
                eq(backfills.jobId, job.id),
                after ? lt(backfills.id, after) : undefined,
              ),
            )
            .orderBy(desc(backfills.id))
            .limit(limit),
        ),
    );
  }
}

@Resolver(() => Workspace)
export class WorkspaceBackfillResolver {
  @FieldResolver(() => Backfill, { nullable: true })
  backfill(@ParentAccess() access: Access, @Arg('id', () => ID) id: string) {
    return findBackfill(access, id);
  }
}
