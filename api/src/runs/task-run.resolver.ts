import { FieldResolver, Resolver, Root } from 'type-graphql';
import type { Json } from '../definition/types';
import { JsonScalar } from '../graphql/scalars';
import { type Access, ParentAccess } from '../workspaces/access/access';
import type { RunsApp } from './feature';
import { earlierAttemptsByTask, taskRowsById } from './queries';
import { Attempt, TaskRun } from './run.type';

@Resolver(() => TaskRun)
export class TaskRunResolver {
  constructor(private readonly app: Pick<RunsApp, 'workspaces'>) {}

  @FieldResolver(() => JsonScalar, { nullable: true, description: 'With secrets masked.' })
  async output(@Root() task: TaskRun, @ParentAccess() access: Access) {
    const output = (await access.loader(taskRowsById).load(task.id))?.output ?? null;
    // A secret may have been set since the output was stored.
    return output === null ? null : (await this.app.workspaces.secrets(task.workspaceId)).maskJson(output as Json);
  }

  @FieldResolver(() => [Attempt], { description: 'Oldest first, over all retries and reruns.' })
  async attempts(@Root() task: TaskRun, @ParentAccess() access: Access): Promise<Attempt[]> {
    const row = await access.loader(taskRowsById).load(task.id);
    if (!row?.attemptState || row.attemptStartedAt === null) return [];
    const earlier = row.attemptCount > 1 ? await access.loader(earlierAttemptsByTask).load(task.id) : [];
    const latest = {
      number: row.attemptCount,
      state: row.attemptState,
      reason: row.attemptReason,
      workerId: row.workerId,
      startedAt: row.attemptStartedAt,
      endedAt: row.attemptEndedAt,
    };
    return [...earlier.filter(({ number }) => number < latest.number), latest];
  }
}
