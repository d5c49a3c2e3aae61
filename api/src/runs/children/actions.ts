import { LRUCache } from 'lru-cache';
import { withSharedBudget } from '../../definition/expressions/cost';
import { ExpressionError } from '../../definition/expressions/evaluate';
import { renderJson } from '../../definition/expressions/templates';
import type { Json, JsonObject, Scope, TaskDefinition } from '../../definition/types';
import { type ChildAction, itemsOf, outputOf, pendingChildAction } from '../../engine/child-actions';
import { sizeOf } from '../../engine/outputs';
import { LARGEST_OUTPUT } from '../../engine/results';
import { type Run, taskOf } from '../../engine/run';
import { scopeOf } from '../../engine/scope';
import type { ChildActionResult, RunHead } from '../../engine/types';
import { isTransient, Refusal } from '../../runtime/errors';
import type { RunsApp } from '../feature';
import { isRegular } from '../health';
import { childKey, childrenAt, type TaskChildren } from './child-keys';

const BATCH = 250;
/** The params of the children that one action starts. */
const BATCH_BYTES = 256 * 1024;
const CONTROL_REASON = {
  pause: 'Its parent run was paused.',
  resume: undefined,
  cancel: 'The task that started it was stopped.',
  abort: 'The task that started it was stopped.',
};

/** A child action, with all that it needs from the parent run. */
export interface ChildActionRequest extends TaskChildren {
  action: ChildAction;
  attempt: number;
  definition: TaskDefinition & { kind: 'job' };
  head: RunHead;
  scope: Scope;
}

export function childActionRequestOf(workspaceId: string, run: Run, task: string): ChildActionRequest | null {
  const node = run.graph.nodes.get(task);
  const action = node && pendingChildAction(run, node);
  if (!action || node.definition.kind !== 'job') return null;
  const { attempt, memory } = taskOf(run, task);
  if (!attempt || !memory.children) return null;
  const { head } = run;
  const group = { workspaceId, runId: head.id, task, children: memory.children };
  return { ...group, action, attempt: attempt.number, definition: node.definition, head, scope: scopeOf(run, task) };
}

/** Returns the function that carries out a child action. An action may be cut short, repeated, or run by two servers at once. */
export function childActionRunner(app: RunsApp) {
  const { runs, database, meter } = app;
  /** So that a `forEach` does not evaluate its whole list again for each child. */
  const lists = new LRUCache<string, Json[]>({ maxSize: 8_000_000, sizeCalculation: (l) => JSON.stringify(l).length });

  function itemsFor({ runId, task, attempt, definition, scope, children }: ChildActionRequest): Json[] {
    const key = `${runId}:${attempt}:${task}`;
    const items = lists.get(key) ?? itemsOf(definition, scope);
    if (items.length !== children.total) throw new ExpressionError('The list of "forEach" changed while it ran.');
    if (items.length > 1 && !lists.has(key)) lists.set(key, items);
    return items;
  }

  async function startChild(request: ChildActionRequest, jobId: string, index: number, params: JsonObject) {
    const { workspaceId, runId, task, attempt, head, children } = request;
    const command = { type: 'startChild', attempt } as const;
    const { run, changed } = await runs.start({
      workspaceId,
      jobId,
      trigger: isRegular(head) ? 'PARENT' : head.trigger,
      key: childKey(request, index),
      params,
      scheduledFor: head.scheduledFor,
      countsUntil: head.countsUntil,
      dates: head.input,
      parent: { runId, task, generation: children.generation, index, depth: (head.input.parent?.depth ?? 0) + 1 },
      startedBy: head.startedBy ?? undefined,
      first: command,
    });
    if (!changed) await runs.command(workspaceId, run.id, command);
  }

  async function start(request: ChildActionRequest, jobId: string, room: number): Promise<ChildActionResult> {
    const { workspaceId, attempt, children, definition, scope } = request;
    const resumed = attempt > children.generation;
    const earlier = resumed ? await childrenAt(database.db, request, children.next, BATCH) : [];
    await meter.slice(workspaceId);
    const items = itemsFor(request);
    const paramsAt = new Map<number, JsonObject>();
    const end = Math.min(children.total, children.next + BATCH);
    let next = children.next;
    for (let bytes = 0; next < end && paramsAt.size < room && bytes < BATCH_BYTES; next++) {
      if (earlier[next - children.next]?.state === 'SUCCESS') continue;
      if (paramsAt.size > 0) await meter.slice(workspaceId);
      const item = items[next] ?? null;
      try {
        const params = withSharedBudget(() => renderJson(definition.params, { ...scope, item })) as JsonObject;
        paramsAt.set(next, params);
        bytes += sizeOf(params);
      } catch (error) {
        // The next action meets it first, so the children that start do not depend on where a batch ends.
        if (paramsAt.size > 0) break;
        throw error;
      }
    }
    const starts = Array.from(paramsAt, ([index, params]) => startChild(request, jobId, index, params));
    // Wait for every start, even if one has failed. Otherwise a cancel could be sent before a child exists.
    await Promise.allSettled(starts);
    await Promise.all(starts);
    return { action: 'start', attempt, next };
  }

  async function control(
    request: ChildActionRequest,
    { type, request: number }: ChildAction & { action: 'control' },
  ): Promise<ChildActionResult> {
    const command = { type, reason: CONTROL_REASON[type] };
    const unlessTooLate = (error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
    };
    for (let from = 0; from < request.children.total; from += BATCH) {
      const children = await childrenAt(database.db, request, from, BATCH);
      await Promise.all(
        children.map(
          (child) =>
            child?.endedAt === null && runs.command(request.workspaceId, child.id, command).catch(unlessTooLate),
        ),
      );
    }
    return { action: 'control', request: number };
  }

  async function collect(request: ChildActionRequest): Promise<ChildActionResult> {
    const { workspaceId, attempt, definition, children } = request;
    const outputs: Json[] = [];
    let size = 0;
    /** Past the limit the task fails whatever the rest hold, so they are not kept. */
    const measured = (output: Json) => {
      if (size > LARGEST_OUTPUT) return null;
      size += sizeOf(output);
      return output;
    };
    for (let from = 0; from < children.total && size <= LARGEST_OUTPUT; from += BATCH) {
      const found = await childrenAt(database.db, request, from, BATCH);
      const read = found.map((child) => {
        if (!child) throw new Refusal('NOT_FOUND', 'A child run has been removed. Use rerun to make a new one.');
        return runs.inspect(workspaceId, child.id, outputOf).then(measured);
      });
      outputs.push(...(await Promise.all(read)));
    }
    return { action: 'collect', attempt, output: definition.forEach === undefined ? (outputs[0] ?? null) : outputs };
  }

  return async (request: ChildActionRequest): Promise<ChildActionResult> => {
    const { workspaceId, action, attempt, definition } = request;
    if (action.action === 'control') return control(request, action);
    try {
      if (action.action !== 'start') return await collect(request);
      return await app.jobs.withNamed(workspaceId, definition.job, ({ id }) => start(request, id, action.room));
    } catch (error) {
      if (isTransient(error) || !(error instanceof Refusal || error instanceof ExpressionError)) throw error;
      return { action: 'fail', attempt, reason: `"${definition.job}" could not be run as a child. ${error.message}` };
    }
  };
}
