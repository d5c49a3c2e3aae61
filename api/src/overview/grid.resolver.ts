import { Arg, Args, Field, FieldResolver, Int, ObjectType, Resolver, Root } from 'type-graphql';
import { graphOf } from '../engine/graph';
import type { TaskState } from '../engine/types';
import { bounded } from '../graphql/input';
import { connectionOf, PageArgs, paged } from '../graphql/paging';
import type { JobsApp } from '../jobs/feature';
import { Job } from '../jobs/job.type';
import { Run, TaskStateEnum } from '../runs/run.type';
import { type Access, ParentAccess } from '../workspaces/access/access';
import { recentRunsByJob, statesOfTasks } from './queries';

@ObjectType()
class GridRow {
  @Field(() => String) task!: string;
  @Field(() => [TaskStateEnum], {
    nullable: 'items',
    description: "One for each of `runs`; null where that run's version lacks the task.",
  })
  states!: (TaskState | null)[];
}

@ObjectType({ description: "A job's tasks by its latest runs. It is the tasks that are paged." })
class Grid extends connectionOf(() => GridRow) {
  @Field(() => [Run], { description: 'Newest first.' }) runs!: Run[];
}

@Resolver(() => Job)
export class GridResolver {
  constructor(private readonly app: Pick<JobsApp, 'jobs'>) {}

  @FieldResolver(() => Grid, {
    description: 'The tasks of the current version come first, then those that only older ones had.',
  })
  async grid(
    @Root() job: Job,
    @ParentAccess() access: Access,
    @Args(() => PageArgs) page: PageArgs,
    @Arg('runs', () => Int, { defaultValue: 50 }) count: number,
  ) {
    const runs = await access.loader(recentRunsByJob).load({ jobId: job.id, count: bounded('runs', count, 100) });
    const versionIds = [...new Set([job, ...runs].map(({ definitionId }) => definitionId))];
    const versions = await Promise.all(versionIds.map((id) => this.app.jobs.version(job.workspaceId, id)));
    const graphs = new Map(versions.map(({ id, definition }) => [id, graphOf(definition)]));
    const allNames = [...new Set(versions.flatMap(({ definition }) => definition.tasks.map(({ name }) => name)))];

    async function read(after: string | undefined, limit: number) {
      const from = after === undefined ? 0 : Number(after) + 1;
      const names = allNames.slice(from, from + limit);
      const stored = await access.read((tx) =>
        statesOfTasks(
          tx,
          job.workspaceId,
          runs.map(({ id }) => id),
          names,
        ),
      );
      const stateIn = ({ id, definitionId }: Run, task: string) =>
        graphs.get(definitionId)?.nodes.has(task) ? (stored.get(id)?.get(task) ?? 'PENDING') : null;
      return names.map((task, i) => ({ task, position: from + i, states: runs.map((run) => stateIn(run, task)) }));
    }
    return {
      runs,
      ...(await paged(
        page,
        ({ position }) => String(position),
        read,
        (text) => /^\d{1,7}$/.test(text),
      )),
    };
  }
}
