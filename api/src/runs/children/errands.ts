import { LRUCache } from 'lru-cache';
import { createTally, withSharedBudget } from '../../definition/expressions/cost';
import { ExpressionError } from '../../definition/expressions/evaluate';
import { renderJson } from '../../definition/expressions/templates';
import type { Json, JsonObject, Scope, TaskDefinition } from '../../definition/types';
import { type Chore, choreOf, itemsOf, outputOf } from '../../engine/chores';
import type { Tended } from '../../engine/memory';
import { LARGEST_OUTPUT } from '../../engine/results';
import { type Run, taskOf } from '../../engine/run';
import { scopeOf } from '../../engine/scope';
import type { RunHead } from '../../engine/types';
import { Refusal } from '../../runtime/errors';
import type { RunsApp } from '../feature';
import { isRegular } from '../health';
import { childKey, childrenAt, type Family } from './child-keys';

const BATCH = 250;
const ORDER_REASON = {
  pause: 'Its parent run was paused.',
  resume: undefined,
  cancel: 'The task that started it was stopped.',
  abort: 'The task that started it was stopped.',
};

/** A chore, with all that it needs from the parent run. */
export interface Errand extends Family {
  chore: Chore;
  attempt: number;
  definition: TaskDefinition & { kind: 'job' };
  head: RunHead;
  scope: Scope;
}

export function errandOf(workspaceId: string, run: Run, task: string): Errand | null {
  const node = run.graph.nodes.get(task);
  const chore = node && choreOf(run, node);
  if (!chore || node.definition.kind !== 'job') return null;
  const { attempt, memory } = taskOf(run, task);
  if (!attempt || !memory.children) return null;
  const { head } = run;
  const family = { workspaceId, runId: head.id, task, children: memory.children };
  return { ...family, chore, attempt: attempt.number, definition: node.definition, head, scope: scopeOf(run, task) };
}

/** Returns the function that runs an errand. Any may be cut short, repeated, or run by two servers at once. */
export function errandRunner(app: RunsApp) {
  const { runs, database } = app;
  /** Spares a `forEach` evaluating its whole list for each child. */
  const lists = new LRUCache<string, Json[]>({ maxSize: 8_000_000, sizeCalculation: (l) => JSON.stringify(l).length });

  function itemsFor({ runId, task, attempt, definition, scope, children }: Errand): Json[] {
    const key = `${runId}:${attempt}:${task}`;
    const items = lists.get(key) ?? itemsOf(definition, scope);
    if (items.length !== children.total) throw new ExpressionError('The list of "forEach" changed while it ran.');
    if (items.length > 1 && !lists.has(key)) lists.set(key, items);
    return items;
  }

  async function giveTurn(errand: Errand, jobId: string, index: number, item: Json) {
    const { workspaceId, runId, task, attempt, definition, head, scope, children } = errand;
    const turn = { type: 'turn', attempt } as const;
    const { run, changed } = await runs.start({
      workspaceId,
      jobId,
      trigger: isRegular(head) ? 'PARENT' : head.trigger,
      key: childKey(errand, index),
      params: withSharedBudget(() => renderJson(definition.params, { ...scope, item })) as JsonObject,
      scheduledFor: head.scheduledFor,
      countsUntil: head.countsUntil,
      dates: head.input,
      parent: { runId, task, generation: children.generation, index, depth: (head.input.parent?.depth ?? 0) + 1 },
      startedBy: head.startedBy ?? undefined,
      first: turn,
    });
    if (!changed) await runs.command(workspaceId, run.id, turn);
  }

  async function start(errand: Errand, jobId: string, room: number): Promise<Tended> {
    const { workspaceId, attempt, children } = errand;
    const items = itemsFor(errand);
    const resumed = attempt > children.generation;
    const earlier = resumed ? await childrenAt(database.db, errand, children.next, BATCH) : [];
    const turns: Promise<void>[] = [];
    const tally = createTally();
    let next = children.next;
    for (; next < Math.min(children.total, children.next + BATCH) && turns.length < room; next++) {
      if (tally.hasHadShare(workspaceId)) break;
      if (earlier[next - children.next]?.state === 'SUCCESS') continue;
      turns.push(tally.count(workspaceId, () => giveTurn(errand, jobId, next, items[next] ?? null)));
    }
    // Nothing more is ordered until every start is over, so that no child slips past a cancel.
    await Promise.allSettled(turns);
    await Promise.all(turns);
    return { chore: 'start', attempt, next };
  }

  async function order(errand: Errand, { type, order }: Chore & { chore: 'order' }): Promise<Tended> {
    const command = { type, reason: ORDER_REASON[type] };
    const unlessTooLate = (error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
    };
    for (let from = 0; from < errand.children.total; from += BATCH) {
      const children = await childrenAt(database.db, errand, from, BATCH);
      await Promise.all(
        children.map(
          (child) =>
            child?.endedAt === null && runs.command(errand.workspaceId, child.id, command).catch(unlessTooLate),
        ),
      );
    }
    return { chore: 'order', order };
  }

  async function gather(errand: Errand): Promise<Tended> {
    const { workspaceId, attempt, definition, children } = errand;
    const outputs: Json[] = [];
    let size = 0;
    /** Past the limit the task fails whatever the rest hold, so they are not kept. */
    const measured = (output: Json) => {
      if (size > LARGEST_OUTPUT) return null;
      size += JSON.stringify(output).length;
      return output;
    };
    for (let from = 0; from < children.total && size <= LARGEST_OUTPUT; from += BATCH) {
      const found = await childrenAt(database.db, errand, from, BATCH);
      const read = found.map((child) => {
        if (!child) throw new Refusal('NOT_FOUND', 'A child run has been removed. Use rerun to make a new one.');
        return runs.inspect(workspaceId, child.id, outputOf).then(measured);
      });
      outputs.push(...(await Promise.all(read)));
    }
    return { chore: 'gather', attempt, output: definition.forEach === undefined ? (outputs[0] ?? null) : outputs };
  }

  return async (errand: Errand): Promise<Tended> => {
    const { workspaceId, chore, attempt, definition } = errand;
    if (chore.chore === 'order') return order(errand, chore);
    try {
      if (chore.chore !== 'start') return await gather(errand);
      return await app.jobs.withNamed(workspaceId, definition.job, ({ id }) => start(errand, id, chore.room));
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof ExpressionError)) throw error;
      return { chore: 'giveUp', attempt, reason: `"${definition.job}" could not be run as a child. ${error.message}` };
    }
  };
}
