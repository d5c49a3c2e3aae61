import { Args, FieldResolver, Resolver, Root } from 'type-graphql';
import type { TaskMemory } from '../engine/memory';
import { PageArgs, paged } from '../graphql/paging';
import { DateTime } from '../graphql/scalars';
import { childrenAt } from '../runs/children/child-keys';
import type { RunsApp } from '../runs/feature';
import { inputsByRun, runsById, taskRowsById } from '../runs/queries';
import { Run, RunConnection, TaskRun } from '../runs/run.type';
import { TASK_MEMORY } from '../runs/shapes';
import { type Access, ParentAccess } from '../workspaces/access/access';
import { availableControls } from './available';
import { ChildCounts, ControlTypeEnum, Hold, Intervention } from './control.type';
import { interventionsByRun } from './interventions';

const AVAILABLE = { description: 'The controls that fit its state now.' };
const ALLOWED = { description: 'Those of `controls` that the caller may use.' };
const OLDEST_FIRST = { description: 'Who used a control on it, when and why, oldest first.' };

@Resolver(() => Run)
export class RunControlFields {
  constructor(private readonly app: Pick<RunsApp, 'jobs' | 'meter' | 'runs'>) {}

  @FieldResolver(() => [ControlTypeEnum], AVAILABLE)
  async controls(@Root() run: Run, @ParentAccess() access: Access) {
    return (await availableControls(this.app, access, { runId: run.id })).all;
  }

  @FieldResolver(() => [ControlTypeEnum], ALLOWED)
  async allowedControls(@Root() run: Run, @ParentAccess() access: Access) {
    return (await availableControls(this.app, access, { runId: run.id })).allowed;
  }

  @FieldResolver(() => [Intervention], OLDEST_FIRST)
  interventions(@Root() run: Run, @ParentAccess() access: Access) {
    return access.loader(interventionsByRun).load(run.id);
  }

  @FieldResolver(() => String, { nullable: true, description: "The name of the parent's task that started it." })
  async parentTask(@Root() run: Run, @ParentAccess() access: Access) {
    const input = run.parentRunId ? await access.loader(inputsByRun).load(run.id) : null;
    return input?.parent?.task;
  }
}

async function memoryOf(task: TaskRun, access: Access): Promise<TaskMemory> {
  const row = await access.loader(taskRowsById).load(task.id);
  return row?.memory ? TASK_MEMORY.decode(row.memory) : {};
}

@Resolver(() => TaskRun)
export class TaskControlFields {
  constructor(private readonly app: Pick<RunsApp, 'jobs' | 'meter' | 'runs'>) {}

  @FieldResolver(() => [ControlTypeEnum], AVAILABLE)
  async controls(@Root() { runId, name }: TaskRun, @ParentAccess() access: Access) {
    return (await availableControls(this.app, access, { runId, task: name })).all;
  }

  @FieldResolver(() => [ControlTypeEnum], ALLOWED)
  async allowedControls(@Root() { runId, name }: TaskRun, @ParentAccess() access: Access) {
    return (await availableControls(this.app, access, { runId, task: name })).allowed;
  }

  @FieldResolver(() => [Intervention], OLDEST_FIRST)
  async interventions(@Root() { runId, name }: TaskRun, @ParentAccess() access: Access) {
    return (await access.loader(interventionsByRun).load(runId)).filter(({ task }) => task === name);
  }

  @FieldResolver(() => Hold, { nullable: true })
  async hold(@Root() task: TaskRun, @ParentAccess() access: Access): Promise<Hold | null> {
    const after = task.state === 'BLOCKED' ? (await memoryOf(task, access)).hold : undefined;
    if (!after) return null;
    const gate = task.definition.kind === 'gate' && after === 'gate' ? task.definition : undefined;
    const expiresAt = gate?.timeout !== undefined && task.startedAt !== null ? task.startedAt + gate.timeout : null;
    return { after, message: task.reason ?? '', approvers: gate?.approvers ?? [], expiresAt };
  }

  @FieldResolver(() => DateTime, { nullable: true, description: 'When a task in RETRY_WAIT is tried again.' })
  async retryAt(@Root() task: TaskRun, @ParentAccess() access: Access) {
    return task.state === 'RETRY_WAIT' ? (await memoryOf(task, access)).retryAt : null;
  }

  @FieldResolver(() => Run, { nullable: true, description: "A `job` task's child, or the first of a `forEach`." })
  async childRun(@Root() task: TaskRun, @ParentAccess() access: Access) {
    const first = (await memoryOf(task, access)).children?.first;
    return first && access.loader(runsById).load(first);
  }

  @FieldResolver(() => ChildCounts, { nullable: true })
  async childCounts(@Root() task: TaskRun, @ParentAccess() access: Access) {
    return (await memoryOf(task, access)).children;
  }

  @FieldResolver(() => RunConnection, { description: "A `job` task's children, in the order of their items." })
  async childRuns(@Root() task: TaskRun, @ParentAccess() access: Access, @Args(() => PageArgs) page: PageArgs) {
    const { workspaceId, runId, name } = task;
    const { children } = await memoryOf(task, access);
    async function read(after: string | undefined, limit: number) {
      if (!children) return [];
      const from = after === undefined ? 0 : Number(after) + 1;
      const found = await access.read((tx) =>
        childrenAt(tx, { workspaceId, runId, task: name, children }, from, limit),
      );
      return found.flatMap((run, i) => (run ? { ...run, index: from + i } : []));
    }
    const isIndex = (text: string) => /^\d{1,5}$/.test(text);
    return paged(page, ({ index }) => String(index), read, isIndex);
  }
}
