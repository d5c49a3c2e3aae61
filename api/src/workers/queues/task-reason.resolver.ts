import { FieldResolver, Resolver, Root } from 'type-graphql';
import { requirementsOf } from '../../runs/dispatch/requirements';
import { TaskRun } from '../../runs/run.type';
import type { WorkspacesApp } from '../../workspaces/feature';
import { waitExplainer } from './waits';

function whyPending([first, ...others]: string[]): string {
  if (first === undefined) return 'Waits for its run to begin.';
  if (others.length === 0) return `Waits for "${first}" to end.`;
  return `Waits until "${first}" and ${others.length === 1 ? `"${others[0]}"` : `${others.length} more`} have ended.`;
}

/** It is here because the reason of a queued task depends on its queue's workers. */
@Resolver(() => TaskRun)
export class TaskReasonResolver {
  private readonly explainWait: ReturnType<typeof waitExplainer>;

  constructor(app: Pick<WorkspacesApp, 'database' | 'settings' | 'signals' | 'workspaces'>) {
    this.explainWait = waitExplainer(app);
  }

  @FieldResolver(() => String, { nullable: true, description: 'For people: the cause of a wait, a failure or a skip.' })
  reason(@Root() { state, reason, workspaceId, definition }: TaskRun) {
    if (state === 'PENDING') return whyPending(definition.needs);
    if (reason !== null || state !== 'QUEUED') return reason;
    return this.explainWait(workspaceId, definition.queue, requirementsOf(definition));
  }
}
