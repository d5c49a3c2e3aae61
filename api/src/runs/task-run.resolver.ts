import { FieldResolver, Resolver, Root } from 'type-graphql';
import { JsonScalar } from '../graphql/scalars';
import { type Access, ParentAccess } from '../workspaces/access/access';
import type { RunsApp } from './feature';
import { earlierAttemptsByTask, outputsByTask, taskRowsById } from './queries';
import { Attempt, TaskRun } from './run.type';

@Resolver(() => TaskRun)
export class TaskRunResolver {
  constructor(private readonly app: Pick<RunsApp, 'meter' | 'workspaces'>) {}

  @FieldResolver(() => JsonScalar, { nullable: true, description: 'With secrets masked.' })
  async output(@Root() task: TaskRun, @ParentAccess() access: Access) {
    const text = await access.loader(outputsByTask).load(task.id);
    if (text === null) return null;
    // A secret may have been set since the output was stored.
    const { maskJson } = await this.app.workspaces.secrets(task.workspaceId);
    await this.app.meter.slice(access.account);
    return maskJson(JSON.parse(text));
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
