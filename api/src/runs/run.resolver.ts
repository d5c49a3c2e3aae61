import { Arg, FieldResolver, Resolver, Root } from 'type-graphql';
import type { JsonObject } from '../definition/types';
import { graphOf } from '../engine/graph';
import type { LazyList } from '../graphql/lists';
import { JsonScalar } from '../graphql/scalars';
import type { JobsApp } from '../jobs/feature';
import { Job } from '../jobs/job.type';
import { jobsById, tasksOfVersion } from '../jobs/queries';
import { type Access, ParentAccess, Permit } from '../workspaces/access/access';
import { inputsByRun, namedCounts, runDetailsById, runsById, taskId, taskRowsById, tasksByName } from './queries';
import { Run, TaskRun, TaskStateCount } from './run.type';
import { taskRunOf } from './task-run';

const inputOf = (run: Run, access: Access) => access.loader(inputsByRun).load(run.id);

@Resolver(() => Run)
export class RunResolver {
  constructor(private readonly app: Pick<JobsApp, 'jobs'>) {}

  @Permit('watch')
  @FieldResolver(() => Job)
  job(@Root() run: Run, @ParentAccess() access: Access) {
    return access.loader(jobsById).load(run.jobId);
  }

  @FieldResolver(() => JsonScalar)
  async params(@Root() run: Run, @ParentAccess() access: Access): Promise<JsonObject> {
    return (await inputOf(run, access))?.params ?? {};
  }

  @FieldResolver(() => String, { nullable: true, description: "The run's date in the job's time zone, as YYYY-MM-DD." })
  async date(@Root() run: Run, @ParentAccess() access: Access) {
    return (await inputOf(run, access))?.date;
  }

  @FieldResolver(() => String, {
    nullable: true,
    description: "A member's address or a token's name; null if Belfry started it.",
  })
  async startedBy(@Root() run: Run, @ParentAccess() access: Access) {
    return (await access.loader(runDetailsById).load(run.id))?.startedBy?.name;
  }

  @FieldResolver(() => Run, { nullable: true })
  parentRun(@Root() run: Run, @ParentAccess() access: Access) {
    return run.parentRunId && access.loader(runsById).load(run.parentRunId);
  }

  @Permit('watch')
  @FieldResolver(() => [TaskStateCount], { description: 'Every state is listed, even at 0.' })
  async taskCounts(@Root() run: Run, @ParentAccess() access: Access) {
    return namedCounts((await access.loader(runDetailsById).load(run.id))?.taskCounts ?? []);
  }

  @Permit('watch')
  @FieldResolver(() => [TaskRun], { description: "In the definition's order." })
  async tasks(@Root() run: Run, @ParentAccess() access: Access): Promise<LazyList<TaskRun>> {
    const all = await tasksOfVersion(this.app.jobs, run);
    return {
      length: all.length,
      async slice(from, to) {
        const part = await all.slice(from, to);
        const stored = await access.loader(tasksByName).load({ runId: run.id, names: part.map(({ name }) => name) });
        return part.map((task) => taskRunOf(run, task, stored.get(task.name)));
      },
    };
  }

  @Permit('watch')
  @FieldResolver(() => TaskRun, { nullable: true })
  async task(@Root() run: Run, @Arg('name', () => String) name: string, @ParentAccess() access: Access) {
    const { definition } = await this.app.jobs.version(run.workspaceId, run.definitionId);
    const task = graphOf(definition).nodes.get(name)?.definition;
    return task && taskRunOf(run, task, await access.loader(taskRowsById).load(taskId({ runId: run.id, name })));
  }
}
