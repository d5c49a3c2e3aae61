import type { TaskDefinition } from '../definition/types';
import { conflict } from '../runtime/errors';
import { StepDraft } from './draft';
import { reset } from './results';
import { onVersion, type Run } from './run';
import { isActive } from './states';
import { taskAt } from './task-table';
import type { Latest } from './types';

const doSameWork = (a: TaskDefinition | undefined, b: TaskDefinition | undefined) =>
  a?.kind === 'job' && b?.kind === 'job' ? a.job === b.job : a?.kind === b?.kind;

/** Moves a run to the latest version of its job, matching tasks by name. Tasks that never started are decided again. */
export function onLatest(run: Run, { job, scripts }: Latest, now: number): StepDraft {
  const draft = new StepDraft(onVersion(run, job), now);
  for (const node of run.active) {
    if (doSameWork(node.definition, draft.graph.nodes.get(node.name)?.definition)) continue;
    throw conflict(
      `"${node.name}" is ${taskAt(run, node).state}, and is gone or of another kind in the latest version. ` +
        'Let it end or use cancelRun first.',
    );
  }
  for (const node of draft.graph.nodes.values()) {
    const { startedAt, memory } = draft.task(node);
    const before = run.graph.nodes.get(node.name)?.definition;
    const same = doSameWork(before, node.definition);
    const undecided = startedAt === null && memory.repairsAtOverride === undefined;
    // A gate that takes the place of another kind of task has not been approved by anyone.
    const isNew = !before || (!same && node.definition.kind === 'gate');
    if (isNew || undecided) reset(draft, node, { keepChildren: same });
    else if (!same && memory.children) draft.update(node, {}, { children: undefined });
    else if (isActive(draft.task(node))) draft.touch(node);
  }
  const { input } = run.head;
  draft.updateHead({ input: { ...input, scripts, params: { ...job.definition.params, ...input.params } } });
  return draft;
}
