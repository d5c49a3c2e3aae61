import { conflict, limitExceeded } from '../runtime/errors';
import type { Pieces } from '../runtime/meter/pacer';
import { advance } from './advance';
import { controlChildren, unmetExpectation } from './attempts';
import { StepDraft } from './draft';
import { checkFit, isRetryable, type RunControl, type TaskControl } from './fit';
import { isHandler, type Node, withDescendants } from './graph';
import { onLatest } from './latest';
import { whyBlockedByNeed } from './needs';
import { hasRoomFor, TOO_MUCH_KEPT } from './outputs';
import { isWorthAPiece } from './pieces';
import { reopen, repair } from './repair';
import { acceptForced, end, failFinally, outputProblem, reset } from './results';
import { nodeOf, type Run } from './run';
import { hasEnded } from './states';
import { abortRun, cancelRun } from './stop';
import { isClear } from './task-table';
import type { Control } from './types';

/** As in "Approved by ana@example.com: the figures match". */
function describeControl(verb: string, { by, reason }: Control): string {
  if (!by) return reason ?? `${verb}.`;
  return `${verb} by ${by.name}${reason ? `: ${reason}` : '.'}`;
}

export function* control(run: Run, command: Control, now: number): Pieces<StepDraft> {
  checkFit(run, command);
  if (command.type === 'forceSuccess' && run.head.endedAt !== null && !command.resume) {
    return yield* forceWithoutResuming(run, command, now);
  }
  const latest = 'latest' in command ? command.latest : undefined;
  const draft = latest ? onLatest(run, latest, now) : new StepDraft(run, now);
  if ('task' in command) controlTask(draft, nodeOf(run, command.task), command);
  else yield* controlRun(draft, command);
  return draft;
}

function* controlRun(draft: StepDraft, command: RunControl): Pieces {
  switch (command.type) {
    case 'pause':
      return setPaused(draft, describeControl('Paused', command));
    case 'resume':
      return setPaused(draft, undefined);
    case 'cancel':
      if (draft.head.memory.cancelled) return yield* abortRun(draft, describeControl('Cancelled', command));
      draft.updateHead({ reasonCode: command.reasonCode ?? null });
      if (command.by) draft.notices.push({ type: 'cancelled', by: command.by });
      return yield* cancelRun(draft, describeControl('Cancelled', command));
    case 'resumeFromForcedSuccess':
      return repair(draft, []);
    case 'retryFailed':
      return retryFailed(draft);
    case 'rerun':
      return yield* rerun(draft, command.fromTask);
  }
}

function setPaused(draft: StepDraft, paused: string | undefined) {
  const { startedAt, reason, memory } = draft.head;
  draft.remember({ paused, waitReason: (paused && startedAt === null && reason) || undefined });
  if (!paused && startedAt === null) draft.updateHead({ reason: memory.waitReason ?? null });
  for (const node of draft.active(({ state }) => state === 'RUNNING')) controlChildren(draft, node);
}

export function retryFailed(draft: StepDraft) {
  const failed = draft.where(isRetryable);
  for (const node of failed) reopen(draft, node);
  repair(draft, failed);
}

function* rerun(draft: StepDraft, fromTask: string | undefined): Pieces {
  const from = fromTask === undefined ? draft.graph.roots : [nodeOf(draft, fromTask)];
  for (const node of withDescendants(from)) {
    if (isWorthAPiece(draft)) yield;
    reset(draft, node, { keepChildren: false });
  }
  repair(draft, from);
  const blockedByNeed = from[0] && whyBlockedByNeed(draft, from[0]);
  if (blockedByNeed) throw conflict(blockedByNeed);
}

/** Marks a result that a person gave, which a later repair of an ancestor must keep. */
const overridden = (draft: StepDraft) => ({ repairsAtOverride: draft.head.memory.repairs ?? 0, stop: undefined });

function controlTask(draft: StepDraft, node: Node, command: TaskControl) {
  switch (command.type) {
    case 'approveTask':
      return approve(draft, node, command);
    case 'rejectTask':
      return reject(draft, node, command);
    case 'retryTask':
      reopen(draft, node);
      return repair(draft, [node]);
    case 'skipTask': {
      const passes = !isHandler(node) && !isClear(draft, node) ? 'failure' : undefined;
      end(draft, node, 'SKIPPED', describeControl('Skipped', command), { ...overridden(draft), passes });
      return repair(draft, [node]);
    }
    case 'forceSuccess':
      acceptForced(draft, node, force(draft, node, command));
      return repair(draft, [node]);
  }
}

const decisionOutput = ({ by, reason }: Control) => ({ by: by?.name ?? null, reason: reason ?? null });

function approve(draft: StepDraft, node: Node, command: Control) {
  const { hold } = draft.task(node).memory;
  if (hold === 'gate') {
    const output = decisionOutput(command);
    draft.update(node, { output });
    const unmet = unmetExpectation(draft, node, output);
    if (unmet) return failFinally(draft, node, unmet);
  }
  end(draft, node, hold === 'forced' ? 'FORCED_SUCCESS' : 'SUCCESS', describeControl('Approved', command));
}

function reject(draft: StepDraft, node: Node, command: Control) {
  const { reason, memory } = draft.task(node);
  const rejected = describeControl('Rejected', command);
  if (memory.hold === 'gate') draft.update(node, { output: decisionOutput(command) });
  failFinally(draft, node, memory.hold === 'failure' ? `${reason} (${rejected})` : rejected);
}

type Force = Extract<Control, { type: 'forceSuccess' }>;

/** Gives the task its output, by default that of the failed attempt. Returns the reason to show. */
function force(draft: StepDraft, node: Node, command: Force): string {
  const output =
    command.output ?? (node.definition.kind === 'gate' ? decisionOutput(command) : draft.task(node).output);
  const problem = outputProblem(output);
  if (problem) throw limitExceeded(problem);
  if (command.output != null && !hasRoomFor(draft.base, output)) throw limitExceeded(TOO_MUCH_KEPT);
  draft.update(node, { output }, overridden(draft));
  return describeControl('Forced', command);
}

/** In a finished run, the run goes on from a forced task only if that starts and fails nothing. Else it awaits a resume. */
function* forceWithoutResuming(run: Run, command: Force, now: number): Pieces<StepDraft> {
  const node = nodeOf(run, command.task);
  const resumed = new StepDraft(run, now);
  controlTask(resumed, node, command);
  yield* advance(resumed);
  const isQuiet = [...resumed.tasks.values()].every((task) => hasEnded(task) && task.state !== 'FAILED');
  if (isQuiet) return resumed;

  const draft = new StepDraft(run, now);
  end(draft, node, 'FORCED_SUCCESS', force(draft, node, command));
  draft.remember({ awaitingResume: [...(run.head.memory.awaitingResume ?? []), node.name] });
  draft.updateHead({ reason: `"${node.name}" was forced to succeed. Resume the run to go on from it.` });
  return draft;
}
