import { Arg, FieldResolver, ID, ObjectType, Resolver, Root } from 'type-graphql';
import { graphOf } from '../engine/graph';
import type { LoggedEvent } from '../events/types';
import { isId } from '../graphql/input';
import type { LazyList } from '../graphql/lists';
import { Stream } from '../graphql/stream';
import type { JobsApp } from '../jobs/feature';
import { isInScope, jobsByName } from '../jobs/queries';
import { notFound } from '../runtime/errors';
import { type Access, InWorkspace, Permit } from '../workspaces/access/access';
import { runsById } from './queries';
import { Run, TaskRun } from './run.type';
import { taskRunOf } from './task-run';

type Logged = LoggedEvent<'run'>;

@ObjectType()
class RunEvent {}

const runOf = ({ workspaceId, data }: Logged): Run => ({ ...data.run, workspaceId });

@Resolver(() => RunEvent)
export class RunStatusResolver {
  constructor(private readonly app: Pick<JobsApp, 'events' | 'jobs'>) {}

  @Permit('watch')
  @Stream(() => RunEvent, {
    description: 'Each change to a run since the cursor `after`, or from now on, once and in commit order.',
  })
  async runStatus(
    @InWorkspace() access: Access,
    @Arg('job', () => String, { nullable: true }) job: string | null,
    @Arg('run', () => ID, { nullable: true }) runId: string | null,
    @Arg('after', () => String, { nullable: true }) after: string | null,
  ) {
    const { jobs, events } = this.app;
    const workspaceId = access.workspace.id;
    const mayWatch = async ({ jobId, jobVersion }: Pick<Run, 'jobId' | 'jobVersion'>) => {
      let current = await jobs.byId(workspaceId, jobId);
      if (current && current.latest.version < jobVersion) {
        jobs.forget(workspaceId, jobId);
        current = await jobs.byId(workspaceId, jobId);
      }
      return current !== null && isInScope(access, current);
    };
    const jobId = job == null ? null : (await access.loader(jobsByName).load(job))?.id;
    if (job != null && !jobId) throw notFound('job', job);
    if (runId != null) {
      const run = isId(runId) ? await access.loader(runsById).load(runId) : null;
      if (!run || !(await mayWatch(run))) throw notFound('run', runId);
    }
    return events.follow(workspaceId, 'run', after, ({ data: { run } }) => {
      if ((jobId && run.jobId !== jobId) || (runId && run.id !== runId)) return false;
      return access.scope === null || mayWatch(run);
    });
  }

  @Permit('watch')
  @FieldResolver(() => String, { description: 'Subscribe with it as `after` to go on from here.' })
  cursor(@Root() event: Logged) {
    return String(event.position);
  }

  @Permit('watch')
  @FieldResolver(() => Run, { description: 'With the state, version, reason and times that it had then.' })
  run(@Root() event: Logged) {
    return runOf(event);
  }

  @Permit('watch')
  @FieldResolver(() => [TaskRun], { description: 'With the states, reasons and times that they had then.' })
  changedTasks(@Root() event: Logged): LazyList<TaskRun> {
    const run = runOf(event);
    const changed = event.data.tasks;
    return {
      length: changed.reduce((sum, { names }) => sum + names.length, 0),
      slice: async (from, to) => {
        const { nodes } = graphOf((await this.app.jobs.version(run.workspaceId, run.definitionId)).definition);
        let before = 0;
        return changed.flatMap((change) => {
          const names = change.names.slice(Math.max(from - before, 0), Math.max(to - before, 0));
          before += change.names.length;
          return names.flatMap((name) => {
            const node = nodes.get(name);
            return node ? [taskRunOf(run, node.definition, change)] : [];
          });
        });
      },
    };
  }
}
