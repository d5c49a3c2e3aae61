import { createSharedBudget } from '../definition/expressions/cost';
import type { Pieces } from '../runtime/meter/pacer';
import { advance, mayAdvance } from './advance';
import { finishAttempt, openAttempt } from './attempts';
import { countChild, finishIfDone, onChildActionDone, reportChildFailure } from './children';
import { conclude } from './conclude';
import { control, retryFailed } from './controls';
import { endRun, StepDraft } from './draft';
import { MUTATION } from './fit';
import { missedAt } from './missed';
import { findReadOutputs, LARGEST_IDLE_OUTPUT, sizeOf } from './outputs';
import { isWorthAPiece } from './pieces';
import { end, outputProblem, reportFailure } from './results';
import type { Run } from './run';
import { abortRun } from './stop';
import { wake } from './timers';
import type { Command, Control, Step } from './types';

type SystemCommand = Exclude<Command, Control | Named<'wake' | 'childMoved' | 'abort'>>;
type Named<Type> = Extract<Command, { type: Type }>;

const isControl = (command: Command): command is Control => command.type in MUTATION;

/**
 * What a command would do to a run, which it leaves as it is, and which must not change meanwhile. Null if it would change
 * nothing. Throws a Refusal for a control that does not fit.
 */
export function* step(run: Run, command: Command, now: number): Pieces<Step | null> {
  const withinBudget = createSharedBudget();
  const pieces = stepOf(run, command, now);
  const next = () => pieces.next();
  for (let piece = withinBudget(next); ; piece = withinBudget(next)) {
    if (piece.done) return piece.value;
    yield;
  }
}

const bringsLargeOutput = (command: Command) =>
  command.type === 'report' &&
  outputProblem(command.result.output ?? null) === null &&
  sizeOf(command.result.output ?? null) > LARGEST_IDLE_OUTPUT;

function* stepOf(run: Run, command: Command, now: number): Pieces<Step | null> {
  if (bringsLargeOutput(command)) yield* findReadOutputs(run.job.definition);
  const draft = isControl(command) ? yield* control(run, command, now) : new StepDraft(run, now);
  if (command.type === 'wake') yield* wake(draft, command.servedSince);
  else if (command.type === 'childMoved') yield* onChildMoved(draft, command);
  else if (command.type === 'abort') yield* abortRun(draft, command.reason ?? 'Cancelled.');
  else if (!isControl(command)) applyCommand(draft, command);
  if (mayAdvance(draft)) yield* advance(draft);
  if (isWorthAPiece(draft)) yield;
  const result = conclude(draft);
  if (result && draft.base !== run) result.changes.job = draft.base.job;
  return result;
}

function applyCommand(draft: StepDraft, command: SystemCommand) {
  switch (command.type) {
    case 'start':
      start(draft, command);
      break;
    case 'report':
      report(draft, command);
      break;
    case 'extend':
      extend(draft, command);
      break;
    case 'begin':
      begin(draft);
      break;
    case 'wait':
      wait(draft, command);
      break;
    case 'drop':
      drop(draft, command);
      break;
    case 'startChild':
      startChild(draft, command);
      break;
    case 'childActionDone':
      onChildActionDone(draft, command);
  }
}

function start(draft: StepDraft, { task, workerId }: Named<'start'>) {
  const node = draft.graph.nodes.get(task);
  if (!node || draft.task(node).readyAt === null) return;
  draft.effects.push({ type: 'execute', task, attempt: openAttempt(draft, node, workerId), workerId });
}

function report(draft: StepDraft, { task, attempt, result }: Named<'report'>) {
  const node = draft.graph.nodes.get(task);
  const current = node && draft.task(node).attempt;
  if (!node || current?.number !== attempt || current.state !== 'RUNNING') return;
  if (current.workerId !== null || node.definition.kind === 'ping') finishAttempt(draft, node, result);
}

function extend(draft: StepDraft, { task, attempt }: Named<'extend'>) {
  const node = draft.graph.nodes.get(task);
  const current = node && draft.task(node).attempt;
  if (!node || current?.number !== attempt || current.state !== 'RUNNING') return;
  draft.update(node, {}, { extended: { attempt, age: draft.now - current.startedAt } });
}

const hasNotBegun = ({ head }: StepDraft) => head.startedAt === null && head.endedAt === null;

function begin(draft: StepDraft) {
  if (draft.head.state !== 'QUEUED') return;
  draft.updateHead({ startedAt: draft.now, waitsFor: null });
  const wakeAt = missedAt(draft);
  if (wakeAt !== null) draft.updateHead({ wakeAt });
  const { roots, nodes } = draft.graph;
  const wasRepaired = draft.head.memory.repairs !== undefined;
  if (wasRepaired) draft.remember({ stopwatch: undefined });
  for (const node of wasRepaired ? nodes.values() : roots) draft.toDecide.push(node);
}

function wait(draft: StepDraft, { waitsFor, reason }: Named<'wait'>) {
  const { head } = draft;
  const known = head.memory.paused ? (head.memory.waitReason ?? null) : head.reason;
  if (!hasNotBegun(draft) || (head.waitsFor === waitsFor && known === reason)) return;
  draft.updateHead({ waitsFor, reason });
  if (head.memory.paused) draft.remember({ waitReason: reason ?? undefined });
}

function drop(draft: StepDraft, { state, reason, reasonCode }: Named<'drop'>) {
  if (!hasNotBegun(draft)) return;
  for (const node of draft.where((task) => task.state === 'PENDING')) {
    end(draft, node, state === 'FAILED' ? 'UPSTREAM_FAILED' : 'SKIPPED', reason);
  }
  if (state === 'FAILED') reportFailure(draft, null, reason, false);
  draft.updateHead({ reasonCode: reasonCode ?? null });
  endRun(draft, { state, reason });
}

function startChild(draft: StepDraft, { attempt }: Named<'startChild'>) {
  const { state, input, memory } = draft.head;
  const last = memory.parentAttempt ?? input.parent?.generation ?? 0;
  if (attempt > last) draft.remember({ parentAttempt: attempt });
  if (state === 'QUEUED') begin(draft);
  else if (attempt > last && (state === 'FAILED' || state === 'CANCELLED')) retryFailed(draft);
}

function* onChildMoved(draft: StepDraft, move: Named<'childMoved'>): Pieces {
  const node = countChild(draft, move);
  if (!node) return;
  // If the child's success has repaired the task, this starts the attempt that takes the result.
  yield* advance(draft);
  reportChildFailure(draft, node, move);
  finishIfDone(draft, node, move);
}
