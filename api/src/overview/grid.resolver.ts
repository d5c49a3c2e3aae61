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
  constructor(private readonly app: Pick<JobsApp, 'jobs' | 'meter'>) {}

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
    const { jobs, meter } = this.app;
    /** One at a time, since each of a hundred versions can take megabytes. */
    async function* graphs() {
      for (const id of versionIds) {
        const { definition } = await jobs.version(job.workspaceId, id);
        await meter.slice(access.account);
        yield { id, nodes: graphOf(definition).nodes };
      }
    }

    async function read(after: string | undefined, limit: number) {
      const from = after === undefined ? 0 : Number(after) + 1;
      const earlier = new Set<string>();
      /** The tasks of the page, each with the versions that have it. */
      const versionsWith = new Map<string, Set<string>>();
      for await (const { id, nodes } of graphs()) {
        for (const name of nodes.keys()) {
          if (versionsWith.size === limit) break;
          if (earlier.size < from) earlier.add(name);
          else if (!earlier.has(name) && !versionsWith.has(name)) versionsWith.set(name, new Set());
        }
        for (const [name, ids] of versionsWith) if (nodes.has(name)) ids.add(id);
      }
      const names = [...versionsWith.keys()];
      const stored = await access.read((tx) =>
        statesOfTasks(
          tx,
          job.workspaceId,
          runs.map(({ id }) => id),
          names,
        ),
      );
      const stateIn = ({ id, definitionId }: Run, task: string) =>
        versionsWith.get(task)?.has(definitionId) ? (stored.get(id)?.get(task) ?? 'PENDING') : null;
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
