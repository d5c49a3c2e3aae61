import { jobs } from '@belfry/db';
import { and, isNotNull } from 'drizzle-orm';
import { Arg, Field, FieldResolver, Int, ObjectType, Resolver } from 'type-graphql';
import { DAY } from '../definition/duration';
import type { RunState } from '../engine/types';
import { bounded } from '../graphql/input';
import { DateTime, Duration } from '../graphql/scalars';
import { Job } from '../jobs/job.type';
import { visibleJobs } from '../jobs/queries';
import { namedCounts } from '../runs/queries';
import { RunStateEnum, TaskStateCount } from '../runs/run.type';
import { firstIdAt } from '../runs/run-id';
import { badInput } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';
import { type Access, ParentAccess } from '../workspaces/access/access';
import { Workspace } from '../workspaces/workspace.type';
import { countRuns } from './queries';

const LONGEST_STEP = 31 * DAY;

@ObjectType()
class RunCount {
  @Field(() => RunStateEnum) state!: RunState;
  @Field(() => Boolean, { description: 'Runs with a forced task are counted apart.' }) forced!: boolean;
  @Field(() => Int) count!: number;
}

@ObjectType()
class RunPeriod {
  @Field(() => DateTime) from!: number;
  @Field(() => DateTime) to!: number;
  @Field(() => [RunCount], { description: 'The runs created in it, by their state now. No count is zero.' })
  counts!: RunCount[];
  @Field(() => [TaskStateCount], { description: 'The tasks of those runs. Every state is listed, even at 0.' })
  taskCounts!: TaskStateCount[];
}

@Resolver(() => Workspace)
export class ActivityResolver {
  constructor(private readonly app: Pick<Runtime, 'clock'>) {}

  @FieldResolver(() => [RunPeriod], { description: 'Up to 200 periods of equal length, one after another.' })
  async runsOverTime(
    @ParentAccess() access: Access,
    @Arg('from', () => DateTime) from: number,
    @Arg('step', () => Duration) step: number,
    @Arg('steps', () => Int) steps: number,
  ): Promise<RunPeriod[]> {
    bounded('steps', steps, 200);
    if (step < 1000 || step > LONGEST_STEP) throw badInput({ path: 'step', message: 'It is from 1s to 31d.' });
    if (from < 0 || from > Date.UTC(9000))
      throw badInput({ path: 'from', message: 'It is between the years 1970 and 9000.' });
    const bounds = Array.from({ length: steps + 1 }, (_, i) => firstIdAt(from + i * step, this.app.clock.jumps));
    const periods = await access.read((tx) => countRuns(tx, access.workspace.id, bounds));
    return periods.map(({ runs, tasks }, i) => ({
      from: from + i * step,
      to: from + (i + 1) * step,
      counts: runs,
      taskCounts: namedCounts(tasks),
    }));
  }

  @FieldResolver(() => [Job], { description: 'The jobs whose schedules fire next, soonest first, and at most 100.' })
  upcomingJobs(@ParentAccess() access: Access, @Arg('first', () => Int, { defaultValue: 10 }) first: number) {
    const most = bounded('first', first, 100);
    return access.read((tx) =>
      tx
        .select()
        .from(jobs)
        .where(and(visibleJobs(access), isNotNull(jobs.nextFireAt)))
        .orderBy(jobs.nextFireAt, jobs.name)
        .limit(most),
    );
  }
}
