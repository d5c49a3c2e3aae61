import { jobs, runs } from '@belfry/db';
import { and, eq, inArray, type SQL, sql } from 'drizzle-orm';
import { Arg, Args, ArgsType, Field, FieldResolver, ID, Resolver, Root } from 'type-graphql';
import type { RunState, RunTrigger } from '../engine/types';
import { isId } from '../graphql/input';
import { PageArgs } from '../graphql/paging';
import { DateTime } from '../graphql/scalars';
import { Job } from '../jobs/job.type';
import { jobInScope, jobsById } from '../jobs/queries';
import type { Runtime } from '../runtime/runtime';
import { type Access, ParentAccess, Permit } from '../workspaces/access/access';
import { Workspace } from '../workspaces/workspace.type';
import { countTasks, failingRunsByJob, lastRunsByJob, pageOfRuns, runsById } from './queries';
import { Run, RunConnection, RunStateEnum, RunTriggerEnum, TaskStateCount } from './run.type';
import { createdBetween } from './run-id';

@ArgsType()
class RunListArgs extends PageArgs {
  @Field(() => String, { nullable: true }) job?: string | null;
  @Field(() => [RunStateEnum], { nullable: true }) states?: RunState[] | null;
  @Field(() => [RunTriggerEnum], { nullable: true }) triggers?: RunTrigger[] | null;
  @Field(() => DateTime, { nullable: true, description: 'Created at or after.' }) from?: number | null;
  @Field(() => DateTime, { nullable: true, description: 'Created before.' }) to?: number | null;
  @Field(() => ID, { nullable: true }) backfill?: string | null;
}

/** The runs that the caller may see, of the named job if there is one. A name finds a deleted job until a new job takes it. */
function ofJob(access: Access, name: string | null | undefined) {
  const ids = sql`select ${jobs.id} from ${jobs} where ${and(eq(jobs.workspaceId, access.workspace.id), jobInScope(access))}`;
  if (name == null) return access.scope ? sql`${runs.jobId} in (${ids})` : undefined;
  const named = sql`${ids} and ${jobs.name} = ${name}`;
  return sql`${runs.jobId} = coalesce((${named} and ${jobs.deletedAt} is null), (${named} order by ${jobs.deletedAt} desc limit 1))`;
}

function inStates(states: RunState[], jobFilter: SQL | undefined) {
  if (states.length === 0) return jobFilter;
  // The index by job has no states. `is true` hides the job from it, so the planner uses `runs_not_succeeded`, which has both.
  const ofThatJob = jobFilter && !states.includes('SUCCESS') ? sql`(${jobFilter}) is true` : jobFilter;
  return and(inArray(runs.state, states), ofThatJob);
}

@Resolver(() => Workspace)
export class RunListResolver {
  constructor(private readonly app: Pick<Runtime, 'clock'>) {}

  @Permit('watch')
  @FieldResolver(() => Run, { nullable: true })
  async run(@Arg('id', () => ID) id: string, @ParentAccess() access: Access) {
    const run = isId(id) ? await access.loader(runsById).load(id) : null;
    return run && access.scope && !(await access.loader(jobsById).load(run.jobId)) ? null : run;
  }

  @Permit('watch')
  @FieldResolver(() => RunConnection, { description: 'Newest first.' })
  runs(@Args(() => RunListArgs) args: RunListArgs, @ParentAccess() access: Access) {
    const { job, states, triggers, from, to, backfill } = args;
    return pageOfRuns(
      access,
      args,
      and(
        inStates(states ?? [], ofJob(access, job)),
        triggers?.length ? inArray(runs.trigger, triggers) : undefined,
        createdBetween(this.app.clock.jumps, from, to),
        backfill == null ? undefined : isId(backfill) ? eq(runs.backfillId, backfill) : sql`false`,
      ),
    );
  }

  @Permit('watch')
  @FieldResolver(() => [TaskStateCount], {
    description: 'Counts tasks, not attempts, of the runs created in that time. Every state is listed, even at 0.',
  })
  taskStateCounts(
    @Arg('job', () => String, { nullable: true }) job: string | null,
    @Arg('from', () => DateTime, { nullable: true }) from: number | null,
    @Arg('to', () => DateTime, { nullable: true }) to: number | null,
    @ParentAccess() access: Access,
  ) {
    return access.read((tx) =>
      countTasks(tx, access.workspace.id, and(ofJob(access, job), createdBetween(this.app.clock.jumps, from, to))),
    );
  }
}

@Resolver(() => Job)
export class LastRunResolver {
  @Permit('watch')
  @FieldResolver(() => Run, {
    nullable: true,
    description: 'The run for its latest slot or date. Tests, backfills and skipped slots are left out.',
  })
  lastRun(@Root() job: Job, @ParentAccess() access: Access) {
    return access.loader(lastRunsByJob).load(job.id);
  }

  @Permit('watch')
  @FieldResolver(() => Run, {
    nullable: true,
    description:
      'Null unless the job is failing: this run has had a failure, and neither it nor a later one has succeeded.',
  })
  failingRun(@Root() job: Job, @ParentAccess() access: Access) {
    return access.loader(failingRunsByJob).load(job.id);
  }
}
