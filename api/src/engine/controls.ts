import { conflict, limitExceeded } from '../runtime/errors';
import { advance } from './advance';
import { orderChildren, unmetExpectation } from './attempts';
import { Draft } from './draft';
import { checkFit, needsAnotherGo, type RunControl, type TaskControl } from './fit';
import { isHandler, type Node, withDescendants } from './graph';
import { onLatest } from './latest';
import { isClear } from './ledger';
import { whyFutile } from './needs';
import { reopen, repair } from './repair';
import { acceptForced, end, failForGood, outputProblem, reset } from './results';
import { nodeOf, type Run } from './run';
import { hasEnded } from './states';
import { abortRun, cancelRun } from './stop';
import type { Control } from './types';

/** As in "Approved by ana@example.com: the figures match". */
function account(verb: string, { by, reason }: Control): string {
  if (!by) return reason ?? `${verb}.`;
  return `${verb} by ${by.name}${reason ? `: ${reason}` : '.'}`;
}

export function control(run: Run, command: Control, now: number): Draft {
  checkFit(run, command);
  if (command.type === 'forceSuccess' && run.head.endedAt !== null && !command.resume) {
    return forceWithoutResuming(run, command, now);
  }
  const latest = 'latest' in command ? command.latest : undefined;
  const draft = latest ? onLatest(run, latest, now) : new Draft(run, now);
  if ('task' in command) controlTask(draft, nodeOf(run, command.task), command);
  else controlRun(draft, command);
  return draft;
}

function controlRun(draft: Draft, command: RunControl) {
  switch (command.type) {
    case 'pause':
      return setPaused(draft, account('Paused', command));
    case 'resume':
      return setPaused(draft, undefined);
    case 'cancel':
      if (draft.head.memory.cancelled) return abortRun(draft, account('Cancelled', command));
      if (command.by) draft.notices.push({ type: 'cancelled', by: command.by });
      return cancelRun(draft, account('Cancelled', command));
    case 'resumeFromForcedSuccess':
      return repair(draft, []);
    case 'retryFailed':
      return retryFailed(draft);
    case 'rerun':
      return rerun(draft, command.fromTask);
  }
}

function setPaused(draft: Draft, paused: string | undefined) {
  const { startedAt, reason, memory } = draft.head;
  draft.remember({ paused, waitReason: (paused && startedAt === null && reason) || undefined });
  if (!paused && startedAt === null) draft.updateHead({ reason: memory.waitReason ?? null });
  for (const node of draft.active(({ state }) => state === 'RUNNING')) orderChildren(draft, node);
}

export function retryFailed(draft: Draft) {
  const failed = draft.where(needsAnotherGo);
  for (const node of failed) reopen(draft, node);
  repair(draft, failed);
}

function rerun(draft: Draft, fromTask: string | undefined) {
  const from = fromTask === undefined ? draft.graph.roots : [nodeOf(draft, fromTask)];
  for (const node of withDescendants(from)) reset(draft, node, { keepChildren: false });
  repair(draft, from);
  const futile = from[0] && whyFutile(draft, from[0]);
  if (futile) throw conflict(futile);
}

/** A repair of an ancestor leaves such a result alone. */
const overruled = (draft: Draft) => ({ overruledAfter: draft.head.memory.round ?? 0, stop: undefined });

function controlTask(draft: Draft, node: Node, command: TaskControl) {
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
      end(draft, node, 'SKIPPED', account('Skipped', command), { ...overruled(draft), passes });
      return repair(draft, [node]);
    }
    case 'forceSuccess':
      acceptForced(draft, node, force(draft, node, command));
      return repair(draft, [node]);
  }
}

const verdict = ({ by, reason }: Control) => ({ by: by?.name ?? null, reason: reason ?? null });

function approve(draft: Draft, node: Node, command: Control) {
  const { hold } = draft.task(node).memory;
  if (hold === 'gate') {
    const output = verdict(command);
    draft.update(node, { output });
    const unmet = unmetExpectation(draft, node, output);
    if (unmet) return failForGood(draft, node, unmet);
  }
  end(draft, node, hold === 'forced' ? 'FORCED_SUCCESS' : 'SUCCESS', account('Approved', command));
}

function reject(draft: Draft, node: Node, command: Control) {
  const { reason, memory } = draft.task(node);
  const rejected = account('Rejected', command);
  if (memory.hold === 'gate') draft.update(node, { output: verdict(command) });
  failForGood(draft, node, memory.hold === 'failure' ? `${reason} (${rejected})` : rejected);
}

type Force = Extract<Control, { type: 'forceSuccess' }>;

/** Gives the task its output, by default that of the failed attempt. Returns the account of what was done. */
function force(draft: Draft, node: Node, command: Force): string {
  const output = command.output ?? (node.definition.kind === 'gate' ? verdict(command) : draft.task(node).output);
  const problem = outputProblem(output);
  if (problem) throw limitExceeded(problem);
  draft.update(node, { output }, overruled(draft));
  return account('Forced', command);
}

/** In a finished run, forcing goes further than its own task only if that starts nothing and fails nothing. */
function forceWithoutResuming(run: Run, command: Force, now: number): Draft {
  const node = nodeOf(run, command.task);
  const resumed = new Draft(run, now);
  controlTask(resumed, node, command);
  advance(resumed);
  const isQuiet = [...resumed.tasks.values()].every((task) => hasEnded(task) && task.state !== 'FAILED');
  if (isQuiet) return resumed;

  const draft = new Draft(run, now);
  end(draft, node, 'FORCED_SUCCESS', force(draft, node, command));
  draft.remember({ unresumed: [...(run.head.memory.unresumed ?? []), node.name] });
  draft.updateHead({ reason: `"${node.name}" was forced to succeed. Resume the run to go on from it.` });
  return draft;
}
